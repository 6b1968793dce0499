"""The stored spelling of a code, however it was typed."""

from icdesk.db.codesets.codes import System
from icdesk.engine.codesets.systems import profile

USAGE_MARKS = "+†*!"
"""The dagger in both spellings, the asterisk, and ICD-10-GM's mark of a secondary code."""


def canonical(system: System, text: str) -> str:
    """The stored spelling of a code typed dotted or undotted, in either case.

    A dot that is already there stays where it is, so that 25.00 never passes for 250.0.
    """
    rules = profile(system)
    if rules.is_local:
        return text.strip()
    code = "".join(text.split()).upper().rstrip(USAGE_MARKS).removesuffix(".-").rstrip(".")
    if "." in code or "-" in code or rules.dot_after is None or rules.is_extension(code):
        return code
    place = rules.dot_after_by_letter.get(code[:1], rules.dot_after)
    return f"{code[:place]}.{code[place:]}" if len(code) > place else code
