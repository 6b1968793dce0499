"""Keeping users' text from steering the terminal."""

from icdesk.engine.files.controls import replace_control_characters


def displayable(text: str) -> str:
    """A copy of the same length that cannot move the cursor, except by a line feed."""
    return replace_control_characters(text).replace("\t", " ").replace("\r", " ")
