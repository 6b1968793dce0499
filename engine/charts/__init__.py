"""The second job: codes with text evidence for clinical notes."""
