"""The default mapping method."""
