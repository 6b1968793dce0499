"""A map as the rows of icdesk's own table."""

from collections.abc import Iterable, Iterator, Mapping

from icdesk.db.crosswalks.entries import Target
from icdesk.db.crosswalks.rows import Map, Row

MAP_COLUMNS = (
    "source_code", "source_title", "target_code", "target_title", "relation", "approximate",
    "scenario", "choice_list", "status", "confidence", "method", "decided_by", "decided_at",
    "comment", "source_system", "source_release", "target_system", "target_release",
)  # fmt: skip
CANDIDATE_COLUMNS = (
    "source_code", "source_title", "rank", "target_code", "target_title", "confidence",
)  # fmt: skip
_NO_TARGET_CELLS: list[object] = [""] * 6


def shared_columns(row: Row) -> dict[str, str | float | None]:
    """The columns that are the same for all of a source's targets."""
    state = row.state
    origin = row.proposal if row.proposal and state.entry is None else state
    return {
        "status": state.status,
        "confidence": origin.confidence,
        "method": origin.method,
        "decided_by": state.decided_by,
        "decided_at": state.decided_at,
        "comment": state.comment,
    }


def candidate_lines(
    rows: Iterable[Row], titles: Mapping[str, str], most: int
) -> Iterator[list[object]]:
    for row in rows:
        for rank, c in enumerate(row.candidates[:most], 1):
            yield [row.source.value, row.source.title, rank, c.code, titles[c.code], c.confidence]


def entry_lines(
    map_: Map, rows: Iterable[Row], titles: Mapping[str, str]
) -> Iterator[list[object]]:
    sets = (map_.source.system, map_.source.release, map_.target.system, map_.target.release)
    for row in rows:
        targets = [_target_cells(target, titles) for target in row.targets]
        for cells in targets or [_NO_TARGET_CELLS]:
            yield [row.source.value, row.source.title, *cells, *shared_columns(row).values(), *sets]


def _target_cells(target: Target, titles: Mapping[str, str]) -> list[object]:
    title = titles.get(target.code, "")
    return [
        str(target.stem),
        title,
        target.relation,
        target.approximate,
        target.scenario,
        target.choice_list,
    ]
