"""Evaluating one stored map against another."""

from icdesk.db.codesets import code_sets
from icdesk.db.codesets.codes import CodeSet
from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.rows import Map
from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store
from icdesk.engine.codesets.systems import profile
from icdesk.engine.crosswalks.evaluate.scores import Evaluation, evaluate
from icdesk.engine.crosswalks.formats.reading import settled_entries


def evaluate_map(store: Store, map_: Map, reference: Map) -> Evaluation:
    """The map's proposals, whatever was decided since, against the reference's decided rows."""
    _check_comparable(map_, reference)
    with store.snapshot():
        proposals = {
            row.source.value: row.proposal for row in maps.each_row(store, map_) if row.proposal
        }
        states = {row.source.value: row.state for row in maps.each_row(store, reference)}
    if not proposals:
        raise IcdeskError(f"{map_.name!r} has no proposals. Make some with `icdesk map run`.")
    source, target = (code_sets.load(store, side) for side in (map_.source, map_.target))
    evaluation = evaluate(proposals, settled_entries(states), source, target)
    if not evaluation.n:
        reasons = "; ".join(f"{reason}: {n:,}" for reason, n in evaluation.excluded.items())
        raise IcdeskError(
            f"{reference.name!r} gives a target to none of the sources of {map_.name!r} "
            f"({reasons}). Choose a reference that covers them."
        )
    return evaluation


def _check_comparable(map_: Map, reference: Map) -> None:
    map_systems = (_identity(map_.source), _identity(map_.target))
    reference_systems = (_identity(reference.source), _identity(reference.target))
    # Between two releases of one system, only the code sets tell the direction.
    is_reversed = (map_.source, map_.target) == (reference.target, reference.source)
    if map_systems == reference_systems and (not is_reversed or map_.source == map_.target):
        return
    fault = (
        "in the wrong direction" if map_systems == reference_systems[::-1] else "for other systems"
    )
    raise IcdeskError(
        f"The reference {reference.name!r} is {fault}: it maps {_route(reference)}, and "
        f"{map_.name!r} maps {_route(map_)}. Import one that does the same."
    )


def _identity(code_set: CodeSet) -> str:
    return f"set {code_set.id}" if profile(code_set.system).is_local else code_set.system


def _route(map_: Map) -> str:
    return " to ".join(f"{s.system.label} ({s.name})" for s in (map_.source, map_.target))
