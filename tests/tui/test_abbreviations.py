import json

import pytest


@pytest.fixture
def load(icdesk, tmp_path):
    def run(text, *options, encoding="utf-8"):
        (tmp_path / "short.csv").write_text(text, encoding)
        return icdesk("abbreviations", "import", "short.csv", *options)

    return run


def listed(icdesk):
    rows = json.loads(icdesk("abbreviations", "list", "--json").out)
    return [(row["short"], row["long"]) for row in rows]


def test_a_table_is_read_as_people_save_it(icdesk, load):
    text = "Ward list\n\nMeaning;Abbreviation\nsodium;NA\n\nMénière disease; MD \nsodium;na\n"
    assert load(text, "--encoding", "cp1252", encoding="cp1252").code == 0
    assert listed(icdesk) == [("MD", "Ménière disease"), ("NA", "sodium")]


def test_a_later_import_replaces_only_its_own_short_forms(icdesk, load):
    load("short,long\nMS,morphine\nPE,physical examination\n")
    outcome = load("short,long\nm.s.,mitral stenosis\nms,mental state\n")
    assert "In place of an earlier import's: 1." in outcome.err
    assert [long for _, long in listed(icdesk)] == [
        "mitral stenosis",
        "mental state",
        "physical examination",
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("PE,", "line 3 has no long form"),
        ("...,dots", "line 3 has no short form"),
        ("PE,#REF!", "spreadsheet error"),
        ("PE," + "x" * 501, "the limit is 500"),
        ("\n".join(f"PE,meaning {n}" for n in range(51)), "over 50 meanings"),
    ],
)
def test_a_bad_row_changes_nothing(icdesk, load, row, cause):
    load("short,long\nMS,morphine\n")
    outcome = load(f"short,long\nMS,mental state\n{row}\n")
    assert outcome.code == 1 and cause in outcome.err
    assert listed(icdesk) == [("MS", "morphine")]


def test_a_column_that_withdraws_rows_must_be_waived(icdesk, load):
    text = "short,long,retired\nMS,morphine,yes\nPE,physical examination,no\n"
    assert "--ignore-column retired" in load(text).err
    assert listed(icdesk) == []
    assert load(text, "--ignore-column", "retired").code == 0
    assert len(listed(icdesk)) == 2


def test_removing_is_all_or_nothing(icdesk, load):
    load("short,long\nMS,morphine\nPE,physical examination\n")
    assert "no abbreviation 'XY'" in icdesk("abbreviations", "remove", "MS", "XY").err
    assert icdesk("abbreviations", "remove", "ms").code == 0
    assert listed(icdesk) == [("PE", "physical examination")]
