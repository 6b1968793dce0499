"""Past each limit, at its real value, the command refuses within a cap on memory and work."""

import gzip
import io
import os
import resource
import subprocess
import sys
import tarfile
import zipfile
import zlib

import pytest

from icdesk.db.codesets.codes import System
from icdesk.db.errors import IcdeskError
from icdesk.engine.codesets.reading import read_code_set
from icdesk.engine.files.members import read_members
from tests.engine.codesets.test_editions import choice, claml, class_
from tests.engine.codesets.test_formats import TITLES, rtf
from tests.engine.files.test_tables import unzipped_parts, workbook, zipped

MB = 2**20
MEMORY_CAP = 1024 * MB
# Far above what a refusal takes. It only ends a run that would not end.
CPU_CAP = 60

TABLE = "code,title\na,Top\n"
SHEET = "xl/worksheets/sheet2.xml"
LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
LAUGHS = f'<!DOCTYPE x [<!ENTITY e0 "ha">{LAUGHS}]>'


def gzip_of(piece, megabytes):
    return gzip.compress(piece * (MB // len(piece))) * megabytes


def forged_zip(name, megabytes, declared, others=()):
    """A member of that many zeros, whatever size the directory declares."""
    packer = zlib.compressobj(wbits=-15)
    block = packer.compress(bytes(MB)) + packer.flush(zlib.Z_FULL_FLUSH)
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for other in others:
            archive.writestr(*other)
        archive.writestr(name, block * megabytes + packer.flush())
        info = archive.getinfo(name)
        info.compress_type, info.file_size = zipfile.ZIP_DEFLATED, declared
    return stream.getvalue()


def crowded_zip():
    data = zipped({"a": "1"})
    start, end = data.index(b"PK\x01\x02"), data.index(b"PK\x05\x06")
    directory = data[start:end] * 200_001
    tail = data[end : end + 12] + len(directory).to_bytes(4, "little") + data[end + 16 :]
    return data[:start] + directory + tail


def nested(depth):
    return zipped({"inner.csv": nested(depth - 1)}) if depth else TABLE


def book(rows, prologue="", dimension=""):
    space = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    header = "".join(f'<c t="str"><v>{name}</v></c>' for name in ("code", "title"))
    body = f"{dimension}<sheetData><row>{header}</row>{rows}</sheetData>"
    sheet = f'{prologue}<worksheet xmlns="{space}">{body}</worksheet>'
    return zipped(unzipped_parts(workbook([["x"]])) | {SHEET: sheet})


def text_row(title):
    return f'<row><c t="str"><v>a</v></c><c t="str"><v>{title}</v></c></row>'


def forged_book():
    parts = unzipped_parts(workbook([["x"]]))
    return forged_zip(SHEET, 1500, 100, [part for part in parts.items() if part[0] != SHEET])


def multiplying_modifiers():
    choices = (choice(f"m{m}", n, "x") for m in range(10) for n in range(10))
    uses = "".join(f'<ModifiedBy code="m{m}"/>' for m in range(10))
    return claml(*choices, class_("A00", "x", inner=uses))


def multiplying_sevenths():
    sevenths = "".join(f'<extension char="{n}">x</extension>' for n in range(5000))
    diags = "".join(f"<diag><name>T07.{n}</name><desc>x</desc></diag>" for n in range(5000))
    top = f"<diag><name>T07</name><sevenChrDef>{sevenths}</sevenChrDef>{diags}</diag>"
    return (
        f'<ICD10CM.tabular><chapter><section id="T07">{top}</section></chapter></ICD10CM.tabular>'
    )


def multiplying_index():
    terms = "<term><title>x</title><code>T07</code></term>" * 5000
    main = f"<mainTerm><title>{'x' * MB}</title>{terms}</mainTerm>"
    return f"<ICD10CM.index>{main}</ICD10CM.index>"


def codes(system):
    return "file", ["codes", "import", "x", "file", "--system", system]


def notes(name):
    return name, ["notes", "import", "x", name]


CASES = {
    "sparse file": (codes("other"), None, "256 MB a file"),
    "gzip bomb": (codes("other"), lambda: gzip_of(b"a", 4000), "too large"),
    "zip bomb": (codes("other"), lambda: forged_zip("a", 1500, 1500 * MB), "too large"),
    "lying zip": (codes("other"), lambda: forged_zip("a", 1500, 100), "damaged"),
    "many bombs": (
        codes("other"),
        lambda: zipped({f"{n}.gz": gzip_of(b"a", 60) for n in range(20)}),
        "512 MB unpacked",
    ),
    "many members": (codes("other"), crowded_zip, "over 200,000 files"),
    "nested archives": (codes("other"), lambda: nested(5), "over 4 deep"),
    "many lines": (
        codes("other"),
        lambda: gzip.compress(TABLE.encode()) + gzip_of(b"a,b\n", 40),
        "over 5,000,000 lines",
    ),
    "one long line": (codes("other"), lambda: gzip_of(b"a", 200), "50,000,000 characters"),
    "deep XML": (codes("icd10"), lambda: "<ClaML>" + "<a>" * MB, "100 levels deep"),
    "wide XML": (
        codes("icd10"),
        lambda: gzip.compress(b"<ClaML>") + gzip_of(b"<a/>", 100),
        "over 5,000,000 tags",
    ),
    "entities": (codes("icd10"), lambda: f"{LAUGHS}<ClaML>&e12;</ClaML>", "entities"),
    "modifiers": (codes("icd10"), multiplying_modifiers, "expands to over 500,000"),
    "sevenths": (codes("icd10cm"), multiplying_sevenths, "expands to over 500,000"),
    "index": (codes("icd10cm"), multiplying_index, "100,000,000 characters"),
    "many cells": (codes("other"), lambda: book(f"<row>{'<c/>' * 10 * MB}</row>"), "10,000,000"),
    "far cells": (codes("other"), lambda: book('<row><c r="XFD1"/></row>' * 9999), "10,000,000"),
    "far row": (codes("other"), lambda: book('<row r="4000000000"/>'), "1,048,576 rows"),
    "sheet entities": (codes("other"), lambda: book(text_row("&e12;"), LAUGHS), "not a readable"),
    "lying sheet": (codes("other"), forged_book, "not a readable"),
    "deep JSON": (notes("a.jsonl"), lambda: '{"text":' + "[" * MB, "not valid JSON"),
    "wide JSON": (
        notes("a.json.gz"),
        lambda: gzip.compress(b"[") + gzip_of(b"{},", 180),
        "3,000,000 objects",
    ),
    "long JSON list": (
        notes("a.json.gz"),
        lambda: gzip.compress("[".encode("utf-16")) + gzip_of("0,".encode("utf-16-le"), 100),
        "10,000,000 values",
    ),
    "endless row": (notes("a.csv.gz"), lambda: gzip_of(b"a", 4000), "50,000,000 characters"),
    "endless record": (notes("a.jsonl.gz"), lambda: gzip_of(b"a", 4000), "50,000,000 characters"),
    "long note": (notes("a.txt"), lambda: "a " * 2_500_001, "5,000,000"),
}


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_CAP, CPU_CAP))


