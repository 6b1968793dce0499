"""How each system writes its codes."""

from icdesk.db.codesets.codes import System

_DOT_AFTER = {
    System.ICD9CM: 3,
    System.ICD10CM: 3,
    System.ICD10: 3,
    System.ICD10AM: 3,
    System.ICD11: 4,
    System.ICD9PCS: 2,
}


def canonical(system: System, text: str) -> str:
    """The stored spelling of a code typed dotted or undotted, in either case.

    A dot that is already there stays where it is, so that 25.00 never passes for 250.0.
    """
    if system is System.OTHER:
        return text.strip()
    code = "".join(text.split()).upper().rstrip("+*†!").removesuffix(".-").rstrip(".")
    is_extension = system is System.ICD11 and code.startswith("X")
    if "." in code or "-" in code or is_extension or system not in _DOT_AFTER:
        return code
    place = 4 if system is System.ICD9CM and code.startswith("E") else _DOT_AFTER[system]
    return f"{code[:place]}.{code[place:]}" if len(code) > place else code
