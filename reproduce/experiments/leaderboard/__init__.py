"""The comparison of all methods, and the tuning that makes it fair."""
