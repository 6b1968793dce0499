import gzip
import io
import tarfile
import zipfile

import openpyxl
import pytest

from icdesk.db.errors import IcdeskError
from icdesk.engine.files import members
from icdesk.engine.files.members import Member, read_members
from icdesk.engine.files.safe_xml import parse_xml
from icdesk.engine.files.tables import read_table

WANTED = {"code": ["code"], "title": ["title", "long title"], "count": ["count"]}
ROWS = [("001.0", "Ménière, [left]"), ("0010", "Other")]


def read(data, **options):
    member = Member("t.csv", data.encode() if isinstance(data, str) else data)
    return read_table(member, WANTED, ("code", "title"), **options)


def pairs(table):
    return [(row["code"], row["title"]) for row in table.rows]


def workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            # A fixed date keeps the bytes the same from run to run.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def unzipped_parts(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        'code,title\n001.0,"Ménière, [left]"\n0010,Other',
        "sep=;\r\nCODE;Long_Title\r\n001.0;Ménière, [left]\r\n0010;Other\r\n",
        "Our codes, 2024\n\n\tcode\ttitle\n\t001.0\tMénière, [left]\n\t\t\n\t0010\tOther\n",
        ' title , code \r "Ménière, [left]" , 001.0 \r Other , ="0010"\r',
        "code\ttitle\t2024-Jan-21\n001.0\tMénière, [left]\n0010\tOther",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text, encoding):
    assert pairs(read(text.encode(encoding))) == ROWS


@pytest.mark.parametrize(
    "title", ["Cholera due to cholerae 弘肚缴扛", "A01.0†", "5 µg", "É", "Größe"]
)
def test_utf8_is_never_taken_for_windows_1252(title):
    rows = "B,Cholera due to Vibrio cholerae\n" * 6
    assert pairs(read(f"code,title\nA,{title}\n{rows}"))[0] == ("A", title)


def test_a_workbook_reads_like_text_and_marks_its_numbers():
    table = read(workbook([["notes"]], [["Codes"], [], ["Code", "Title"], *ROWS, [10, "Ten"]]))
    assert pairs(table) == [*ROWS, ("10", "Ten")]
    assert [(row.line, set(row.numeric)) for row in table.rows[1:]] == [(5, set()), (6, {"code"})]


def test_rows_know_their_line_after_a_cell_of_several_lines():
    assert [row.line for row in read('code,title\nA,"x\ny"\n\nB,z\n').rows] == [2, 5]


def test_a_quote_in_unquoted_tsv_is_a_character():
    assert pairs(read('code\ttitle\nA\t"Wet" lung\nB\tx\n')) == [("A", '"Wet" lung'), ("B", "x")]


def test_the_formula_guard_of_an_export_is_undone():
    assert pairs(read("code,title\n'-1,'=SUM(A1)\nB,'tis\n")) == [("-1", "=SUM(A1)"), ("B", "'tis")]


def test_named_columns_and_a_named_encoding_overrule():
    data = "code,title,rubric\nA,x,Язва\n".encode("cp1251")
    assert pairs(read(data, named={"title": "Rubric"}, encoding="cp1251")) == [("A", "Язва")]
    with pytest.raises(IcdeskError, match="Did you mean 'rubric'"):
        read(data, named={"title": "rubrik"}, encoding="cp1251")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("code,title\n", "no rows"),
        ("code,size\nA,1\n", "no title column"),
        ("code,title\nA,Ulcer, acute\n", "line 2 has more cells"),
        ('code,title\nA,x\nB,"Ulcer, acu', "line 3: a quoted cell"),
        ("code,title,count\nA,x,1\nB,Ulc", "middle of line 3"),
        ("code,title,Title\nA,x,y\n", "two columns"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x81", "not text"),
        (workbook(*[[["code", "title"], ["A", "x"]]] * 2), "several sheets"),
        (zipped({"[Content_Types].xml": "<a/>"}), "not a readable Excel"),
    ],
    ids=lambda value: value if isinstance(value, str) else "binary",
)
def test_a_doubtful_table_is_refused(data, message):
    with pytest.raises(IcdeskError, match=message):
        read(data)


def test_archives_and_folders_give_their_members(tmp_path):
    (tmp_path / "a.zip").write_bytes(zipped({"x/1.txt": "1", "__MACOSX/x/._1.txt": "?"}))
    (tmp_path / "b.gz").write_bytes(gzip.compress(b"2"))
    (tmp_path / "c.xlsx").write_bytes(workbook([["3"]]))
    with tarfile.open(tmp_path / "d.tgz", "w:gz") as archive:
        archive.add(tmp_path / "b.gz", "./e.gz")
    found = {m.name.partition("/")[2]: m.data[:2] for m in read_members(tmp_path)}
    assert found == {"a.zip/x/1.txt": b"1", "b.gz": b"2", "c.xlsx": b"PK", "d.tgz/e.gz": b"2"}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "There is no file"),
        (b" \n", "is empty"),
        (zipped({"a": "1"})[:-9], "cut short"),
        (gzip.compress(b"1")[:-9], "cut short"),
        (zipped({"a": "1" * 2000}), "too large"),
        (gzip.compress(b"1" * 2000), "too large"),
    ],
    ids=range(6),
)
def test_an_unusable_file_is_refused(tmp_path, monkeypatch, data, message):
    monkeypatch.setattr(members, "MAX_FILE_BYTES", 1000)
    if data is not None:
        (tmp_path / "file").write_bytes(data)
    with pytest.raises(IcdeskError, match=message):
        read_members(tmp_path / "file")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<a>" * 101, "levels deep"),
        ("<a><b>", "cut short"),
        ('<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>', "entities"),
    ],
)
def test_unsound_xml_is_refused(text, message):
    with pytest.raises(IcdeskError, match=message):
        parse_xml(Member("a.xml", text.encode()))
