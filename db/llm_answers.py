"""A language model's answers, under a hash of the model, the prompt and the settings."""

import json
from collections.abc import Sequence

from icdesk.db.store import Store


def get(store: Store, keys: Sequence[str]) -> dict[str, str]:
    return dict(
        store.execute(
            "SELECT key, answer FROM llm_answers WHERE key IN (SELECT value FROM json_each(?))",
            [json.dumps(keys)],
        )
    )


def put(store: Store, key: str, answer: str, note_id: int | None) -> None:
    with store.writing():
        store.execute("REPLACE INTO llm_answers VALUES (?, ?, ?)", [key, answer, note_id])


def count(store: Store) -> int:
    return int(store.scalar("SELECT count(*) FROM llm_answers"))
