# MMD with noise injection and a fixed step; set for data of unit scale.
_target_: kkl.baselines.NoisyMMD
kernel: {_target_: kkl.Gaussian, bandwidth: 0.3}
step_size: 0.045
noise: 0.3
noise_steps: null # 70% of the budget
