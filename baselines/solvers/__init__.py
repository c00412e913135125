"""What the baselines compute with."""
