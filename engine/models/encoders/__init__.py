"""Sentence encoders and their vector cache."""
