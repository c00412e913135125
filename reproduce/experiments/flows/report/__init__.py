"""The report of any flow experiment."""
