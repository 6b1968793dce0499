"""Suggesting codes with evidence. Start at `run.py`."""
