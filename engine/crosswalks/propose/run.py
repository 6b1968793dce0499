"""A mapping run, from the request to the stored proposals. It resumes where it stopped.

Models are imported where they are built, so that a screen can make a request without them.
"""

import json
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Self

from icdesk.db.codesets import code_sets
from icdesk.db.codesets.codes import CodeSet
from icdesk.db.crosswalks import adjustments, maps
from icdesk.db.crosswalks.rows import Map, Proposal, Role
from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store
from icdesk.engine.codesets import catalog
from icdesk.engine.crosswalks import map_names
from icdesk.engine.crosswalks.propose import decisions
from icdesk.engine.crosswalks.propose.options import (
    Granularity,
    Method,
    RulePrompting,
    default_sources,
    default_targets,
    job_name,
)
from icdesk.engine.crosswalks.propose.problem import Problem, Proposer, Side
from icdesk.engine.models.encoders.hub import FAST_ENCODER, PAPER_ENCODER
from icdesk.engine.runtime.progress import Progress

if TYPE_CHECKING:
    from icdesk.engine.crosswalks.propose.adviser import Adviser
    from icdesk.engine.crosswalks.propose.ranked.proposer import RankedProposer


@dataclass(frozen=True)
class MapRun:
    """None stands for the default that suits the code sets and the method."""

    name: str
    source: str
    target: str
    source_chapter: str | None = None
    target_chapter: str | None = None
    sources: str | None = None
    targets: str | None = None
    method: str = Method.RANKED
    encoder: str | None = None
    llm: str | None = None
    gpu_layers: int | None = None
    prompts: str | None = None
    seed: int | None = None
    hierarchy: bool = True
    descriptions: bool = True
    rules: str = RulePrompting.THINK

    @classmethod
    def loads(cls, text: str) -> Self:
        return cls(**json.loads(text))

    def dumps(self) -> str:
        return json.dumps(asdict(self))

    @property
    def job_name(self) -> str:
        return job_name(self.name)

    def execute(self, store: Store, user: str, progress: Progress) -> str:
        return run(store, self, user, progress)


def run(store: Store, request: MapRun, user: str, progress: Progress) -> str:
    progress("loading the code sets", 0, 0)
    request = resolve(store, request)
    if request.llm is None:
        return _propose(store, request, None, user, progress)
    from icdesk.engine.crosswalks.propose.adviser import Adviser
    from icdesk.engine.models.llm.client import open_llm

    with open_llm(request.llm, store, request.gpu_layers) as llm:
        adviser = Adviser(llm, request.prompts, request.seed)
        return f"{_propose(store, request, adviser, user, progress)} {adviser.summary()}"


def resolve(store: Store, request: MapRun) -> MapRun:
    map_names.check_names(store, request.name, request.source, request.target, Role.WORKING)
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
    if request.method != Method.PAPER and parts != (True, True, RulePrompting.THINK):
        raise IcdeskError(
            "--no-ha, --no-lg and --rp belong to --method paper. Add it, or drop them."
        )
    needs_llm = request.method == Method.PAPER and (
        request.descriptions or request.rules != RulePrompting.OFF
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


def _propose(
    store: Store, request: MapRun, adviser: "Adviser | None", user: str, progress: Progress
) -> str:
    problem = load_problem(store, request)
    progress("loading the models", 0, 0)
    proposer, seen = _proposer(store, request, adviser)
    sources = [code.value for code in problem.source.codes]
    map_ = maps.find(store, request.name)
    last = maps.last_run(store, map_) if map_ else None
    settings = (request.dumps(), proposer.fingerprint)
    current = last if last and (last.settings, last.fingerprint) == settings else None
    wanted = set(sources) - (maps.proposed_in(store, map_, current) if map_ and current else set())
    if map_ and seen:
        # A ranker that has seen a row's answer has nothing honest to propose for it.
        wanted -= set(seen) & maps.decided_sources(store, map_)
    if not wanted:
        return f"All {len(sources):,} rows of {request.name} already have proposals."
    done = kept = len(sources) - len(wanted)
    source, target = (catalog.code_set(store, name) for name in (request.source, request.target))
    for batch in proposer.propose(problem, wanted, progress):
        scoped = {code: _scoped(proposal, problem.target) for code, proposal in batch.items()}
        if map_ and current:
            # Not in a transaction of ours, so that reviewers do not wait while rows are encoded.
            maps.save_proposals(store, map_, current, scoped)
        else:
            # Made with its first proposals, so that a run that cannot start leaves no map.
            with store.writing():
                map_ = map_names.ensure_map(store, request.name, source, target, Role.WORKING)
                current = maps.add_run(store, map_, *settings, user)
                maps.save_proposals(store, map_, current, scoped)
        done += len(batch)
        progress("proposing", done, len(sources))
    resumed = f", after {kept:,} from before" if kept else ""
    return f"Proposed {len(wanted):,} rows for {request.name}{resumed}."


def load_problem(store: Store, request: MapRun) -> Problem:
    """For a request whose defaults are resolved."""
    return Problem(
        _side(store, request.source, request.source_chapter, request.sources),
        _side(store, request.target, request.target_chapter, request.targets),
    )


def _scoped(proposal: Proposal, target: Side) -> Proposal:
    return replace(proposal, target_chapter=target.chapter, targets=target.granularity)


def _side(store: Store, name: str, chapter: str | None, granularity: str | None) -> Side:
    side = Side(code_sets.load(store, catalog.code_set(store, name)), chapter, str(granularity))
    if not side.codes:
        raise IcdeskError(
            f"{name} has no codes that can be mapped there. "
            "Choose another chapter, or allow any level with --sources or --targets."
        )
    return side


def _proposer(
    store: Store, request: MapRun, adviser: "Adviser | None"
) -> tuple[Proposer, tuple[str, ...]]:
    """The proposer, and the sources whose answers it has learned."""
    from icdesk.engine.crosswalks.propose.paper import PaperProposer
    from icdesk.engine.crosswalks.propose.ranked.llm_opinion import ConsultingProposer
    from icdesk.engine.crosswalks.propose.titles import TitleProposer
    from icdesk.engine.models.encoders.encoder import Encoder

    if request.method == Method.TITLES:
        return TitleProposer(Encoder(str(request.encoder))), ()
    if request.method == Method.PAPER:
        parts = (request.hierarchy, request.descriptions, request.rules)
        return PaperProposer(Encoder(str(request.encoder)), adviser, *parts), ()
    ranked = ranked_proposer(store, request)
    seen = ranked.adjustment.learned_from if ranked.adjustment else ()
    if adviser is None:
        return ranked, seen
    map_ = maps.find(store, request.name)
    return ConsultingProposer(ranked, adviser, decisions.entries(store, map_) if map_ else {}), seen


def ranked_proposer(store: Store, request: MapRun) -> "RankedProposer":
    """The shipped ranker, with whatever this map has taught it."""
    from icdesk.engine.crosswalks.propose.ranked.adjustment import Adjustment
    from icdesk.engine.crosswalks.propose.ranked.model import Ranker
    from icdesk.engine.crosswalks.propose.ranked.proposer import RankedProposer
    from icdesk.engine.models.encoders.encoder import Encoder

    shipped = RankedProposer(Encoder(str(request.encoder)), Ranker.load())
    map_ = maps.find(store, request.name)
    learned = adjustments.latest(store, map_, shipped.basis) if map_ else None
    return replace(shipped, adjustment=Adjustment.loads(learned)) if learned else shipped
