"""The site that gathers the experiments' reports."""
