"""Importing codes with evidence into an annotation set, all or none."""

import getpass
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from icdesk.db.charts import annotation_sets, inventory, notes
from icdesk.db.charts.annotations import Corpus
from icdesk.db.codesets import code_sets as codesets
from icdesk.db.codesets.codes import CodeSet
from icdesk.db.errors import IcdeskError
from icdesk.db.limits import check_name
from icdesk.db.store import Store
from icdesk.engine.charts.formats.evidence_checks import CheckedNote, EvidenceChecker
from icdesk.engine.charts.formats.evidence_csv import EvidenceColumns
from icdesk.engine.charts.formats.evidence_merge import Merge, SignedCode
from icdesk.engine.charts.formats.imported_codes import NoteClaims
from icdesk.engine.charts.formats.reading import EvidenceReader, evidence_files
from icdesk.engine.charts.formats.titles import Titles
from icdesk.engine.charts.notes.accounts import Accounts
from icdesk.engine.charts.notes.importing import check_labels, existing_corpus
from icdesk.engine.charts.notes.reading import printable_name
from icdesk.engine.codesets import catalog
from icdesk.engine.codesets.notation import canonical
from icdesk.engine.crosswalks.formats.system_check import CodeLookup, has_kept_zeros, refuse_damaged
from icdesk.engine.files.columns import Account


@dataclass(slots=True)
class EvidenceReport:
    files: int = 0
    notes: int = 0
    codes: int = 0
    evidence: int = 0
    without_text: int = 0
    """Notes whose spans are checked when their text arrives."""
    replaced: int = 0
    """Notes on which the set had other codes or evidence before."""
    kept: int = 0
    """Signed codes that the file lacks or has otherwise, and that stay as they were."""
    inexact: list[str] = field(default_factory=list)
    """The places of quotes that are a character off."""
    unknown: dict[str, list[str]] = field(default_factory=dict)
    """By system, the distinct codes that its code set lacks. They are imported."""
    unchecked: dict[str, int] = field(default_factory=dict)
    """By system without a code set, the number of codes imported."""
    kept_codes: list[SignedCode] = field(default_factory=list)
    overwritten: list[SignedCode] = field(default_factory=list)
    under_review: list[str] = field(default_factory=list)
    """The notes left out because their chart is under double review."""
    cut_words: list[str] = field(default_factory=list)
    """The places of evidence without a quote that begins or ends inside a word."""
    inactive: int = 0
    """Rows left out because their `active` column says no."""
    without_code: int = 0
    """brat entities left out because they have no code."""
    columns: tuple[Account, ...] = ()


def import_evidence(
    store: Store,
    corpus: str,
    path: Path,
    set_name: str,
    codes: Sequence[str],
    *,
    encoding: str | None = None,
    columns: EvidenceColumns | None = None,
    ignore_columns: Sequence[str] = (),
    user: str | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
) -> EvidenceReport:
    """`codes` names a code set for each system whose codes are to be checked and titled.

    The files are read and checked first. Other writers wait only while the result is stored.
    """
    if not set_name.strip():
        raise IcdeskError("An annotation set needs a name. Give one, such as --set gold.")
    target = existing_corpus(store, corpus)
    if not (target and annotation_sets.find(store, target, set_name)):
        check_name(set_name, "--set")
    members = evidence_files(path)
    code_sets = _code_sets(store, codes)
    accounts = Accounts(ignore_columns)
    reader = EvidenceReader(
        [code_set.system.value for code_set in code_sets],
        target is not None and inventory.has_text(store, target),
        encoding,
        columns or EvidenceColumns(),
        _code_test(store, code_sets),
        accounts,
    )
    parts: list[NoteClaims] = []
    for member in members:
        parts += _vetted(store, member.name, reader.read(member), code_sets)
    _refuse_empty(path, parts, accounts)
    checker = EvidenceChecker(store, corpus, target)
    checked = checker.checked(parts)
    report = EvidenceReport(
        files=len(members),
        inexact=checker.inexact,
        cut_words=checker.cut_words,
        inactive=accounts.inactive,
        without_code=accounts.passed_over,
        columns=accounts.listed(),
    )
    with store.snapshot() if dry_run else store.writing():
        target = notes.find_corpus(store, corpus) if dry_run else notes.ensure_corpus(store, corpus)
        annotation_set = annotation_sets.find(store, target, set_name) if target else None
        writable = None if dry_run else target
        note_ids = [
            _store_note(store, writable, one) if writable else one.note.id for one in checked
        ]
        merge = Merge(store, annotation_set, overwrite=overwrite)
        for note_id, one in zip(note_ids, checked, strict=True):
            merge.plan(note_id, one.note.name, one.codes, one.systems)
        if writable:
            annotation_set = annotation_sets.ensure(store, writable, set_name, code_sets)
            merge.write(annotation_set, user or getpass.getuser(), printable_name(path))
    report.replaced, report.under_review = merge.replaced_notes, merge.under_review
    report.kept, report.kept_codes = len(merge.kept), merge.kept
    report.overwritten = merge.overwritten
    _report_codes(Titles(store, annotation_set, code_sets), checked, report)
    return report


