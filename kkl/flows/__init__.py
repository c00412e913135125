"""Moving particles: methods, optimisers, annealing and targets known by their density."""
