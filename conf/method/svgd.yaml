# Stein variational gradient descent, which needs the target's score; set for data of unit scale.
_target_: kkl.baselines.SVGD
kernel: {_target_: kkl.Gaussian, bandwidth: median}
step_size: 0.1
adaptive: true
tempering_steps: null # 70% of the budget
