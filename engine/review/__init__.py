"""What the review of maps and of charts share."""
