"""How many formal titles the vocabulary changes, and how long a reading takes.

python -m tests.benchmarks.vocabulary DATABASE CODE_SET...
"""

import sys
import time
from collections import Counter
from pathlib import Path

from icdesk.db.store import Store
from icdesk.engine.codesets import catalog
from icdesk.engine.text import spelling
from icdesk.engine.text.term_reading import TermReader
from icdesk.engine.text.vocabulary_files import shipped_definitions

TYPOS = ["pnuemonia", "diabeties", "siezures", "arthritus", "cellulitus", "hypertention"]


def timed(what, call, times=1):
    start = time.process_time()
    result = call()
    print(f"{what}: {1000 * (time.process_time() - start) / times:.2f} ms")
    return result


def main(database, *names):
    reader = timed("load the vocabulary", TermReader)
    print(f"short forms: {len(shipped_definitions()):,}")
    timed("load the word lists", lambda: spelling.corrected("anuerysm"))
    timed("mend a typo", lambda: list(map(spelling.corrected, TYPOS)), len(TYPOS))
    with Store(Path(database), create=True) as store:
        for name in names:
            rows = store.execute(
                "SELECT title FROM codes WHERE set_id = ?", [catalog.code_set(store, name).id]
            )
            report(reader, name, [title for (title,) in rows])


def report(reader, name, titles):
    changes = timed(
        "read a title", lambda: [reader.readings(each)[0].changes for each in titles], len(titles)
    )
    print(f"{name}: {sum(map(bool, changes)):,} of {len(titles):,} titles changed")
    for change, count in Counter(each for listed in changes for each in listed).most_common(20):
        print(f"  {count:>4} {change}")


if __name__ == "__main__":
    main(*sys.argv[1:])
