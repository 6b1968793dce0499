import csv
import io
import json

import pytest

from icdesk.db import log
from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.entries import Relation
from icdesk.db.crosswalks.rows import Status
from icdesk.engine.crosswalks.review.desk import Desk
from icdesk.engine.crosswalks.versions.versions import freeze
from tests import samples
from tests.screens import reviewing

SETS = ("--source", "old", "--target", "new")
TABLE = "source,target\n521.07,K02.62\n042,B20\n001.0,no map\n"


@pytest.fixture
def bring(icdesk, store, tmp_path):
    def bring(text, *options, name="sample", role="decisions"):
        (tmp_path / "in.csv").write_text(text)
        return icdesk(
            "map", "import", name, "in.csv", *SETS, "--as", role, "--user", "bo", *options
        )

    return bring


def exported(icdesk, name="sample"):
    return icdesk("map", "export", name, "-o", "-").out


def states(store, name="sample"):
    return {row.source.value: row.state for row in maps.each_row(store, maps.named(store, name))}


def test_an_import_is_one_action_that_undo_takes_back(bring, store, map_):
    assert "3 newly decided" in bring(TABLE).err
    after = states(store)
    assert (after["042"].status, after["042"].decided_by) == (Status.IMPORTED, "bo")
    assert after["001.0"].status is Status.NO_MAP
    assert "3 already the same" in bring(TABLE).err
    assert len(Desk(store, map_, "bo").undo().subjects) == 3
    assert maps.tally(store, map_).decided == 0


def test_a_file_for_other_codes_names_the_local_set(icdesk, store, tmp_path):
    (tmp_path / "own.csv").write_text("code,title\nW1,Ward round\n")
    assert icdesk("codes", "import", "wards", "own.csv", "--system", "other").code == 0
    (tmp_path / "m.csv").write_text("source,target\nLAB9,B20\n")
    refused = icdesk("map", "import", "m", "m.csv", "--source", "wards", "--target", "new")
    assert "most of its source codes are not in the code set 'wards'" in refused.err


def test_a_dry_run_changes_nothing(bring, store):
    outcome = bring(TABLE, "--dry-run")
    assert "3 newly decided" in outcome.err
    assert "nothing was imported" in outcome.err
    assert maps.all_maps(store) == []


def test_a_different_decision_is_kept_unless_overwritten(bring, store, desk):
    desk.accept()
    assert "521.07: here K02.61 (accepted by ana); in the file K02.62" in bring(TABLE).err
    assert str(states(store)["521.07"].entry) == "K02.61"
    assert "1 overwritten" in bring(TABLE, "--overwrite").err
    assert str(states(store)["521.07"].entry) == "K02.62"


@pytest.mark.parametrize("line", ["540.9,K99.9", "999.9,B20", "042,no map"])
def test_one_bad_row_stops_decisions_but_not_a_reference(bring, store, line):
    refused = bring(f"{TABLE}{line}\n")
    assert refused.code == 1
    assert "in.csv, line 5" in refused.err
    assert maps.all_maps(store) == []
    taken = bring(f"{TABLE}{line}\n", role="reference")
    assert taken.code == 0
    assert "in.csv, line 5" in taken.err
    assert "540.9" not in states(store)


def test_our_export_round_trips(bring, icdesk, store):
    desk = Desk(store, samples.add_map(store, target_chapter="11"), "ana")
    desk.move_cursor(1)
    desk.add_required()
    desk.relate(Relation.BROADER)
    desk.comment('=1+1, "Zoë"\nand more')
    desk.accept()
    desk.no_map()
    desk.flag()
    original = exported(icdesk)
    assert bring(original, name="copy").code == 0
    assert exported(icdesk, "copy") == original
    assert [state.status for state in states(store, "copy").values()] == [
        *("proposed", "proposed", "none_in_scope", "accepted", "flagged")
    ]
    events = len(list(log.every_event(store, desk.map.scope)))
    assert "5 already the same" in bring(original).err
    assert len(list(log.every_event(store, desk.map.scope))) == events
    assert bring(original, name="gold", role="reference").code == 0
    assert list(states(store, "gold")) == ["521.07"]


def test_an_edit_in_a_spreadsheet_is_signed_by_the_importer(bring, icdesk, store, desk):
    desk.accept()
    text = exported(icdesk).replace("K02.61", "K02.62").replace("proposed,0.9,", "accepted,0.9,")
    assert bring(text, "--overwrite").code == 0
    after = states(store)
    assert (after["521.07"].decided_by, after["521.07"].confidence) == ("bo", None)
    assert (after["042"].status, after["042"].decided_by) == (Status.ACCEPTED, "bo")
    assert after["540.9"].status is Status.PROPOSED


def test_an_older_export_never_reopens_a_decision(bring, icdesk, store, desk):
    older = exported(icdesk)
    desk.pick(2)
    assert "1 kept" in bring(older, "--overwrite").err
    assert states(store)["521.07"].status is Status.ACCEPTED


