"""The level and the power of two-sample tests."""
