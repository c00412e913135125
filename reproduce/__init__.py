"""The harness: command line, experiments, stored results and reports."""
