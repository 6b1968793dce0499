"""The names that team.py and review.py import."""

from icdesk.tui.cli.commands import Session, command, group
from icdesk.tui.cli.options import Json
from icdesk.tui.cli.output import emit, emit_json, emit_table, progress_line, say

__all__ = [
    "Json",
    "Session",
    "command",
    "emit",
    "emit_json",
    "emit_table",
    "group",
    "progress_line",
    "say",
]
