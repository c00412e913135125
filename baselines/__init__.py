"""The rivals of KKL, one file each."""
