# The closed form of KKL_α, its gradient and its monotonicity in α, against the definition.
_target_: kkl.reproduce.Identities
kernels: [gaussian, laplace, inverse_multiquadric]
dimensions: [1, 2, 5, 20]
alphas: ${scaled:[1.0e-3,0.1,0.5,0.9],[1.0e-4,1.0e-3,0.01,0.1,0.3,0.5,0.7,0.9,0.99]}
clouds: ${scaled:2,10}
most_points: ${scaled:20,40}
