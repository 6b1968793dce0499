"""How long imports of synthetic notes and evidence keep other writers waiting.

    python -m tests.benchmarks.notes_write_lock [NOTES]

Each line gives an action's longest write transaction, by the clock and in CPU time, and then the
CPU time of the whole action.
"""

import sys
import tempfile
from pathlib import Path

from icdesk.db import log
from icdesk.db.charts import annotation_sets
from icdesk.engine.charts.formats.importing import import_evidence
from icdesk.engine.charts.notes.importing import import_notes
from tests import samples
from tests.benchmarks.write_lock import USER, TimedStore

CODES = ("A00.9", "B20", "K02.61", "K35.80", "K50.90")
TEXT = "word " * 400


def import_codes(store, path, count, span):
    rows = (f"{number},{code},{span}\n" for number in range(count) for code in CODES)
    path.write_text("note_id,code,spans\n" + "".join(rows))
    import_evidence(store, "c", path, "s", ["new"], user=USER)


def main(folder, count):
    table = folder / "table.csv"
    table.write_text("id,text\n" + "".join(f"{number},{TEXT}\n" for number in range(count)))
    with TimedStore(folder / "icdesk.db", create=True) as store:
        samples.add_sets(store)
        with store.timed(f"import of {count:,} notes"):
            import_notes(store, "c", [table])
        with store.timed(f"import of {count * len(CODES):,} codes"):
            import_codes(store, table, count, "0-4")
        with store.timed("import that replaces them all"):
            import_codes(store, table, count, "5-9")
        with store.timed("undo of that"):
            log.undo(store, annotation_sets.by_label(store, "c:s").scope, USER)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if len(sys.argv) > 1 else 20_000)
