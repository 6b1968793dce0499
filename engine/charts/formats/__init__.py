"""Codes with evidence as files, in and out."""
