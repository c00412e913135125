"""How often `kkl.confidence_interval` answers, and how often it then holds the true value."""
