"""The screens for coding notes."""