def save(path, data):
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce RLIMIT_AS")
@pytest.mark.parametrize("case", CASES)
def test_past_a_limit_the_command_refuses_under_caps(tmp_path, case):
    (name, arguments), make, message = CASES[case]
    if make:
        save(tmp_path / name, make())
    else:
        os.truncate(save(tmp_path / name, TABLE), 256 * MB + 1)
    ran = subprocess.run(
        [sys.executable, "-c", "from icdesk.tui.cli.main import main; main()", *arguments],
        cwd=tmp_path,
        # The linear algebra library reserves address space for each core.
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=capped,
        capture_output=True,
        text=True,
    )
    assert (ran.returncode, len(ran.stderr.splitlines())) == (1, 1)
    assert message in ran.stderr


@pytest.fixture
def read(tmp_path):
    def read(system, *files):
        paths = [save(tmp_path / f"file{n}", data) for n, data in enumerate(files)]
        return read_code_set(paths, System(system)).classification

    return read


@pytest.mark.parametrize(
    "data",
    [nested(4), book(text_row("Top"), dimension='<dimension ref="A1:XFD1048576"/>')],
    ids=["four archives", "huge dimension"],
)
def test_up_to_a_limit_a_file_is_read(read, data):
    assert [(code.value, code.title) for code in read("other", data).codes] == [("a", "Top")]


