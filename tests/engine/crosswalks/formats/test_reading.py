import zipfile

import openpyxl
import pytest

from icdesk.db.codesets.codes import Classification, Code, Kind, System
from icdesk.db.crosswalks.entries import Entry, Target
from icdesk.db.errors import IcdeskError
from icdesk.engine.crosswalks.formats.column_roles import ColumnChoices
from icdesk.engine.crosswalks.formats.reading import read_map
from tests.samples import NEW, OLD


def code_set(system, codes, *others):
    return Classification(system, "", (*(Code(c, "A title") for c in codes.split()), *others))


TEN = code_set(System.ICD10, "A00 A00.0 A06.6 B09 B95 C95.7")
ELEVEN = code_set(
    System.ICD11, "1A00 1A36.1Y 1D03.3Z 1B70", Code("XN8P1", "A germ", kind=Kind.EXTENSION)
)
GEM = """\
0010  A000    00000
042   NoDx    11000
52107 K0262   10000
52107 K0261   10111
52107 k5090   10112
52107 K3580   10112
"""
WHO = [
    [
        "10ClassKind",
        "icd10Code",
        "icd10Chapter",
        "11ClassKind",
        "icd11Code",
        "icd11Chapter",
        "2024",
    ],
    ["chapter", "I", "I", "category", "1A00", "01"],
    ["block", "A00-A09", "I", "category", "1A00", "01"],
    ["category", "A00.0", "I", "category", "1A00&XN8P1", "01"],
    ["category", "A06.6", "I", "category", "1A36.1Y/1D03.3Z", "01"],
    ["category", "A06.6", "I", "category", "1B70", "01"],
    ["category", "B09", "I", "block", "", "01"],
    ["category", "A00", "I", "chapter", "01", "01"],
    ["category", "B95", "I", "category", "XN8P1", "X"],
    ["category", "C95.7", "II", "", "", ""],
]


