"""Background jobs, progress and settings."""
