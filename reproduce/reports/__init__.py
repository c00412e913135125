"""Reports draw from stored rows and never compute."""
