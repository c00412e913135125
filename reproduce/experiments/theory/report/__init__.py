"""The reports of the checks of the theory."""
