"""The evidence reports, in the terminal and on screen."""
