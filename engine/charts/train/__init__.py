"""Training a model that gives codes with evidence."""
