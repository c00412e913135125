"""The regularised kernel Kullback-Leibler divergence, its flows and its theory."""

import lazy_loader

# The public names are listed in __init__.pyi. They load on first use, so that the
# command line can answer without importing torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
