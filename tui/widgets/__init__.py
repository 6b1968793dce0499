"""What the screens of both jobs are built from."""
