"""Keeps Python's garbage collector off the libraries' objects, in processes that are our own."""

import atexit
import gc

_ALLOCATIONS = 100_000


def collect_rarely() -> None:
    """By default collecting takes a third of the time of importing, and a second or two at exit."""
    gc.set_threshold(_ALLOCATIONS)
    atexit.register(gc.freeze)
