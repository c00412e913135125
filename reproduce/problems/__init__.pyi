from .instances import Transport as Transport
from .posterior import LogisticPosterior as LogisticPosterior
from .published import EvenRings as EvenRings
from .published import RandomGaussians as RandomGaussians
from .separated_modes import SeparatedModes as SeparatedModes
from .shapes import AuthorsDraw as AuthorsDraw
from .shapes import Heart as Heart
from .shapes import Spiral as Spiral