def without(text, *columns):
    rows = list(csv.DictReader(io.StringIO(text)))
    out = io.StringIO()
    writer = csv.DictWriter(out, [c for c in rows[0] if c not in columns], extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()


def test_deleted_columns_never_turn_an_and_into_an_or(bring, icdesk, store, desk):
    desk.move_cursor(1)
    desk.add_required()
    desk.relate(Relation.BROADER)
    desk.accept()
    text = without(exported(icdesk), "scenario", "choice_list", "relation", "approximate")
    assert "5 already the same" in bring(text, "--overwrite").err
    for refused in bring(text, name="copy"), bring(text.replace("K02.62", "B20"), "--overwrite"):
        assert "line 5: 521.07 has several targets" in refused.err
    assert str(states(store)["521.07"].entry) == "K02.61 and K02.62 (broader)"


def test_an_edit_beside_a_respelled_time_is_signed_by_the_importer(bring, icdesk, store, desk):
    desk.relate(Relation.EQUIVALENT)
    desk.accept()
    time = states(store)["521.07"].decided_at
    text = exported(icdesk).replace(time, time[:16].replace("T", " "))
    assert "5 already the same" in bring(text).err
    bring(text.replace("equivalent", "target_broader"), "--overwrite")
    state = states(store)["521.07"]
    assert (state.decided_by, state.entry.targets[0].approximate) == ("bo", True)


def test_the_preview_is_the_summary_and_names_what_is_odd(bring, map_):
    text = f"{TABLE}521,K02.61\n521.06,K02\n521.06,B20\n"
    preview, summary = bring(text, "--dry-run").err, bring(text).err
    assert preview.startswith(summary)
    assert "added to it: 1\n  in.csv, line 5: 521\n" in summary
    assert "not billable: 1\n  in.csv, line 6: 521.06 maps to K02\n" in summary
    assert "read as alternatives (OR): 1." in summary
    assert "521.07: here K02.61 (proposed); in the file K02.62 (imported by bo)" in summary


def test_the_role_of_the_map_decides_what_it_takes(bring, store, map_):
    assert "Add --as decisions" in bring(TABLE, role="reference").err
    assert "Source codes: 3 stored." in bring(TABLE, name="gold", role="reference").err
    frozen = freeze(store, map_, "v1", "ana")
    assert "frozen map, and never changes" in bring(TABLE, name=frozen.name).err
    assert maps.tally(store, frozen).decided == maps.tally(store, map_).decided == 0


async def test_the_screen_previews_before_it_imports(store, desk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    desk.accept()
    async with reviewing(store, None) as person:

        async def preview(text, choices=""):
            (tmp_path / "in.csv").write_text(text)
            await person.press("i")
            await person.type("in.csv")
            await person.press(f"{choices} enter")

        await preview(f"{TABLE}540.9,[/b]\n")
        assert "line 5: the target '[/b]'" in person.sees
        await person.press("q escape")
        await preview(TABLE)
        assert "1 kept" in person.sees
        (tmp_path / "in.csv").write_text(TABLE.replace("B20", "A00.0"))
        await person.press("enter")
        assert "changed since the preview" in person.sees
        await person.press("escape")
        assert maps.tally(store, desk.map).decided == 1
        await preview(TABLE)
        await person.press("o enter")
        assert "1 overwritten" in person.sees
        assert str(states(store)["521.07"].entry) == "K02.62"
        await preview(TABLE, "tab right tab tab tab right enter")
        assert "in  old > new  reference, 3 rows" in person.sees


def test_evaluate_reports_scores_and_errors(bring, icdesk, store):
    samples.add_map(store, calibrated=True)
    bring(TABLE, name="gold", role="reference")
    result = json.loads(icdesk("map", "evaluate", "sample", "--reference", "gold", "--json").out)
    assert (result["n"], result["top1"], result["mrr"]) == (2, 0.5, 0.75)
    assert result["excluded"] == {"no map in the reference": 1, "not in the reference": 2}
    text = icdesk("map", "evaluate", "sample", "--reference", "gold").out
    assert "calibration error of entries: 0.300" in text
    assert "Tooth decay on a smooth surface" in text


def test_evaluate_names_a_reference_that_cannot_serve(bring, icdesk, tmp_path, map_):
    (tmp_path / "back.txt").write_text("B20 042 00000\n")
    (tmp_path / "same.csv").write_text("source,target\nB20,B20\n")
    icdesk("map", "import", "back", "back.txt", "--source", "new", "--target", "old")
    icdesk("map", "import", "same", "same.csv", "--source", "new", "--target", "new")
    bring("source,target\n001,A00\n", name="apart", role="reference")
    faults = {"back": "wrong direction", "same": "other systems", "apart": "none of the sources"}
    for reference, fault in faults.items():
        outcome = icdesk("map", "evaluate", "sample", "--reference", reference)
        assert outcome.code == 1
        assert fault in outcome.err
