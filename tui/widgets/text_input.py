"""A line of text input that is edited at once, in the order of the keys."""

from textual.binding import Binding
from textual.widgets import Input

from icdesk.tui.widgets.lines import plain

_EDITING_ACTIONS = {
    binding.key: binding.action
    for binding in Binding.make_bindings(Input.BINDINGS)
    if binding.action != "submit"
}


class TextInput(Input):
    # Textual's own cursor is a white cell, which a white terminal and NO_COLOR both hide.
    DEFAULT_CSS = """
    TextInput, TextInput:focus { height: 1; border: none; padding: 0; }
    TextInput:ansi > .input--cursor, TextInput:ansi > .input--selection {
        background: ansi_default;
        color: ansi_default;
        text-style: reverse;
    }
    """

    def __init__(self, text: str = "") -> None:
        super().__init__(plain(text).plain, select_on_focus=False)
        self.cursor_blink = False

    async def edit(self, press: str) -> None:
        """Applied here and not posted as a message, which Enter could overtake."""
        if press in _EDITING_ACTIONS:
            await self.run_action(_EDITING_ACTIONS[press])
        elif press == "space":
            self.insert_typed(" ")
        elif len(press) == 1:
            self.insert_typed(press)

    def insert_typed(self, text: str) -> None:
        self.replace(plain(text).plain, *self.selection)

    def set_text(self, text: str) -> None:
        self.value = plain(text).plain
        self.cursor_position = len(self.value)
