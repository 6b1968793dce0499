"""A chart as a record of its own: made with its first note, and gone with its last."""

import gzip
from dataclasses import replace
from pathlib import Path

from icdesk.db.charts import charts, erasure, notes
from icdesk.db.charts.annotations import Note
from icdesk.db.store import Store
from icdesk.engine.charts.notes.erasing import erase_corpus, erase_notes
from icdesk.engine.charts.notes.importing import import_notes

FORMAT_15 = Path(__file__).parents[1] / "released" / "format-15" / "icdesk.db.gz"


def add(store, name, chart):
    corpus = notes.ensure_corpus(store, "ward")
    return notes.add(store, corpus, Note(0, name, chart, "", "en", "Synthetic."))


def chart_names(store):
    return [name for (name,) in store.execute("SELECT name FROM charts ORDER BY id")]


def test_imported_notes_share_their_chart_or_are_their_own(store, tmp_path):
    table = tmp_path / "notes.csv"
    table.write_text("note_id,chart_id,text\nn1,stay,Cough.\nn2,,Fever.\nn3,stay,Rash.\n")
    import_notes(store, "ward", [table])
    import_notes(store, "ward", [table])
    corpus = notes.corpus_named(store, "ward")
    assert chart_names(store) == ["stay", "n2"]
    stay = charts.find(store, corpus, "stay")
    assert [notes.get(store, id_).name for id_ in charts.note_ids(store, stay.id)] == ["n1", "n3"]


def test_a_chart_keeps_its_id_until_its_last_note_goes_and_the_id_is_not_reused(store):
    first, second = add(store, "n1", "stay"), add(store, "n2", "stay")
    stay = charts.of_note(store, first)
    erasure.delete_notes(store, [first])
    assert charts.of_note(store, second) == stay
    erasure.delete_notes(store, [second])
    assert charts.get(store, stay.id) is None
    assert charts.of_note(store, add(store, "n1", "stay")).id > stay.id


def test_a_chart_goes_when_its_last_note_moves_to_another(store):
    note = notes.get(store, add(store, "n1", ""))
    assert chart_names(store) == ["n1"]
    notes.update(store, replace(note, chart="stay"))
    assert chart_names(store) == ["stay"]


def test_erasing_leaves_no_byte_of_a_charts_name(store):
    def on_disk():
        return b"".join(f.read_bytes() for f in store.path.parent.glob(f"{store.path.name}*"))

    add(store, "n1", "ZEBRAFISH")
    add(store, "n2", "WOMBAT")
    erase_notes(store, "ward", ["n1"])
    assert b"ZEBRAFISH" not in on_disk()
    assert b"WOMBAT" in on_disk()
    erase_corpus(store, "ward", "coder")
    assert b"WOMBAT" not in on_disk()


def test_the_charts_of_a_released_database_take_their_first_notes_ids(tmp_path):
    path = tmp_path / "released.db"
    path.write_bytes(gzip.decompress(FORMAT_15.read_bytes()))
    with Store(path) as store:
        expected = {}
        for corpus in notes.all_corpora(store):
            for note in notes.each_note(store, corpus):
                expected.setdefault((corpus, note.chart), []).append(note.id)
        assert len(expected) == len(chart_names(store)) > 1
        for (corpus, name), note_ids in expected.items():
            assert charts.find(store, corpus, name).id == note_ids[0]
            assert charts.note_ids(store, note_ids[0]) == note_ids
        assert charts.of_note(store, add(store, "new", "")).id > max(map(max, expected.values()))