def test_an_external_entity_or_dtd_is_never_read(read, tmp_path):
    secret = save(tmp_path / "secret.txt", "hidden words").as_uri()
    dtd = save(tmp_path / "own.dtd", '<!ENTITY e "hidden words">').as_uri()
    body = f"<ClaML>{class_('A00', '&e;')}</ClaML>"
    for doctype in (f'[<!ENTITY e SYSTEM "{secret}">]', f'SYSTEM "{dtd}"'):
        prologue = f"<!DOCTYPE x {doctype}>"
        for system, data in (
            ("icd10", prologue + body),
            ("other", book(text_row("&e;"), prologue)),
        ):
            with pytest.raises(IcdeskError, match=r"entit|not a readable") as refusal:
                read(system, data)
            assert "hidden" not in str(refusal.value)


def tar_of(*infos):
    return b"".join(info.tobuf(tarfile.GNU_FORMAT) + data for info, data in infos) + bytes(1024)


def tar_entry(name, data=b"", **fields):
    info = tarfile.TarInfo(name)
    for field, value in ({"size": len(data)} | fields).items():
        setattr(info, field, value)
    return info, data.ljust(512, b"\0") if data else b""


def test_the_paths_and_links_in_an_archive_touch_nothing(tmp_path, monkeypatch):
    secret = save(tmp_path / "secret.txt", "hidden words")
    (tmp_path / "in").mkdir()
    monkeypatch.chdir(tmp_path / "in")
    names = ["../out.txt", str(tmp_path / "absolute.txt")]
    link = zipfile.ZipInfo("link.txt")
    link.external_attr = 0o120777 << 16
    with zipfile.ZipFile(
        save(tmp_path / "in/a.zip", zipped(dict.fromkeys(names, "1"))), "a"
    ) as zip_:
        zip_.writestr(link, "../secret.txt")
    links = [
        tar_entry("link.txt", type=kind, linkname=str(secret))
        for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE)
    ]
    save(tmp_path / "in/b.tar", tar_of(*(tar_entry(name, b"2") for name in names), *links))
    before = set(tmp_path.rglob("*"))
    found = [member.data for member in read_members(tmp_path / "in")]
    assert found == [b"1", b"1", b"../secret.txt", b"2", b"2"]
    assert set(tmp_path.rglob("*")) == before


def bzip2_zip():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("a.csv", TABLE)
    return stream.getvalue()


BLOCKS = "".join(f"A{n % 100:02}-B{n // 100:02},x\n" for n in range(5001))
CHAIN = "".join(f"c{n + 1},x,c{n}\n" for n in range(102))


@pytest.mark.parametrize(
    ("system", "data", "message"),
    [
        ("other", bzip2_zip(), "packed in an unusual way"),
        ("other", tar_of(tar_entry("a", b"1"), tar_entry("b", size=-512)), "damaged"),
        ("other", f"code,title,parent\n{CHAIN}", "100 levels deep"),
        ("icd10", f"code,title\n{BLOCKS}", "5,000 blocks"),
        ("icd10", '<!DOCTYPE x [<!ATTLIST a b CDATA "c">]><ClaML/>', "attributes"),
        ("icd9cm", rtf((0, "Sore" + " 531" * 20_000 + " x")), "paragraph of over 10,000"),
        ("icd9cm", rtf(*((n, "Sore 531") for n in range(102))), "100 levels deep"),
        ("icd9cm", r"{\rtf1" + r"\b" * 200_000 + "\\", "cut short"),
    ],
    ids=range(8),
)
def test_what_would_run_away_is_refused(read, system, data, message):
    with pytest.raises(IcdeskError, match=message):
        read(system, data)


def test_a_cross_reference_with_endless_readings_is_given_up(read):
    twins = [(level, "a") for level in range(40) for _ in range(2)]
    index = rtf((0, "Sore 531.00"), *twins, (0, f"Pit - see {'a, ' * 40}b"))
    assert [term.text for term in read("icd9cm", TITLES, index).terms] == ["Sore"]
