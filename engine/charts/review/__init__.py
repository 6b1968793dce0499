"""What a coder's actions do to a chart."""
