"""The first job: maps from one classification or local list to another."""
