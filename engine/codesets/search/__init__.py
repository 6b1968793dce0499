"""Finding codes by what a person types."""
