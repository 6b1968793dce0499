"""What a reviewer's actions do to a map."""
