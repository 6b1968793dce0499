"""ICD-11 clusters as values."""

import pytest

from icdesk.db.crosswalks.clusters import Cluster, Extensions, Stem
from icdesk.db.crosswalks.entries import Entry


def test_a_cluster_is_written_as_who_writes_it():
    cluster = Cluster.parse("nc72.2 & XK9J&XJ7ZH / PA60")
    assert cluster.stems == (Stem("NC72.2", Extensions(("XK9J", "XJ7ZH"))), Stem("PA60"))
    assert str(cluster) == "NC72.2&XK9J&XJ7ZH/PA60"


@pytest.mark.parametrize("text", ["N/A", "http://id.who.int/icd/entity/1"])
def test_a_slash_between_other_things_makes_no_cluster(text):
    assert Cluster.parse(text) is None


def test_extensions_are_stored_in_their_order_and_compared_in_any():
    def stored(extensions):
        return [["NC72.2", "unspecified", True, 0, 0, extensions]]

    entry, reordered, other = (
        Entry.from_json(stored(text)) for text in ("&XK9J&XJ7ZH", "&XJ7ZH&XK9J", "&XK9J")
    )
    assert entry.to_json() == stored("&XK9J&XJ7ZH")
    assert reordered.to_json() == stored("&XJ7ZH&XK9J")
    assert entry == reordered != other
    assert entry.meaning == reordered.meaning != other.meaning
