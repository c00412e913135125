"""Finite features of a kernel, which KKL and the baselines share."""
