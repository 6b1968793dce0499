"""One set's evidence described: its amount, length, position, wording and variety."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median

from icdesk.db.charts.annotations import Evidence, Note
from icdesk.engine.charts.evaluate.meaning import language_named
from icdesk.engine.charts.evaluate.report import Case, Cell, ReportRow, ReportTable, ratio
from icdesk.engine.text.normalise import WORD, folded

_TENTHS = [f"{tenth / 10:.1f}-{(tenth + 1) / 10:.1f}" for tenth in range(10)]
_CATEGORIES_SHOWN = 2


@dataclass(frozen=True, slots=True)
class CaseEvidence:
    case: Case
    evidence: Evidence

    @property
    def quote(self) -> str:
        return self.evidence.quote(self.case.note.text or "")

    @property
    def tenth(self) -> int:
        return min(10 * self.evidence.extent[0] // len(self.case.note.text or " "), 9)


def pieces_of(cases: Iterable[Case], side: int = 0) -> list[CaseEvidence]:
    return [
        CaseEvidence(case, evidence) for case in cases for evidence in case.sides[side].evidence
    ]


def category(note: Note) -> str:
    return note.category or "(none)"


def category_table(notes: Iterable[Note], pieces: Sequence[CaseEvidence]) -> ReportTable:
    """The paper's Figure 2."""
    groups = _grouped(pieces, lambda piece: category(piece.case.note))
    counts = Counter(map(category, notes))
    rows = []
    for name in sorted(counts, key=lambda name: (-len(groups[name]), name)):
        group = groups[name]
        lengths = [sum(end - begin for begin, end in piece.evidence.spans) for piece in group]
        words = [len(WORD.findall(piece.quote)) for piece in group if piece.case.note.text]
        means = (ratio(sum(values), len(values)) for values in (lengths, words))
        values = (counts[name], len(group), len(group) / counts[name], *means)
        rows.append(ReportRow(name, _cells(group, values)))
    columns = ("notes", "spans", "spans a note", "characters", "words")
    remark = "Characters and words are the mean length of a span."
    return ReportTable("categories", "Evidence by note category", columns, rows, "spans", remark)


def by_commonest_category(pieces: Sequence[CaseEvidence]) -> dict[str, Sequence[CaseEvidence]]:
    groups = _grouped(pieces, lambda piece: category(piece.case.note))
    names = sorted(groups, key=lambda name: -len(groups[name]))[:_CATEGORIES_SHOWN]
    return {"all notes": pieces} | {name: groups[name] for name in names if len(groups) > 1}


def position_table(
    key: str, title: str, columns: Mapping[str, Sequence[CaseEvidence]]
) -> ReportTable:
    """The paper's RQ1, for pieces whose notes have text."""
    rows = []
    for tenth, label in enumerate(_TENTHS):
        cells = []
        for pieces in columns.values():
            here = [piece for piece in pieces if piece.tenth == tenth]
            cells += _cells(here, [ratio(len(here), len(pieces))])
        rows.append(ReportRow(label, cells))
    remark = "The share of spans that begin in each tenth of their note."
    return ReportTable(key, title, list(columns), rows, next(iter(columns)), remark)


def title_tables(pieces: Sequence[CaseEvidence], titles: Mapping[str, str]) -> list[ReportTable]:
    """The paper's RQ2: the spread of the codes' medians, then each code. Empty without titles."""
    medians = {}
    groups = _by_code(pieces)
    for label, group in groups.items():
        shares = [_title_share(piece, titles.get(label, "")) for piece in group]
        if known := [share for share in shares if share is not None]:
            medians[label] = median(known)
    if not medians:
        return []
    spread = []
    for tenth, name in enumerate(_TENTHS):
        labels = [label for label, value in medians.items() if min(int(10 * value), 9) == tenth]
        in_tenth = [piece for label in labels for piece in groups[label]]
        spread.append(ReportRow(name, _cells(in_tenth, [len(labels)])))
    each = [
        ReportRow(label, _cells(groups[label], [len(groups[label]), value]), titles[label])
        for label, value in medians.items()
    ]
    remark = (
        "The share of the title's lemmas, without stop words, that a span has; for each code the "
        f"median. Mean over codes: {fmean(medians.values()):.3f}. Titles are not translated."
    )
    return [
        ReportTable(
            "title_overlap", "Codes by overlap with the title", ["codes"], spread, "codes", remark
        ),
        ReportTable("code_overlap", "Overlap for each code", ("spans", "median"), each, "median"),
    ]


def diversity_table(pieces: Sequence[CaseEvidence], titles: Mapping[str, str]) -> ReportTable:
    """The paper's Table 1."""
    rows = []
    for label, group in _by_code(pieces).items():
        unique = len({" ".join(folded(piece.quote).split()) for piece in group})
        cells = _cells(group, [len(group), unique, unique / len(group)])
        rows.append(ReportRow(label, cells, titles.get(label, "")))
    remark = "Wordings that differ only in case, accents or spacing count once."
    columns = ("spans", "unique", "share")
    return ReportTable("diversity", "Diversity for each code", columns, rows, "share", remark)


def _title_share(piece: CaseEvidence, title: str) -> float | None:
    lemmas = language_named(piece.case.note.language).concepts
    wanted = set(lemmas(title))
    return ratio(len(wanted.intersection(lemmas(piece.quote))), len(wanted))


def _by_code(pieces: Sequence[CaseEvidence]) -> dict[str, list[CaseEvidence]]:
    """The commonest first."""
    groups = _grouped(pieces, lambda piece: piece.case.label)
    return dict(sorted(groups.items(), key=lambda item: (-len(item[1]), item[0])))


def _grouped(
    pieces: Iterable[CaseEvidence], name: Callable[[CaseEvidence], str]
) -> dict[str, list[CaseEvidence]]:
    groups = defaultdict(list)
    for piece in pieces:
        groups[name(piece)].append(piece)
    return groups


def _cells(pieces: Iterable[CaseEvidence], values: Iterable[float | None]) -> list[Cell]:
    cases = list({id(piece.case): piece.case for piece in pieces}.values())
    return [Cell(value, cases) for value in values]
