"""Making one map out of a chain of maps."""
