import pytest

from icdesk.db.crosswalks import maps
from icdesk.tui.terminal_keys import EscapeFirstParser, presses
from tests.benchmarks.processes import Terminal
from tests.samples import add_map


@pytest.mark.parametrize(
    ("reads", "expected"),
    [
        (["\x1b\r"], "escape enter"),
        (["\x1b", "\r"], "escape enter"),
        (["\x1b2\x1bb\x1b \x1b\t"], "escape 2 escape b escape space escape tab"),
        (["\x1b\x1b\x1b[A"], "escape escape up"),
        (["\x1b", "[B", "\x1bOP\x1b[Z"], "down f1 shift+tab"),
        (["\x1b["], "escape ["),
        (["\x1bO"], "escape O"),
    ],
)
def test_keys_after_escape_are_keys_of_their_own(reads, expected):
    parser = EscapeFirstParser()
    found = [event for data in reads for event in parser.feed(data)]
    found += parser._end_wait()
    assert [press for event in found for press in presses(event)] == expected.split()


def test_no_key_after_escape_is_lost_on_a_real_terminal(store):
    map_ = add_map(store, "speed")
    terminal = Terminal(store.path)
    try:
        terminal.press("e\x1b\rc\x1b2")
        for _ in range(100):
            if maps.tally(store, map_).decided == 2:
                break
            terminal.listen(0.2)
    finally:
        terminal.close()
    decided = {r.source.value: str(r.entry) for r in maps.each_row(store, map_) if r.stored_state}
    assert decided.keys() == {"521.07", "521.06"}
    assert decided["521.07"] == "K02.61"
