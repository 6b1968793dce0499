"""What the columns of a user's own table are called in English, German, Spanish and French."""

from icdesk.db.codesets.codes import System

CHAPTER = ("chapter", "kapitel", "capítulo", "chapitre")

_NAMES = {
    System.ICD9CM: ("icd9cm", "icd9", "cie9mc", "cie9"),
    System.ICD9PCS: ("icd9pcs", "icd9cm", "icd9", "cie9mc", "cie9"),
    System.ICD10CM: ("icd10cm", "icd10", "cie10es", "cie10"),
    System.ICD10PCS: ("icd10pcs", "icd10", "cie10es", "cie10"),
    System.ICD10: ("icd10", "icd10gm", "cie10", "cim10"),
    System.ICD10AM: ("icd10am", "icd10"),
    System.ICD11: ("icd11", "cie11", "cim11"),
    System.OTHER: ("local",),
}
_FORMS = ("{} code", "{}", "{} kode", "code {}", "código {}")
_CODE = (
    *("icd code", "code id", "diagnosis code", "procedure code", "dx code", "icd", "codes"),
    *("kode", "icd kode", "schlüsselnummer", "schlüssel", "diagnoseschlüssel", "código"),
)
_OTHERS = {
    "title": (
        *("title", "description", "long title", "long description", "long desc", "ascii desc"),
        *("code title", "code description", "diagnosis description", "procedure description"),
        *("descriptor", "desc", "titel", "klassentitel", "bezeichnung", "beschreibung", "langtext"),
        *("descripción", "título", "literal", "libellé long", "libellé", "intitulé", "titre"),
        *("name", "label", "display", "term", "text", "texte", "nombre"),
        *("short title", "short description", "kurztext", "libellé court"),
        *("diagnosis", "diagnose", "diagnóstico"),
    ),
    "parent": (
        *("parent", "parent code", "parent id", "übergeordneter code", "oberbegriff"),
        *("padre", "código padre", "code parent", "code père"),
    ),
    "count": (
        *("count", "usage", "usage count", "frequency", "freq", "uses"),
        *("anzahl", "häufigkeit", "fallzahl", "frecuencia", "recuento", "fréquence", "effectif"),
    ),
    "chapter": CHAPTER,
    "billable": ("billable", "is billable"),
    "active": (
        "active",
        "is active",
        "active flag",
        "in use",
        "aktiv",
        "activo",
        "vigente",
        "actif",
    ),
    "retired": (
        *("retired", "is retired", "retired flag", "inactive", "is inactive", "withdrawn"),
        *("deleted", "is deleted", "obsolete", "deprecated", "inaktiv", "gelöscht"),
    ),
    "status": ("status", "code status", "estado", "statut"),
}


def other_systems_headers(system: System) -> set[str]:
    """Columns that plainly hold another system's codes, which may look like this one's."""
    names = {name for names in _NAMES.values() for name in names} - set(_NAMES[system])
    return {form.format(name) for name in names for form in _FORMS}


def headers(system: System) -> dict[str, tuple[str, ...]]:
    """Of several columns of codes, the one that is named after the system is read."""
    own = [form.format(name) for name in _NAMES[system] for form in _FORMS]
    foreign = [form.format(name) for names in _NAMES.values() for name in names for form in _FORMS]
    return {"code": tuple(dict.fromkeys(["code", *own, *_CODE, *foreign]))} | _OTHERS
