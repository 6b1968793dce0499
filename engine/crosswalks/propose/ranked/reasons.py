"""Why a candidate stands where it does, in a coder's words."""

from collections.abc import Iterator

from icdesk.engine.crosswalks.propose.ranked.names import NameKind
from icdesk.engine.crosswalks.propose.ranked.pairs import Pairs
from icdesk.engine.crosswalks.propose.ranked.vector_space import Space, View

_KINDS = {
    NameKind.TITLE: "title",
    NameKind.INCLUSION: "inclusion term",
    NameKind.INDEX: "index term",
}


def reasons(space: Space, pairs: Pairs, row: int) -> tuple[str, ...]:
    facts = dict(zip(pairs.columns, pairs.values[row].tolist(), strict=True))
    found = [*_support(space, pairs, row, facts)][:3] or ["only loosely related in meaning"]
    return (*found, *_doubts(facts))


def _support(space: Space, pairs: Pairs, row: int, facts: dict[str, float]) -> Iterator[str]:
    ours, theirs = space.source, space.target
    source, target = pairs.sources[row], pairs.targets[row]
    node = ours.nodes[source]
    if node.parent == source and node.title != node.code.title:
        yield f'this episode of care is coded as "{node.title}"'
    if facts["titles_agree"] > 0.99:
        yield "the titles have the same words"
    elif facts["best_terms"] > max(0.8, facts["titles_agree"] + 0.1):
        source_name, target_name = pairs.best_names[row]
        if theirs.names.kind[target_name] == NameKind.TITLE:
            yield f"its title matches the source's {_name(ours, source_name)}"
        else:
            yield f"it has the {_name(theirs, target_name)}"
    elif facts["titles_agree"] > 0.7:
        yield "the titles share most words"
    elif facts["meaning"] > 0.7:
        yield "the titles are close in meaning"
    if facts["source_terms_same_count"] > 2:
        yield f"{facts['source_terms_same_count']:.0f} of the source's terms are listed under it"
    heading = theirs.nodes[theirs.shape.parent[target]].code.value
    is_residual = facts["target_other"] or facts["target_unspecified"]
    if is_residual and facts["target_depth"] and facts["titles_agree"] < 0.8:
        yield f"it is the residual code of {heading}"
    if facts["siblings_on_code"] > 0.4:
        yield "the source's siblings point here too"
    elif facts["parent_on_code"] > 0.5:
        yield "the source's parent points here"
    elif facts["parents_meaning"] > 0.75 and facts["source_depth"]:
        yield f"parents agree ({ours.nodes[node.parent].code.value} ~ {heading})"
    elif facts["siblings_on_parent"] > 0.5:
        yield f"the source's siblings point into {heading}"


def _doubts(facts: dict[str, float]) -> Iterator[str]:
    if facts["opposed"] or facts["contradiction"] > 0.9:
        yield "but the titles have opposite qualifiers"
    if facts["excluded"] > 0.9 > facts["titles_agree"]:
        yield "but an exclusion note resembles the source"


def _name(view: View, name: int) -> str:
    return f'{_KINDS[NameKind(view.names.kind[name])]} "{view.names.texts[name]}"'
