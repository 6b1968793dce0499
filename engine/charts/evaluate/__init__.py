"""Measuring evidence."""
