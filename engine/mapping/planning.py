"""Checking a request against the database, and filling in its defaults."""

from dataclasses import replace

from icdesk.db import maps
from icdesk.db.codes import CodeSet, System
from icdesk.db.errors import IcdeskError
from icdesk.db.limits import check_name
from icdesk.db.rows import Map, Role
from icdesk.db.store import Store
from icdesk.engine.codesets import catalog
from icdesk.engine.encoders.hub import FAST_ENCODER, PAPER_ENCODER
from icdesk.engine.mapping.request import Granularity, MapRun, Method, Rules


def check_names(store: Store, name: str, source: str, target: str, role: Role) -> Map | None:
    """The map if it exists, after checking that it is between these sets. Loads nothing."""
    catalog.check_name(store, source)
    catalog.check_name(store, target)
    map_ = maps.find(store, name)
    if map_ is None:
        check_new_name(name)
    elif map_.role is Role.FROZEN:
        raise IcdeskError(f"{name!r} is frozen, and never changes. Name a working map.")
    elif (map_.source.name, map_.target.name, map_.role) != (source, target, role):
        raise IcdeskError(
            f"{name!r} is a {map_.role} map from {map_.source.name} to {map_.target.name}. "
            "Choose another name."
        )
    return map_


def check_new_name(name: str) -> None:
    if not name.strip():
        raise IcdeskError("A map needs a name. Give one, such as digestive.")
    check_name(name, "The new map")
    if "@" in name:
        raise IcdeskError(f"{name!r} would pass for a frozen version. Choose a name without @.")


def ensure_map(store: Store, name: str, source: CodeSet, target: CodeSet, role: Role) -> Map:
    with store.writing():
        existing = check_names(store, name, source.name, target.name, role)
        return existing or maps.add(store, name, source, target, role)


def resolve(store: Store, request: MapRun) -> MapRun:
    check_names(store, request.name, request.source, request.target, Role.WORKING)
    _check_method(request)
    source = catalog.code_set(store, request.source)
    target = catalog.code_set(store, request.target)
    is_paper = request.method == Method.PAPER
    default_encoder = FAST_ENCODER if request.method == Method.RANKED else PAPER_ENCODER
    return replace(
        request,
        source_chapter=_chapter(store, source, request.source_chapter),
        target_chapter=_chapter(store, target, request.target_chapter),
        sources=request.sources or default_sources(source.system),
        targets=request.targets
        or (Granularity.ANY if is_paper else default_targets(target.system)),
        encoder=request.encoder or default_encoder,
    )


def last_request(store: Store, map_: Map) -> MapRun:
    if map_.role is Role.FROZEN:
        raise IcdeskError(f"{map_.name!r} is frozen. Name the map that it came from.")
    run = maps.last_run(store, map_)
    if run is None:
        raise IcdeskError(f"{map_.name!r} has no proposals. Make some with `icdesk map run`.")
    return MapRun.loads(run.settings)


def _check_method(request: MapRun) -> None:
    parts = (request.hierarchy, request.descriptions, request.rules)
    if request.method != Method.PAPER and parts != (True, True, Rules.THINK):
        raise IcdeskError(
            "--no-ha, --no-lg and --rp belong to --method paper. Add it, or drop them."
        )
    needs_llm = request.method == Method.PAPER and (
        request.descriptions or request.rules != Rules.OFF
    )
    if needs_llm and not request.llm:
        raise IcdeskError(
            "--method paper needs a language model. Add --llm qwen3-8b, "
            "or do without one by --no-lg --rp off."
        )
    if request.method == Method.TITLES and request.llm:
        raise IcdeskError(
            "--method titles uses no language model. Drop --llm, or change the method."
        )
    if not request.llm and (request.gpu_layers is not None or request.prompts):
        raise IcdeskError("--gpu-layers and --prompts apply to a language model. Add --llm.")


def _chapter(store: Store, code_set: CodeSet, typed: str | None) -> str | None:
    return None if typed is None else catalog.chapter(store, code_set, typed)


def default_sources(system: System) -> Granularity:
    return Granularity.BILLABLE if system.is_us else Granularity.ANY


def default_targets(system: System) -> Granularity:
    # Every ICD-11 heading has an "unspecified" code below it, which is used in its place.
    return Granularity.BILLABLE if system is System.ICD11 else default_sources(system)
