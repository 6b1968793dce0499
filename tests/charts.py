"""Three synthetic charts with suggestions, as the set "ward:suggested", and one in MDACE's form."""

from dataclasses import replace

from icdesk.db.charts import annotation_sets, notes
from icdesk.db.charts.annotations import Annotation, CodeStatus, Evidence, Note
from icdesk.db.codesets import code_sets
from icdesk.db.codesets.codes import Term, TermKind
from tests import samples

TEXTS = {
    "a1": "Café 🙂 漢字\tvisit.\r\nCrohn's disease of the small bowel.\r\n"
    "No cholera. [/b] \x1b[31mAppendicitis on CT; decay in a fissure.",
    "a2": "Follow-up: Crohn's is quiet. Ruled out appendicitis.",
    "b1": "HIV disease and Crohn's.",
    "c1": None,
}


def _found(name, code, words, confidence, status=CodeStatus.SUGGESTED, reason="title"):
    begin = TEXTS[name].index(words)
    evidence = (Evidence(((begin, begin + len(words)),)),)
    return Annotation("icd10cm", code, status, evidence, confidence, reason)


SUGGESTIONS = {
    "a1": [
        _found("a1", "K50.90", "Crohn's disease", 0.9),
        _found("a1", "A00.9", "cholera", 0.1, CodeStatus.WITHHELD, "negated"),
        _found("a1", "K35.80", "Appendicitis", 0.6),
    ],
    "a2": [
        _found("a2", "K50.90", "Crohn's", 0.7),
        _found("a2", "K35.80", "appendicitis", 0.1, CodeStatus.WITHHELD, "negated"),
    ],
    "b1": [_found("b1", "B20", "HIV disease", 0.3), _found("b1", "K50.90", "Crohn's", 0.8)],
    "c1": [
        Annotation("icd10cm", "Q99.99", CodeStatus.IMPORTED, (Evidence(((5, 9),)),)),
        Annotation("cpt", "99213", CodeStatus.IMPORTED),
    ],
}

MDACE_SPAN = {"begin": 2, "end": 8, "code": "K02.61", "code_system": "ICD-10-CM"}
MDACE_CHART = {
    "hadm_id": 9,
    "notes": [
        {"note_id": 1, "category": "Nursing", "annotations": [MDACE_SPAN, MDACE_SPAN]},
        {"note_id": 2, "category": "Radiology", "annotations": []},
    ],
}


def add_ward(store):
    terms = (*samples.NEW.terms, Term("K02", TermKind.EXCLUDES1, "bowel disease (K50.-)"))
    code_set = code_sets.add_set(store, "strict", replace(samples.NEW, terms=terms))
    corpus = notes.ensure_corpus(store, "ward")
    annotation_set = annotation_sets.ensure(store, corpus, "suggested", [code_set])
    for name, text in TEXTS.items():
        note_id = notes.add(store, corpus, Note(0, name, name[0].upper(), "", "en", text))
        annotation_sets.put(store, annotation_set, note_id, SUGGESTIONS[name], "synthetic")
    return annotation_set


def changed(store, annotation_set):
    """What people have stored: "NOTE CODE" to its status and its evidence in words."""
    found = {}
    for coded in annotation_sets.each_annotation(store, annotation_set):
        if coded.stored_state:
            note, now = notes.get(store, coded.note_id), coded.annotation
            quotes = ["+".join((note.text or "")[b:e] for b, e in p.spans) for p in now.evidence]
            found[f"{note.name} {now.code}"] = f"{now.status} {' | '.join(quotes)}".strip()
    return found
