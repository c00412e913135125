"""Any methods on any problems: the experiment on which the other flow experiments build."""
