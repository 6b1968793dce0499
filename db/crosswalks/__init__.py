"""Stored maps, with their proposals and decisions."""
