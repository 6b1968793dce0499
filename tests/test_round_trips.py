"""Whatever is exported comes back, as far as its format holds it."""

import csv
import itertools
import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from icdesk.db import log
from icdesk.db.charts import annotation_sets, notes
from icdesk.db.charts.annotations import Annotation, CodeStatus, Evidence
from icdesk.db.codesets import code_sets
from icdesk.db.codesets.codes import Kind
from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.entries import Entry, Relation, Target
from icdesk.db.crosswalks.rows import Role, RowState, Status
from icdesk.db.store import Store
from icdesk.engine.charts.formats.exporting import export_evidence
from icdesk.engine.charts.formats.importing import import_evidence
from icdesk.engine.charts.notes.importing import import_notes
from icdesk.engine.crosswalks.formats.exporting import export
from icdesk.engine.crosswalks.formats.importing import MapImport, import_map
from tests import samples

SEEDED = settings(max_examples=25, derandomize=True, database=None, deadline=None)
SOURCES, TARGETS = (
    [code.value for code in each.codes if code.kind is Kind.CODE]
    for each in (samples.OLD, samples.NEW)
)
AWKWARD = [
    *("\r\n", "\r", "\n", "\t", " ", '"', "'", ",", ";", "|", "#", "=", "-", "@", "\\", "\x1b"),
    *("é", "e\u0301", "🦷", "👩‍⚕️", "\u2028", "\x85", "\xa0", "\ufeff", "\u202e", "中", "NULL"),
    *('="1"', "_x000D_", "_x0041_", "<r>", "&amp;", "sep=;", "word"),
]
texts = st.lists(
    st.sampled_from(AWKWARD) | st.characters(codec="utf-8", exclude_characters="\0"), max_size=8
).map("".join)
_names = map("n{}".format, itertools.count())


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """One database for all examples, each of which works under names of its own."""
    with Store(tmp_path_factory.mktemp("trips") / "icdesk.db", create=True) as store:
        samples.add_sets(store)
        yield store


@st.composite
def entries(draw):
    choices = st.lists(st.sampled_from(TARGETS), min_size=1, max_size=2, unique=True)
    places = [(code, 0, 0) for code in draw(choices)]
    scenarios = draw(st.lists(st.lists(choices, min_size=2, max_size=3), max_size=2))
    places = places if not scenarios or draw(st.booleans()) else []
    for scenario, lists in enumerate(scenarios, 1):
        places += [(code, scenario, n) for n, codes in enumerate(lists, 1) for code in codes]
    targets = []
    for code, scenario, choice_list in places:
        relation = draw(st.sampled_from(Relation))
        is_open = relation is Relation.UNSPECIFIED
        approximate = draw(st.booleans()) if is_open else relation is not Relation.EQUIVALENT
        targets.append(Target(code, relation, approximate, scenario, choice_list))
    return Entry(tuple(targets))


@st.composite
def states(draw, statuses=tuple(Status)):
    status = draw(st.sampled_from(statuses))
    is_empty = status in (Status.NO_MAP, Status.NONE_IN_SCOPE)
    # Cells lose their padding.
    state = RowState(status, Entry() if is_empty else draw(entries()), comment=draw(texts).strip())
    if not status.is_decided:
        return state
    return replace(
        state,
        decided_by=draw(texts).strip() or "ana",
        decided_at=f"2025-{draw(st.integers(1, 12)):02}-04T05:06:07Z",
        confidence=draw(st.none() | st.integers(0, 10_000).map(lambda n: n / 10_000)),
        method="ranked",
    )


def maps_of(states):
    """A decided row with a target gives every format something to hold."""
    anchor = RowState(Status.ACCEPTED, Entry.any_of(["B20"]), decided_by="ana")
    rows = st.dictionaries(st.sampled_from(SOURCES), states, max_size=3)
    return rows.map(lambda drawn: drawn | {"540.9": anchor})


