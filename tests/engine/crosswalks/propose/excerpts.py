"""Small parts of the built-in code sets, which are read once for all tests here."""

from functools import cache

from icdesk.engine.codesets.builtin import read_builtin
from tests.benchmarks.sets import keeping

builtin = cache(read_builtin)


def excerpt(content, *starts):
    return keeping(content, lambda code: code.value.startswith(starts) and "-" not in code.value)


def first(proposal):
    return proposal.candidates[0].code
