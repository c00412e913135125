# A small generator of digits under minibatch losses, with and without kkl.Debiased.
# It needs scikit-learn: pip install '.[power]'
_target_: kkl.reproduce.DigitGenerator
losses:
  kkl: &kkl {_target_: kkl.KKL, alpha: 0.01}
  kkl_debiased: {_target_: kkl.Debiased, divergence: *kkl}
  mmd: {_target_: kkl.baselines.MMD}
  # The usual practice for MMD: about ¼, ½ and 1 times the median distance between two digits.
  mmd_multiscale_and_debiased:
    _target_: kkl.Debiased
    divergence: {_target_: kkl.baselines.MMD, kernel: {_target_: kkl.Gaussian, bandwidth: [0.75, 1.5, 3.0]}}
batch_size: 128
steps: ${scaled:200,400}
step_size: 0.01
seeds: ${scaled:1,5}
dimensions: ${scaled:[20],[2,20,64]}
spreads: ${scaled:[0.4,0.7,1.0,1.3],[0.3,0.4,0.5,0.6,0.7,0.8,0.9,1.0,1.1,1.2,1.3]}
draws: ${scaled:4,40}
seed: 0
