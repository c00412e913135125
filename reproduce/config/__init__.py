"""From a command's words and YAML files to checked settings."""
