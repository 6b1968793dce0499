"""Characters that steer a terminal or reorder a page, instead of showing as text."""

import re

_CONTROLS = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
    r"|\r(?!\n)"
)


def replace_control_characters(text: str) -> str:
    """A copy of the same length that only shows. Tabs and line ends stay.

    A surrogate stands for a byte that was not text, and is replaced too.
    """
    return _CONTROLS.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)
