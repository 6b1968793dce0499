"""What the columns of a user's own table are called in English, German, Spanish and French."""

from collections.abc import Iterable

from icdesk.db.codesets.codes import System
from icdesk.engine.codesets.systems import profile

CHAPTER = ("chapter", "kapitel", "capítulo", "chapitre")
LANGUAGE = ("language", "lang", "locale", "sprache", "idioma", "langue")
TERM = (
    *("synonym", "synonyms", "alias", "sinónimo", "sinónimos", "synonyme", "synonymes"),
    *("translation", "translated title", "übersetzung", "traducción", "traduction"),
)
"""Columns of terms to add to a code set."""

_SYSTEM_NAMES = [name for system in System for name in profile(system).column_names]
_FORMS = ("{} code", "{}", "{} kode", "code {}", "código {}")


def _split(headers: str) -> tuple[str, ...]:
    return tuple(header.strip() for header in headers.split(","))


_CODE = _split(
    "icd code, code id, diagnosis code, procedure code, dx code, icd, codes, "
    "kode, icd kode, schlüsselnummer, schlüssel, diagnoseschlüssel, código"
)
# Of several columns for one role, the one that is named first here is read.
_OTHER_ROLES = {
    "title": _split(
        "title, description, long title, long description, long desc, ascii desc, "
        "code title, code description, diagnosis description, procedure description, "
        "descriptor, desc, titel, klassentitel, bezeichnung, beschreibung, langtext, "
        "descripción, título, literal, libellé long, libellé, intitulé, titre, "
        "name, label, display, term, text, texte, nombre, "
        "short title, short description, kurztext, libellé court, "
        "diagnosis, diagnose, diagnóstico"
    ),
    "parent": _split(
        "parent, parent code, parent id, übergeordneter code, oberbegriff, "
        "padre, código padre, code parent, code père"
    ),
    "count": _split(
        "count, usage, usage count, frequency, freq, uses, "
        "anzahl, häufigkeit, fallzahl, frecuencia, recuento, fréquence, effectif"
    ),
    "chapter": CHAPTER,
    "billable": _split("billable, is billable"),
    "active": _split("active, is active, active flag, in use, aktiv, activo, vigente, actif"),
    "retired": _split(
        "retired, is retired, retired flag, inactive, is inactive, withdrawn, "
        "deleted, is deleted, obsolete, deprecated, inaktiv, gelöscht"
    ),
    "status": _split("status, code status, estado, statut"),
}


def other_systems_headers(system: System) -> set[str]:
    """Columns that plainly hold another system's codes, which may look like this one's."""
    return set(_headers_naming(set(_SYSTEM_NAMES) - set(profile(system).column_names)))


def headers(system: System) -> dict[str, tuple[str, ...]]:
    """Of several columns of codes, the one that is named after the system is read."""
    own = _headers_naming(profile(system).column_names)
    code = dict.fromkeys(["code", *own, *_CODE, *_headers_naming(_SYSTEM_NAMES)])
    return {"code": tuple(code)} | _OTHER_ROLES


def _headers_naming(system_names: Iterable[str]) -> list[str]:
    return [form.format(name) for name in system_names for form in _FORMS]
