"""Recoding a data file with a map."""
