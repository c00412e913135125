"""The error of an inner solver that cannot certify its answer."""

from kkl.errors import InputError


class NotConverged(InputError):
    """An inner problem that did not reach its tolerance. The message says what to ease."""
