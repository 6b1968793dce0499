"""Measuring proposals against a reference map."""
