# The paper's concentration plot in the plane, beside the exact population values.
# All settings are the paper's, at both scales.
_target_: kkl.reproduce.Concentration
p: # L Lᵀ for L = [[1/2, 1/3], [1/4, −2]]
  _target_: kkl.laws.Normal
  mean: [2, 2]
  covariance: [[0.3611111111111111, -0.5416666666666666], [-0.5416666666666666, 4.0625]]
q: # M Mᵀ for M = [[1/5, −1], [1/2, 1/2]]
  _target_: kkl.laws.Normal
  mean: [0, 0]
  covariance: [[1.04, -0.4], [-0.4, 0.5]]
bandwidth: 2.0
alphas: [1.0e-6, 1.0e-5, 1.0e-4, 1.0e-3, 0.01, 0.1, 0.5]
sizes: [5, 10, 15, 20, 30, 40, 50, 60, 80, 100, 120, 150, 200, 250, 300, 400, 500, 600, 800, 1000]
seeds: 20
