"""Carrying a map to new releases of its source or its target, as a new map."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from icdesk.db import log, teams
from icdesk.db.codesets.codes import Code, CodeSet, Kind, System
from icdesk.db.crosswalks import lineage, maps
from icdesk.db.crosswalks.rows import Map, Role, Row, RowState, compact_json
from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store
from icdesk.engine.codesets import catalog, releases
from icdesk.engine.codesets.formats.icd10cm_conversion import read_conversions
from icdesk.engine.codesets.releases import CodeChangeKind, ReleaseDiff
from icdesk.engine.codesets.systems import profile
from icdesk.engine.crosswalks import map_names
from icdesk.engine.crosswalks.propose.run import MapRun
from icdesk.engine.crosswalks.versions import upgrade_rules

KIND = "upgrade"
# A map that has more than this share of a chapter's codes is given the chapter's new codes.
_MIN_SHARE_COVERED = 0.5


@dataclass(frozen=True, slots=True)
class MapUpgrade:
    name: str
    """Of the new map."""
    source: str | None = None
    target: str | None = None
    """None keeps the old map's."""
    conversion_table: Path | None = None
    encoding: str | None = None


@dataclass(frozen=True, slots=True)
class Upgraded:
    name: str
    carried: int
    """Decisions that no change touches."""
    undecided: int
    """Untouched rows that nobody had decided."""
    flagged: Mapping[str, Sequence[str]]
    """The touched rows, with their reasons."""
    added: Sequence[str]
    retired: Sequence[str]
    """Sources that are gone or have become headings. Their rows stay in the old map."""
    stale_proposals: int = 0
    """Proposals that a change touches. They are not carried over."""

    def __str__(self) -> str:
        counts = {
            "Touched rows flagged": len(self.flagged),
            "New source codes flagged": len(self.added),
            "Undecided as before": self.undecided,
            "Retired source codes left behind": len(self.retired),
            "Proposals dropped until the next run": self.stale_proposals,
        }
        rest = "".join(f" {what}: {count:,}." for what, count in counts.items() if count)
        return f"Made {self.name}. Decisions carried over: {self.carried:,}.{rest}"


def upgrade(store: Store, old: Map, request: MapUpgrade, user: str) -> Upgraded:
    _check(store, old, request.name)
    source = catalog.code_set(store, request.source or old.source.name)
    target = catalog.code_set(store, request.target or old.target.name)
    sources, targets = _compare(store, old, source, target, request)
    with store.snapshot():
        position, rows = log.position(store), list(maps.each_row(store, old))
    plan = _Plan(rows, sources, targets, source.system)
    table = request.conversion_table
    detail = compact_json({"from": old.name, "conversion_table": table and table.name})
    with store.writing():
        _check(store, old, request.name)
        # What was decided while the plan was made is carried over too.
        if maps.tally(store, old).total == len(rows):
            plan.update(maps.rows_of(store, old, log.changed_since(store, old.scope, position)))
        else:
            plan = _Plan(list(maps.each_row(store, old)), sources, targets, source.system)
        new = maps.add(store, request.name, source, target, Role.WORKING)
        lineage.add_origin(store, new, old, user, KIND)
        # Not in the person's own name, or one undo too many would empty the map.
        log.record(store, new.scope, f"{user} ({KIND})", KIND, plan.changes.values(), detail=detail)
        if run := _carry_run(store, old, new, user):
            maps.save_stored_proposals(store, new, run, plan.proposals)
        maps.add_rows(store, new, plan.states)
        _copy_team(store, old, new, user)
    return plan.outcome(request.name)


def _copy_team(store: Store, old: Map, new: Map, user: str) -> None:
    """A frozen version has no team of its own, so that of its working map is used."""
    working = lineage.working_map(store, old)
    teams.set_double_share(store, new.scope, teams.double_share(store, working.scope), by=user)
    for reviewer, chapters in teams.assignments(store, working).items():
        for chapter in chapters:
            teams.assign(store, new, reviewer, chapter, by=user)


def _carry_run(store: Store, old: Map, new: Map, user: str) -> maps.Run | None:
    """The old settings, with no fingerprint, so that resuming proposes every row afresh."""
    last = maps.last_run(store, lineage.working_map(store, old))
    if last is None:
        return None
    names = {"name": new.name, "source": new.source.name, "target": new.target.name}
    settings = MapRun(**json.loads(last.settings) | names).dumps()
    return maps.add_run(store, new, settings, "", user)


def _check(store: Store, old: Map, name: str) -> None:
    if old.role is Role.REFERENCE:
        raise IcdeskError(f"{old.name!r} is a reference. Import it with --as decisions first.")
    map_names.check_new_name(name)
    if maps.find(store, name):
        raise IcdeskError(f"An upgrade makes a new map, and {name!r} exists. Name another.")