@pytest.fixture
def read(tmp_path):
    def read(content, source=OLD, target=NEW, **columns):
        path = tmp_path / "map.dat"
        if isinstance(content, list):
            book = openpyxl.Workbook()
            for row in content:
                book.active.append(row)
            book.save(path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_map(path, source, target, **columns)

    return read


def tabbed(rows):
    return "".join("\t".join(row) + "\r\n" for row in rows)


def spelled(reading):
    return {source: str(entry) for source, entry in reading.entries.items()}


@pytest.mark.parametrize("encoding", ["ascii", "utf-8-sig", "utf-16"])
def test_a_gem_keeps_every_row_and_flag_in_order(read, encoding):
    assert read(GEM.replace("\n", "\r\n").encode(encoding)).entries == {
        "001.0": Entry((Target("A00.0", approximate=False),)),
        "042": Entry(),
        "521.07": Entry(
            (
                Target("K02.62"),
                Target("K02.61", scenario=1, choice_list=1),
                Target("K50.90", scenario=1, choice_list=2),
                Target("K35.80", scenario=1, choice_list=2),
            )
        ),
    }


def test_the_direction_chooses_the_member_of_an_archive(tmp_path):
    path = tmp_path / "gems.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("guide.pdf", b"%PDF\0\1\2")
        archive.writestr("a.txt", GEM)
        archive.writestr("b.txt", "B20 042 00000\n")
    assert read_map(path, OLD, NEW).name == "gems.zip/a.txt"
    assert spelled(read_map(path, NEW, OLD)) == {"B20": "042"}
    with pytest.raises(IcdeskError, match=r"(?s)No file in .* another system"):
        read_map(path, TEN, ELEVEN)


@pytest.mark.parametrize("content", [tabbed(WHO), WHO], ids=["text", "xlsx"])
def test_who_clusters_are_combinations_and_blocks_are_never_no_maps(read, content):
    reading = read(content, TEN, ELEVEN)
    assert spelled(reading) == {
        "A00.0": "1A00&XN8P1",
        "A06.6": "1B70 or [1A36.1Y and 1D03.3Z]",
        "C95.7": "no map",
    }
    assert reading.entries["A00.0"].codes == ("1A00",)
    assert reading.left_out == {
        "the source is a block or a chapter": 2,
        "the target is a block or a chapter": 2,
        "the target is an extension code alone": 1,
    }


def test_who_map_from_icd11(read):
    rows = [
        ["icd11Code", "icd11Chapter", "icd10Code", "icd10Chapter"],
        ["1A00", "01", "A00", "I"],
        ["1B70", "01", "No Mapping", ""],
        ["1A36.1Y", "01", "A00-A09", "I"],
        ["", "01", "A00.0", "I"],
    ]
    assert spelled(read(tabbed(rows), ELEVEN, TEN)) == {"1A00": "A00", "1B70": "no map"}


@pytest.mark.parametrize(
    "header",
    [
        "icd10ClassKind icd10Code icd10Chapter icd11ClassKind icd11Code icd11Chapter",
        "10_class_kind ICD-10 10Chapter 11_class_kind ICD-11 11Chapter",
        "a icd10Code icd10Chapter b icd11Code icd11Chapter",
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_who_columns_are_found_by_meaning(read, header, order):
    rows = [row[::order] for row in (header.split(), *WHO[1:-1])]
    assert spelled(read(tabbed(rows), TEN, ELEVEN)) == {
        "A00.0": "1A00&XN8P1",
        "A06.6": "1B70 or [1A36.1Y and 1D03.3Z]",
    }


def test_a_who_map_that_someone_worked_through(read):
    rows = [
        [*WHO[0][:6], "Status", "Our choice"],
        [*WHO[3], "approved", "1B70"],
        [*WHO[4], "rejected", ""],
        ["category", "B09", "I", "category", "", "01", "", ""],
    ]
    with pytest.raises(IcdeskError, match="Our choice: holds codes"):
        read(tabbed(rows), TEN, ELEVEN)
    waived = ColumnChoices(ignored=("our choice",))
    assert spelled(read(tabbed(rows), TEN, ELEVEN, columns=waived)) == {"A00.0": "1A00&XN8P1"}
    assert spelled(read(tabbed(rows), TEN, ELEVEN, target_column="our choice")) == {"A00.0": "1B70"}


def test_the_same_map_twice_in_an_archive_is_one(read, tmp_path):
    read(WHO, TEN, ELEVEN)
    path = tmp_path / "mapping.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("one.txt", tabbed(WHO))
        archive.write(tmp_path / "map.dat", "one.xlsx")
    assert len(read_map(path, TEN, ELEVEN).entries) == 3
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("other.txt", tabbed(WHO[:4]))
    with pytest.raises(IcdeskError, match=r"one\.txt, mapping\.zip/other\.txt\)\. Unpack it"):
        read_map(path, TEN, ELEVEN)


@pytest.mark.parametrize("separator", [",", ";", "\t", '","'])
def test_a_gem_with_other_separators(read, separator):
    lines = (separator.join(line.split()) for line in GEM.splitlines())
    assert read("\n".join(lines)).entries == read(GEM).entries


def test_headers_that_name_the_systems(read):
    assert spelled(read("Source,ICD9_CD,ICD-10 Dx\nCMS,042,B20\n")) == {"042": "B20"}
    assert spelled(read("ICD-10-CM,ICD-10\nB20,B09\n", TEN, NEW)) == {"B09": "B20"}


def test_what_r_and_pandas_write_for_nothing(read):
    table = "source,target,status,scenario,choice_list,approximate,decided_at\n"
    rows = "042,B20,accepted,NA,NaN,f,NULL\n001.0,A00.0,NA,0.0,0.0,NA,NA\n"
    assert read(table + rows).entries == {"042": Entry((Target("B20", approximate=False),))}


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("Source;Target", {}),
        ("ICD-9 code;ICD-10-CM", {}),
        ("alt;neu", {"source_column": "alt", "target_column": "neu"}),
    ],
)
def test_a_plain_table(read, header, columns):
    reading = read(f"{header}\n52107;k0261\n521.07;K02.62\n042;No map\n540.9;\n", **columns)
    assert spelled(reading) == {"521.07": "K02.61 or K02.62", "042": "no map"}
    assert reading.left_out == {"the target is blank": 1}


def test_a_merged_source_cell_is_named(read):
    (fault,) = read("source,target\n521.07,K02.61\n,K02.62\n").unknown
    assert "the source is blank" in fault.cause


def test_unknown_and_contradictory_rows_are_listed_and_never_become_no_maps(read):
    reading = read("from,to\n001.0,A00.0\n521.06,K99.9\n777.7,B20\n042,B20\n042,NoDx\n")
    assert spelled(reading) == {"001.0": "A00.0"}
    assert [fault.place for fault in reading.unknown] == ["map.dat, line 3", "map.dat, line 4"]
    assert "line 6: 042 has both" in str(reading.contradictions[0])


@pytest.mark.parametrize(
    ("content", "source", "target", "message"),
    [
        (GEM, NEW, OLD, "wrong direction: it maps ICD-9-CM to ICD-10-CM"),
        (tabbed(WHO), ELEVEN, TEN, "wrong direction"),
        ("source,target\nB20,042\n", OLD, NEW, "wrong direction"),
        (GEM, OLD, TEN, "another system"),
        (tabbed(WHO), NEW, ELEVEN, "another system"),
        ("source,target\n042,1A00\n", OLD, NEW, "most of its target codes"),
        (GEM + "5409 K35", OLD, NEW, "line 7 is not a source, a target and five flags"),
        (GEM + "5409 K3580 10100", OLD, NEW, "line 7: the combination flag"),
        ("source,target\n521.07,K02.61\n42,B20\n", OLD, NEW, "line 3: 42 may have been 042"),
        ([["source", "target"], [1, "A00.0"]], OLD, NEW, "line 2: a spreadsheet turned"),
        ("source,target\nA00,1.00E+50\n", TEN, ELEVEN, "line 2: a spreadsheet turned"),
        ("source_code,rank,target_code\n042,1,B20\n", OLD, NEW, "lists candidates"),
        ("source_code,target_code,status\n042,B20,done\n", OLD, NEW, "line 2: status is 'done'"),
        ("source,target,target 2\n042,B20,A00.0\n", OLD, NEW, "line 2 has a second column"),
        ("source;target\n521,07;K02.61\n", OLD, NEW, "line 2: .* made the number 521,07"),
        ("FY2018\n" + GEM, OLD, NEW, "line 1 is not a source, a target and five flags"),
        ("source,target,decided_at\n042,B20,0025-01-01\n", OLD, NEW, "not a whole date"),
        ("a,b\n042,B20\n", OLD, NEW, "no source column"),
        ("", OLD, NEW, "is empty"),
    ],
)
def test_a_bad_file_is_named_for_what_it_is(read, content, source, target, message):
    with pytest.raises(IcdeskError, match=message):
        read(content, source, target)


def test_a_lost_zero_is_noticed_even_where_the_rest_is_a_code(read):
    source = code_set(System.ICD9CM, "250.10 521.07", Code("250.1", "A parent", billable=False))
    with pytest.raises(IcdeskError, match=r"250\.1 may have been 250\.10"):
        read("source,target\n250.1,B20\n521.07,K02.61\n", source)
    assert "250.1" in read("source,target\n250.1.,B20\n521.07,K02.61\n", source).entries
    titled = "source_code,source_title,target_code,status\n250.1,A parent,B20,\n521.07,,K02.61,\n"
    assert "250.1" in read(titled, source).entries
    with pytest.raises(IcdeskError, match="dropped zeros"):
        read(titled.replace("A parent", "A title"), source)


def test_extensions_in_another_order_are_the_same_target(read):
    rows = "source,target\nA00.0,1A00&XN8P1&XK9J\nA00.0,1A00&XK9J&XN8P1\n"
    reading = read(rows, TEN, code_set(System.ICD11, "1A00"))
    assert (str(reading.entries["A00.0"]), reading.contradictions) == ("1A00&XN8P1&XK9J", ())
