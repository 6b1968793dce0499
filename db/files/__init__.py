"""The database as files on disk: where they may lie, their locks, and checking them."""
