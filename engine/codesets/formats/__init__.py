"""Readers for the publishers' files, and for a user's own table."""
