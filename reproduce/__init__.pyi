from .cells import Cell as Cell
from .cells import Output as Output
from .cells import Spec as Spec
from .store import Results as Results
from .store import load as load
from .store import load_rows as load_rows