def _code_sets(store: Store, names: Sequence[str]) -> list[CodeSet]:
    by_system: dict[str, CodeSet] = {}
    for name in names:
        found = catalog.code_set(store, name)
        if (other := by_system.setdefault(found.system, found)) != found:
            raise IcdeskError(
                f"{other.name} and {name} are of the same system. Give one --codes for each system."
            )
    return list(by_system.values())


def _code_test(store: Store, code_sets: Sequence[CodeSet]) -> Callable[[str], bool]:
    @cache
    def is_listed(word: str) -> bool:
        return any(codesets.get(store, one, canonical(one.system, word)) for one in code_sets)

    return lambda word: word.isprintable() and is_listed(word)


def _vetted(
    store: Store, name: str, parts: list[NoteClaims], code_sets: Sequence[CodeSet]
) -> list[NoteClaims]:
    for code_set in code_sets:
        _refuse_dropped_zeros(store, name, parts, code_set)
    for part in parts:
        check_labels(part.place, part.name, part.chart, part.category)
    return parts


def _refuse_empty(path: Path, parts: Sequence[NoteClaims], accounts: Accounts) -> None:
    if not parts:
        raise IcdeskError(f"{path} names no note. Check that it is the right file.")
    if accounts.passed_over and not any(part.claims for part in parts):
        raise IcdeskError(
            f"No brat entity in {path} has a code. Give each its code as a normalisation, such as "
            "`N1 Reference T1 ICD10:R05`, as its note, or as its type."
        )


def _refuse_dropped_zeros(
    store: Store, name: str, parts: Sequence[NoteClaims], code_set: CodeSet
) -> None:
    numbers = [
        (claim.place, claim.written)
        for part in parts
        for claim in part.claims
        if claim.written and claim.annotation.system == code_set.system
        if claim.written[0][0].isdigit()
    ]
    if numbers and not has_kept_zeros(code for _, (code, _) in numbers):
        column = [(place, code) for place, (code, _) in numbers]
        titled = {written for _, written in numbers}
        refuse_damaged(name, CodeLookup(codesets.load(store, code_set)).damaged(column, titled))


def _store_note(store: Store, corpus: Corpus, checked: CheckedNote) -> int:
    """Create the note, or give it the chart and category that it lacks. Returns its id."""
    in_file = checked.note
    known = notes.find_labels(store, corpus, in_file.name)
    is_as_checked = (
        (known.id, known.text is not None) == (in_file.id, checked.has_text)
        if known
        else not in_file.id
    )
    if not is_as_checked:
        raise IcdeskError(
            f"Somebody has just added or erased the note {in_file.name!r}, so nothing was "
            "imported. Run the import again."
        )
    if known is None:
        return notes.add(store, corpus, replace(in_file, chart=in_file.chart or in_file.name))
    chart = in_file.chart if in_file.chart and known.chart == known.name else known.chart
    filled = replace(known, chart=chart, category=known.category or in_file.category)
    if filled != known:
        notes.update(store, filled)
    return known.id


def _report_codes(titles: Titles, checked: Sequence[CheckedNote], report: EvidenceReport) -> None:
    imported = [code.annotation for one in checked for code in one.codes]
    report.notes = len(checked)
    report.without_text = sum(not one.has_text for one in checked)
    report.codes = len(imported)
    report.evidence = sum(len(annotation.evidence) for annotation in imported)
    report.unchecked = dict(Counter(a.system for a in imported if not titles.has_system(a.system)))
    for (system, code), annotation in sorted({a.key: a for a in imported}.items()):
        if titles.has_system(system) and titles.of(annotation) is None:
            report.unknown.setdefault(system, []).append(code)
