"""The checks of the bounds, and KKL beside its limits."""
