"""KKL_α: the divergence, the choice of algorithm, and one file for each algorithm."""
