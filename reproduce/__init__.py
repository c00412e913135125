"""The harness: command line, experiments, stored results and reports."""

import lazy_loader

# Loaded on first use, so that `kkl --help` does not wait for pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
