"""Stored notes, charts and annotation sets."""
