from .instances import EvenRings as EvenRings
from .instances import RandomGaussians as RandomGaussians
from .instances import Transport as Transport
from .posterior import LogisticPosterior as LogisticPosterior
from .shapes import AuthorsDraw as AuthorsDraw
from .shapes import Heart as Heart
from .shapes import Spiral as Spiral
