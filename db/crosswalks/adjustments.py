"""What has been learned from each map's decisions."""

from icdesk.db.crosswalks.rows import Map
from icdesk.db.store import Store, now


def latest(store: Store, map_: Map, basis: str) -> str | None:
    """`basis` names the models that an adjustment corrects. It means nothing on others."""
    adjustment: str | None = store.scalar(
        "SELECT adjustment FROM adjustments WHERE map_id = ? AND basis = ? "
        "ORDER BY id DESC LIMIT 1",
        [map_.id, basis],
    )
    return adjustment


def add(store: Store, map_: Map, basis: str, adjustment: str, user: str) -> None:
    store.execute(
        "INSERT INTO adjustments VALUES (NULL, ?, ?, ?, ?, ?)",
        [map_.id, basis, adjustment, user, now()],
    )
