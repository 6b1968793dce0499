"""Proposing a map's entries. Start at `run.py`."""
