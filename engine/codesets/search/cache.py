"""Search indexes in the cache folder, named by all that they were built from."""

import hashlib
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from icdesk.db.codesets import search_texts
from icdesk.db.codesets.codes import CodeSet
from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store
from icdesk.engine.codesets.search.index import Index, build
from icdesk.engine.codesets.search.names import each_name
from icdesk.engine.files.drafts import binary_output
from icdesk.engine.runtime.settings import cache_folder
from icdesk.engine.text.word_vectors import shipped

# A smaller set is indexed in about the time that reading a file takes.
_FEWEST_CODES_CACHED = 1000
_MOST_FILES_KEPT = 16
_RULE_FILES = (
    "codesets/search/conventions.toml",
    "codesets/search/title_words.py",
    "codesets/search/names.py",
    "codesets/search/index.py",
    "text/conventions.toml",
    "text/normalise.py",
)


def index_of(store: Store, code_set: CodeSet) -> Index:
    """From the cache, or else built. Nothing is written to the database."""
    with store.snapshot():
        if code_set.size < _FEWEST_CODES_CACHED:
            return build(each_name(store, code_set), shipped())
        path = cache_folder() / "search" / f"{_key(store, code_set)}.npz"
        with suppress(OSError, BadZipFile, EOFError, ValueError):
            return _load(path)
        index = build(each_name(store, code_set), shipped())
    # A cache that cannot be written costs only time, and `icdesk doctor` reports it.
    with suppress(OSError, IcdeskError):
        _save(index, path)
    return index


def _key(store: Store, code_set: CodeSet) -> str:
    digest = hashlib.sha256((search_texts.fingerprint(store, code_set)).encode())
    digest.update(shipped().fingerprint.encode())
    for name in _RULE_FILES:
        digest.update(files("icdesk.engine").joinpath(name).read_bytes())
    return digest.hexdigest()[:32]


def _load(path: Path) -> Index:
    with path.open("rb") as file, np.load(file) as stored:
        index = Index(**stored)
    with suppress(OSError):
        path.touch()
    return index


def _save(index: Index, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with binary_output(path) as file:
        np.savez(file, **vars(index))
    by_last_use = sorted(path.parent.glob("*.npz"), key=lambda each: each.stat().st_mtime)
    for unused in by_last_use[:-_MOST_FILES_KEPT]:
        unused.unlink()
