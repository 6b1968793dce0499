"""Importing and exporting maps, with one module for each file format."""
