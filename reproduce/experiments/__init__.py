"""Experiments compute rows and never draw."""
