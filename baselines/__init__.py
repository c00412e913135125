"""The methods that KKL is compared with, one per file."""

import lazy_loader

# The names are listed in __init__.pyi. They load on first use, so that only Sinkhorn imports POT.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
