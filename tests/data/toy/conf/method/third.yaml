# A third method.
_target_: toy_experiment.Method
kernel: {_target_: kkl.Gaussian, bandwidth: median}
