# What flow experiments share. FlowExperiment's docstring explains each key.
_target_: kkl.reproduce.FlowExperiment
budget: {steps: null, evaluations: null, checkpoints: 10}
metrics: [w2, w2_fitted, mixture_w2]
true_sample: true
best_possible: ${true_sample}
collapsed: ${best_possible}
snapshot_seeds: 1
frames: 24
snapshot_steps: null

# One value or a list, for every problem or method that has the parameter; null leaves each its own.
n: null
m: null
dimension: null
alpha: null
bandwidth: null
step_size: null

# By method, or by problem and method. Entries are added with a +, as in +grids.mmd.bandwidth=[1,2].
budgets: {}
grids: {}
settings: {}
names: {}