def _compare(
    store: Store, old: Map, source: CodeSet, target: CodeSet, request: MapUpgrade
) -> tuple[ReleaseDiff, ReleaseDiff]:
    table = request.conversion_table
    pairs = ((old.source, source), (old.target, target))
    if all(before == after for before, after in pairs):
        raise IcdeskError(
            f"{old.name!r} already maps {source.name} to {target.name}. "
            "Name a new release with --source or --target."
        )
    fits = [
        before != after and profile(before.system).has_conversion_table for before, after in pairs
    ]
    if table and not any(fits):
        raise IcdeskError("A conversion table is for a new release of ICD-10-CM. Drop it.")
    conversions = read_conversions(table, request.encoding) if table else None
    sources, targets = (
        releases.compare(store, *pair, conversions if fit else None)
        for pair, fit in zip(pairs, fits, strict=True)
    )
    return sources, targets


class _Plan:
    """The rows of the new map, ready to be stored."""

    def __init__(
        self, rows: Sequence[Row], sources: ReleaseDiff, targets: ReleaseDiff, system: System
    ) -> None:
        self.states: dict[str, RowState] = {}
        self.changes: dict[str, log.Change] = {}
        self._sources, self._targets = sources, targets
        self._flagged: dict[str, list[str]] = {}
        has_headings = not profile(system).billable_only or any(
            not row.source.billable for row in rows
        )
        ending = (
            (CodeChangeKind.RETIRED,)
            if has_headings
            else (CodeChangeKind.RETIRED, CodeChangeKind.SPLIT)
        )
        ended = {code for code, change in sources.changes.items() if change.change in ending}
        self._rows = {row.source.value: row for row in rows}
        self._retired = [code for code in self._rows if code in ended]
        self._kept = self._rows.keys() - ended
        self._predecessors = {
            code: predecessors
            for code, predecessors in _new_sources(rows, sources, has_headings).items()
            if code not in self._kept
        }
        self.update(rows)
        proposed = [row for row in rows if row.proposal and row.source.value in self._kept]
        self.proposals = maps.stored_proposals(
            {
                row.source.value: proposal
                for row in proposed
                if (proposal := upgrade_rules.surviving_proposal(row, sources, targets))
            }
        )
        self._stale_proposals = len(proposed) - len(self.proposals)

    def update(self, rows: Iterable[Row]) -> None:
        """Take in the present state of these rows of the old map."""
        for row in rows:
            self._rows[row.source.value] = row
            if row.source.value in self._kept:
                self._carry(row)
        for code, predecessors in self._predecessors.items():
            earlier = [self._rows[predecessor] for predecessor in predecessors]
            self._set(code, upgrade_rules.new_source_state(earlier, self._targets))

    def outcome(self, name: str) -> Upgraded:
        carried = sum(state.status.is_decided for state in self.states.values())
        undecided = len(self._kept) - carried - len(self._flagged)
        added = sorted(self._predecessors)
        return Upgraded(
            name, carried, undecided, self._flagged, added, self._retired, self._stale_proposals
        )

    def _carry(self, row: Row) -> None:
        code = row.source.value
        if why := upgrade_rules.review_reasons(row, self._sources, self._targets):
            self._flagged[code] = why
            self._set(code, upgrade_rules.flagged_for_review(row.state, why, self._targets))
        else:
            self._flagged.pop(code, None)
            self._set(code, row.state)

    def _set(self, code: str, state: RowState) -> None:
        self.states[code] = state
        if state == RowState():
            self.changes.pop(code, None)
        else:
            self.changes[code] = log.Change(code, None, state.dumps())


def _new_sources(
    rows: Sequence[Row], sources: ReleaseDiff, has_headings: bool
) -> dict[str, list[str]]:
    """The successors of the map's sources, and the new codes of chapters that it covers."""
    predecessors = defaultdict(list)
    for row in rows:
        if change := sources.changes.get(row.source.value):
            for successor in change.successors:
                predecessors[successor].append(row.source.value)
    held = Counter(row.source.chapter for row in rows if row.source.billable)
    sizes = Counter(
        c.chapter for c in sources.before.values() if _is_mappable(c, has_headings=False)
    )
    for value, change in sources.changes.items():
        code = sources.after.get(value)
        if (
            code
            and change.change in (CodeChangeKind.ADDED, CodeChangeKind.MERGED)
            and _is_mappable(code, has_headings)
        ):
            # A short list of codes does not grow. A new chapter joins a map of the whole system.
            size = sizes[code.chapter]
            covered = held[code.chapter] / size if size else held.total() / (sizes.total() or 1)
            if covered > _MIN_SHARE_COVERED:
                predecessors.setdefault(value, [])
    return predecessors


def _is_mappable(code: Code, has_headings: bool) -> bool:
    return code.kind is Kind.CODE and (code.billable or has_headings)
