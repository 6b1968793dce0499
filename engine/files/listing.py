"""Naming the first few of many things in a message, and counting the rest."""

from collections.abc import Sequence


def on_one_line(items: Sequence[object], most: int = 30) -> str:
    """Such as "A00, A01 and 7 more"."""
    return " ".join([", ".join(map(str, items[:most])), *_count_beyond(items, most)])


def one_per_line(items: Sequence[object], most: int = 20) -> str:
    """Indented, to stand below a heading."""
    return "\n".join(f"  {line}" for line in [*items[:most], *_count_beyond(items, most)])


def _count_beyond(items: Sequence[object], most: int) -> list[str]:
    return [f"and {len(items) - most:,} more"] if len(items) > most else []
