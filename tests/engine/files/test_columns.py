"""Every column of a table is accounted for, and one that could change a row's meaning stops."""

import io
import re
import zipfile

import openpyxl
import pytest
from openpyxl.styles import Font
from openpyxl.xml.constants import SHARED_STRINGS

from icdesk.engine.files.column_words import truth
from icdesk.engine.files.columns import ColumnRules, UnreadColumnsError
from icdesk.engine.files.members import Member
from icdesk.engine.files.tables import read_table, read_verbatim

WANTED = {"source": ["old"], "target": ["target"]}
CODE = re.compile(r"[A-Z]\d\d(\.?\d+)?|\d{3}(\.?\d\d?)?")
RULES = ColumnRules("maps", lambda word: bool(CODE.fullmatch(word)), ["vendor rule"], "--target")


def table_of(data, **options):
    member = Member("map.csv", data.encode() if isinstance(data, str) else data)
    return read_table(member, WANTED, WANTED, **options)


def with_column(header, first, second):
    return table_of(f"old,target,{header}\n493.90,J45.909,{first}\n780.60,R50.9,{second}\n")


def test_the_account_names_every_column_and_the_encoding():
    table = table_of("Old,Target,Ward,Valid\n493.90,J45.909,East,no\n", ignored=["valid"])
    assert table.account(RULES).lines() == [
        "Columns read from map.csv: Old as source, Target",
        "Columns not read: Ward",
        "Columns ignored as asked: Valid",
        "Text encoding assumed: UTF-8",
    ]


@pytest.mark.parametrize(
    ("header", "first", "second", "cause"),
    [
        ("Also", "", "B34.9", "holds codes (first on line 3)"),
        ("Also", "J20.9; B34.9", "none", "holds codes (first on line 2)"),
        ("Other", "466.0", "", "holds codes"),
        ("Approved?", "Y", "N", "unapproved (first on line 3)"),
        ("approved", "x", "", "is empty in some rows"),
        ("Not approved", "yes", "yes", "unapproved"),
        ("QA result", "pass", "fail", "unapproved (first on line 3)"),
        ("Match", "yes", "no", "not applying (first on line 3)"),
        ("Verneint", "nein", "ja", "negated (first on line 3)"),
        ("ISACTIVE", "1", "0", "withdrawn"),
        ("Retired on", "", "2019-10-01", "withdrawn"),
        ("valid_to", "2999-12-31", "30/09/2015", "withdrawn (first on line 3)"),
        ("Stage", "fine", "Rejected", "unapproved"),
        ("Remarks", "", "Do not use after the audit", "withdrawn"),
        ("NoMapFlag", "false", "true", "unmapped"),
        ("mapRule", "TRUE", "IFA 248152002", "conditional (first on line 3)"),
        ("Sex", "", "F", "conditional"),
        ("mapGroup", "1", "2", "combined (first on line 3)"),
        ("predicate_modifier", "", "Not", "negated"),
    ],
)
def test_a_column_that_could_change_a_row_stops(header, first, second, cause):
    with pytest.raises(UnreadColumnsError) as refusal:
        with_column(header, first, second).account(RULES)
    assert f"  {header}: " in str(refusal.value)
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("row id", "401", "402"),
        ("Count", "250", "486"),
        ("Seen", "12", "486"),
        ("Old title", "Retired", "B12"),
        ("Status", "Active", "active"),
        ("Retired", "", "no"),
        ("Approved", "", ""),
        ("Approved by", "JS", ""),
        ("Reviewed", "2024-03-01", "1/2/2024"),
        ("valid_from", "2015-10-01", ""),
        ("valid_to", "2999-12-31", ""),
        ("Undotted", "J45909", "R509"),
        ("Category", "J45", "R50"),
        ("Remarks", "Compare J44.9", "Asked the ward"),
        ("Vendor rule", "if adult", "B34.9"),
    ],
)
def test_a_harmless_column_is_only_listed(header, first, second):
    assert with_column(header, first, second).account(RULES).unread == (header,)


def test_one_message_names_all_columns_and_how_to_waive_them():
    text = "old,target,Signed off,\n493.90,J45.909,no,B34.9\n"
    with pytest.raises(UnreadColumnsError) as refusal:
        table_of(text).account(RULES)
    assert str(refusal.value).endswith("--ignore-column 'Signed off' --ignore-column 4")
    account = table_of(text, ignored=refusal.value.columns).account(RULES)
    assert account.ignored == ("Signed off", "column 4")


def test_an_unused_role_counts_as_unread():
    with pytest.raises(UnreadColumnsError, match="target: holds codes"):
        table_of("old,target\n493.90,J45.909\n").account(RULES, unused=["target"])


def test_a_streamed_table_is_accounted_for_without_quoting_it():
    def read(**options):
        lines = io.StringIO("id,text,iserror,addendum\n1,Well,,\n2,Unwell,1,Do not use warfarin\n")
        wanted, rules = {"id": ["id"], "text": ["text"]}, ColumnRules("notes")
        return list(read_verbatim(Member("n", b""), lines, wanted, (), {}, rules=rules, **options))

    with pytest.raises(UnreadColumnsError, match="iserror: may mark rows as withdrawn") as refusal:
        read()
    assert "warfarin" not in str(refusal.value)
    accounts = []
    assert len(read(ignored=refusal.value.columns, on_account=accounts.append)) == 2
    assert accounts[0].read == (("id", "id"), ("text", "text"))


def test_struck_out_and_hidden_rows_are_warned_of():
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in (["old", "target"], ["a", "b"], ["c", "d"], ["e", "f"]):
        book.active.append(row)
    book.active["B3"].font = Font(strike=True)
    book.active.row_dimensions[4].hidden = True
    book.save(saved)
    table = table_of(saved.getvalue())
    flags = [(row.is_struck_out, row.is_hidden) for row in table.rows]
    assert flags == [(False, False), (True, False), (False, True)]
    struck_out, hidden = table.account(RULES).warnings()
    assert "struck out" in struck_out and "(line 3)" in struck_out
    assert "hidden" in hidden and "(line 4)" in hidden


def test_words_struck_out_inside_a_cell_are_seen():
    book, saved, edited = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    book.active.append(["old", "target"])
    book.active.append(["a", "mixed"])
    book.save(saved)
    # Excel keeps a cell's text in a part of its own, which openpyxl does not write.
    texts = (
        '<sst xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><si>'
        "<r><rPr><strike/></rPr><t>J20.9</t></r><r><t>;B34.9</t></r></si></sst>"
    )
    listed = f'<Override PartName="/xl/texts.xml" ContentType="{SHARED_STRINGS}"/></Types>'
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(edited, "w") as copy:
        copy.writestr("xl/texts.xml", texts)
        for name in source.namelist():
            part = source.read(name).decode().replace("</Types>", listed)
            copy.writestr(name, part.replace('"inlineStr"><is><t>mixed</t></is>', '"s"><v>0</v>'))
    [row] = table_of(edited.getvalue()).rows
    assert (row["target"], row.is_struck_out) == ("J20.9;B34.9", True)


def test_an_assumed_legacy_encoding_is_warned_of():
    data = "old,target\n Жизнь,R50.9\n".encode("cp1251")
    assert "Windows-1252" in table_of(data).account(RULES).warnings()[0]
    assert table_of(data, encoding="cp1251").account(RULES).warnings() == []


def test_truth():
    cells = [" TRUE", "1.0", "Sí", "x", "N", "0", "faux", "", "maybe"]
    assert list(map(truth, cells)) == [True] * 4 + [False] * 3 + [None] * 2
