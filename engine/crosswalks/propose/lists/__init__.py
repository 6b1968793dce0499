"""What the ranker needs around it for a list of terms as people write them."""
