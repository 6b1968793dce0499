"""`icdesk codes`."""

from pathlib import Path
from typing import Annotated

import typer

from icdesk.db.codesets.codes import System
from icdesk.tui.cli.shell import (
    Encoding,
    Json,
    Output,
    Session,
    command,
    emit,
    emit_json,
    emit_table,
    group,
    say,
)
from icdesk.tui.cli.table_options import IgnoreColumn

app = group("Import, look up and export code sets.")

Name = Annotated[str, typer.Argument(help="The code set's name.")]
Column = Annotated[str | None, typer.Option(help="Its header in your own table.")]


@command(app, "import", "codes import cm2018 cms_2018_dx.zip tabular_xml.zip --system icd10cm")
def import_(
    session: Session,
    name: Name,
    files: Annotated[list[Path], typer.Argument(help="As downloaded, zipped or not.")],
    system: Annotated[System, typer.Option(case_sensitive=False, help="The classification.")],
    code_column: Column = None,
    title_column: Column = None,
    parent_column: Column = None,
    count_column: Column = None,
    ignore_column: IgnoreColumn = None,
    release: Annotated[str | None, typer.Option(help="Overrules the files' own.")] = None,
    encoding: Encoding = None,
) -> None:
    """Merge a publisher's files, or your own table, into one code set."""
    from dataclasses import replace

    from icdesk.engine.codesets import catalog
    from icdesk.engine.codesets.formats.user_table import CodeColumns
    from icdesk.engine.codesets.reading import read_code_set

    ignored = tuple(ignore_column or ())
    columns = CodeColumns(code_column, title_column, parent_column, count_column, ignored)
    reading = read_code_set(files, system, columns, encoding)
    content = replace(reading.classification, release=release or reading.classification.release)
    with session.store(create=True) as store:
        added = catalog.add(store, name, content)
    for member in reading.members:
        say(f"Read {member}")
    for line in reading.summary:
        say(line)
    for warning in reading.warnings:
        say(f"Warning: {warning}")
    about = f"{added.system.label} {added.release}".strip()
    say(f"Imported {name} ({about}): {added.size:,} codes, {added.billable:,} billable.")


@command(app, "list", "codes list")
def list_(session: Session, json: Json = False) -> None:
    """List the code sets."""
    from icdesk.db.codesets import code_sets
    from icdesk.engine.codesets.builtin import BUILTIN

    stored = []
    if session.database.exists():
        with session.store() as store:
            stored = code_sets.all_sets(store)
    header = ("name", "system", "release", "codes", "billable")
    rows: list[tuple[object, ...]] = [
        (s.name, s.system, s.release, s.size, s.billable) for s in stored
    ]
    rows += [
        (name, system, "built in, loads on first use", None, None)
        for name, system in BUILTIN.items()
        if all(s.name != name for s in stored)
    ]
    if json:
        emit_json([dict(zip(header, row, strict=True)) for row in rows])
    else:
        emit_table(header, rows)


@command(app, "show", "codes show icd9cm 521.07")
def show(
    session: Session,
    name: Name,
    code: Annotated[str, typer.Argument(help="Dotted or not, in either case.")],
    json: Json = False,
) -> None:
    """Show a code with its ancestors, children, terms and notes."""
    from dataclasses import asdict

    from icdesk.db.codesets import code_sets
    from icdesk.engine.codesets import catalog
    from icdesk.engine.codesets.context import context

    with session.store(create=True) as store:
        code_set = catalog.code_set(store, name)
        about = context(store, code_set, catalog.lookup(store, code_set, code))
        children = code_sets.children(store, code_set, about.code.value)
    if json:
        emit_json(asdict(about) | {"children": children})
        return
    found = about.code
    emit(f"{found.value}  {found.title}")
    facts = [
        ("release", f"{code_set.system.label} {code_set.release}"),
        ("billable", "yes" if found.billable else "no"),
        *([("usage", f"{found.usage:,}")] if found.usage is not None else []),
        *(("under", f"{c.value}  {c.title}") for c in about.ancestors),
        *(("child", f"{c.value}  {c.title}") for c in children),
        *(
            (t.kind, t.text + ("" if t.code == found.value else f"  (at {t.code})"))
            for t in about.terms
        ),
    ]
    for label, text in facts:
        emit(f"  {label:<10} {text}")


@command(app, "search", "codes search icd10cm crohn small intestine")
def search(
    session: Session,
    name: Name,
    words: Annotated[list[str], typer.Argument(help="Words, or the start of a code.")],
    limit: Annotated[int, typer.Option(min=1, help="The most codes to show.")] = 25,
    json: Json = False,
) -> None:
    """Find codes by their titles, inclusion terms and index terms."""
    from icdesk.engine.codesets import catalog

    with session.store(create=True) as store:
        found = catalog.search(store, catalog.code_set(store, name), " ".join(words), limit)
    if json:
        emit_json(found)
    elif found:
        emit_table(("code", "billable", "title"), ((c.value, c.billable, c.title) for c in found))
    else:
        say("No code has all of these words. Try fewer.")


@command(app, "export", "codes export icd9cm -o icd9cm.csv")
def export(session: Session, name: Name, output: Output) -> None:
    """Write a code set as CSV."""
    from icdesk.engine.codesets import catalog

    with session.store(create=True) as store:
        code_set = catalog.code_set(store, name)
        catalog.export(store, code_set, output)
    say(f"Exported {code_set.size:,} codes.")
