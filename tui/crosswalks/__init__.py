"""The screens for crosswalks."""
