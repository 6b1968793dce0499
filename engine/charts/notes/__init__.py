"""Importing and erasing notes."""
