"""How long work tells its caller where it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the stage, the work done and the work in all (0 where unknown). It may raise."""


def silent(stage: str, done: int, total: int) -> None:
    """Progress for a caller that does not watch."""
