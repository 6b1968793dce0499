"""Keeping Python's garbage collector out of the way of bulk work."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# By default, loading ICD-10-CM spends a quarter of its time in full collections that free nothing.
_BULK_THRESHOLDS = (20_000, 20, 50)


@contextmanager
def fewer_collections() -> Iterator[None]:
    """For work that builds many long-lived records."""
    usual = gc.get_threshold()
    gc.set_threshold(*_BULK_THRESHOLDS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