def exported_and_imported(store, rows, suffix):
    name, copy = next(_names), next(_names)
    with store.writing():
        sets = (code_sets.find_set(store, each) for each in ("old", "new"))
        map_ = maps.add(store, name, *sets, Role.WORKING)
        maps.add_rows(store, map_, rows)
        changes = [log.Change(source, None, state.dumps()) for source, state in rows.items()]
        log.record(store, map_.scope, "ana", "accept", changes)
    path = store.path.with_name(name + suffix)
    export(store, map_, path, statuses=frozenset(Status))
    import_map(store, MapImport(copy, path, "old", "new", Role.WORKING), "ben")
    return {row.source.value: row.state for row in maps.each_row(store, maps.named(store, copy))}


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".tsv", ".json"])
@SEEDED
@given(maps_of(states()))
def test_a_map_comes_back_with_every_field(store, suffix, rows):
    held = {
        source: state
        for source, state in rows.items()
        if suffix in (".csv", ".xlsx") or state.status is not Status.NONE_IN_SCOPE
    }
    assert exported_and_imported(store, rows, suffix) == held


@SEEDED
@given(maps_of(states()))
def test_a_gem_brings_back_the_decided_entries_without_relations(store, rows):
    back = exported_and_imported(store, rows, ".txt")
    assert {source: state.entry.targets for source, state in back.items()} == {
        source: tuple(replace(t, relation=Relation.UNSPECIFIED) for t in state.entry.targets)
        for source, state in rows.items()
        if state.status.is_decided and state.status is not Status.NONE_IN_SCOPE
    }


note_texts = st.tuples(texts, texts).map("x".join)


def stored_texts(store, corpus):
    return [note.text for note in notes.each_note(store, notes.corpus_named(store, corpus))]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".txt"])
@SEEDED
@given(text=note_texts, encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_a_note_is_stored_as_it_was_written(store, suffix, text, encoding):
    corpus = next(_names)
    path = store.path.with_name(corpus + suffix)
    # At the start of a file, U+FEFF is a byte order mark.
    text = text.lstrip("\ufeff") if suffix == ".txt" else text
    with path.open("w", encoding=encoding, newline="") as file:
        if suffix == ".txt":
            file.write(text)
        elif suffix == ".jsonl":
            file.write(json.dumps({"id": 1, "text": text}, ensure_ascii=False))
        else:
            dialect = "excel" if suffix == ".csv" else "excel-tab"
            csv.writer(file, dialect).writerows([("id", "text"), (1, text)])
    import_notes(store, corpus, [path])
    assert stored_texts(store, corpus) == [text]


@st.composite
def coded_notes(draw):
    text = draw(note_texts)
    offsets = st.lists(st.integers(0, len(text)), min_size=2, max_size=4, unique=True).map(sorted)
    spans = offsets.map(lambda at: tuple(zip(at[::2], at[1::2], strict=False)))
    pieces = st.builds(Evidence, spans, st.sampled_from(["", "negated"]))
    annotation = st.builds(
        Annotation,
        st.just("icd10cm"),
        st.sampled_from(TARGETS),
        st.sampled_from(CodeStatus),
        st.lists(pieces, max_size=3).map(lambda found: tuple(sorted(found))),
        st.none() | st.integers(0, 10_000).map(lambda n: n / 10_000),
    )
    return text, draw(st.lists(annotation, min_size=1, max_size=3, unique_by=lambda a: a.code))


def evidence_trip(store, text, annotations, suffix):
    corpus = next(_names)
    path = store.path.with_name(f"{corpus}.jsonl")
    path.write_text(json.dumps({"id": "007", "text": text}))
    import_notes(store, corpus, [path])
    with store.writing():
        found = notes.corpus_named(store, corpus)
        annotation_set = annotation_sets.ensure(
            store, found, "s", [code_sets.find_set(store, "new")]
        )
        annotation_sets.put(
            store, annotation_set, notes.find(store, found, "007").id, annotations, "import"
        )
    path = path.with_suffix(suffix)
    export_evidence(store, corpus, "s", path, statuses=list(CodeStatus))
    import_evidence(store, corpus, path, "copy", ["new"])
    copy = annotation_sets.named(store, found, "copy")
    return [coded.annotation for coded in annotation_sets.each_annotation(store, copy)]


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
@SEEDED
@given(coded_notes())
def test_evidence_comes_back_on_the_same_characters(store, suffix, coded):
    assert set(evidence_trip(store, *coded, suffix)) == set(coded[1])


@SEEDED
@given(coded_notes())
def test_mdace_brings_back_every_span(store, coded):
    def spans(annotations):
        return sorted((a.code, s) for a in annotations for piece in a.evidence for s in piece.spans)

    assert spans(evidence_trip(store, *coded, ".json")) == spans(coded[1])
