"""Moved to `engine/codesets/lookup.py`."""

from icdesk.engine.codesets.lookup import CodeLookup, has_kept_zeros, refuse_damaged

__all__ = ["CodeLookup", "has_kept_zeros", "refuse_damaged"]
