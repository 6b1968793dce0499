"""What the chart screen shows, at any size."""

from rich.text import Text

from icdesk.db.charts import notes, queues
from icdesk.db.charts.annotations import CodeStatus, Evidence, Note
from icdesk.db.charts.opinions import ChartOpinion
from icdesk.db.charts.queues import ChartOrder, ChartQueue
from icdesk.engine.charts.review.blind import verdict
from icdesk.engine.charts.review.chart import ChartCode
from icdesk.engine.charts.review.cursor import ChartView
from icdesk.engine.charts.review.desk import ChartDesk
from icdesk.engine.charts.review.excludes1 import Conflict
from icdesk.tui.charts.note_pane import NotePane
from icdesk.tui.widgets.dialogs import pointed
from icdesk.tui.widgets.lines import ALERT, LABEL, Lines, beside, fitted, packed, plain, rule, wrap
from icdesk.tui.widgets.team import notice_lines

_WIDEST_LIST = 84
_ONE_LINE_CODES_FROM = 64
_STATUS_WIDTH = 32
_LONGEST_QUOTE = 400
_STYLES = {
    CodeStatus.ACCEPTED: "bold",
    CodeStatus.FLAGGED: ALERT,
    CodeStatus.CONFLICT: ALERT,
    CodeStatus.NO_EVIDENCE: "bold",
    CodeStatus.REJECTED: "dim",
    CodeStatus.WITHHELD: "dim",
}


def note_width(width: int) -> int:
    return width - _list_width(width) - 3


def draw_empty(desk: ChartDesk, job_line: str, width: int) -> Lines:
    lines = [*_header(desk, job_line, width), Text()]
    if desk.queue.order is ChartOrder.CONFLICTS:
        return lines + wrap("No conflict is waiting. Press T to go back to your queue.", width)
    text = "No code in this queue awaits a decision. Press [ to look back, s to change the queue, "
    lines += wrap(f"{text}or e to export.", width)
    tally = queues.tally(desk.store, desk.annotation_set)
    if tally.decided < tally.total and desk.queue.order is not ChartOrder.CODE:
        text = (
            "Other codes are in another queue, are open elsewhere, or need someone else's opinion."
        )
        lines += wrap(f"{text} Press T for conflicts.", width)
    return lines


def draw(desk: ChartDesk, pane: NotePane, job_line: str, width: int, height: int) -> Lines:
    view, conflicts = desk.open_view(), desk.conflicts()
    top = _header(desk, job_line, width) + _notices(desk, width)
    bottom = fitted(about(desk, width, 1 + height // 40), 3 + height // 16)
    bottom += dispute_lines(desk, width, 1 + height // 20)
    bottom += conflict_lines(view, conflicts, width, 1)
    room, left = max(height - len(top) - len(bottom), 2), _list_width(width)
    listing = fitted(_codes(desk, conflicts, left, room), room)
    return [*top, *beside(listing, _note(view, pane, room), left), *bottom]


def queue_label(queue: ChartQueue) -> str:
    return f"{queue.code} across charts" if queue.order is ChartOrder.CODE else queue.order.value


def spans_label(evidence: Evidence) -> str:
    return ";".join(f"{begin}-{end}" for begin, end in evidence.spans)


def about(desk: ChartDesk, width: int, most: int | None) -> Lines:
    view = desk.open_view()
    code = view.code
    if code is None:
        return [Text("─" * width), *_evidence(view, width, most)]
    lead = code.lead.annotation
    signed = f"{lead.status} by {lead.decided_by}" if lead.decided_by else lead.status.value
    heading = plain(f"{lead.code} {title(desk, code)}", "bold")
    cut = heading.copy()
    cut.truncate(max(width - len(signed) - 8, 10), overflow="ellipsis")
    comment = notes.comment(desk.store, code.commented.annotation.comment_id)
    extras = {
        "comment   ": comment,
        "why       ": lead.reason,
        "title     ": "" if cut.plain == heading.plain else title(desk, code),
    }
    return [
        rule(cut, width, plain(signed.replace("_", " "), _STYLES.get(lead.status, ""))),
        *_evidence(view, width, most),
        *(line for k, text in extras.items() if text for line in wrap(text, width, most, label=k)),
    ]


def dispute_lines(desk: ChartDesk, width: int, most: int | None) -> Lines:
    half = (width - 3) // 2
    sides = [_opinion(desk, n, o, half, most) for n, o in enumerate(desk.dispute(), 1)]
    return beside(sides[0], sides[1], half) if sides else []


def conflict_lines(
    view: ChartView, conflicts: list[Conflict], width: int, most: int | None
) -> Lines:
    """The current code's first."""
    key = view.code.key if view.code else None
    ordered = sorted(conflicts, key=lambda conflict: key not in (conflict.code, conflict.other))
    more = f" (1 of {len(ordered)}, i for all)" if most and len(ordered) > most else ""
    texts = (f"{c.code[1]} not with {c.other[1]}{more}: {c.note}" for c in ordered[:most])
    return [
        line for text in texts for line in wrap(plain(text, ALERT), width, most, label="excludes1 ")
    ]


def title(desk: ChartDesk, code: ChartCode) -> str:
    if known := desk.book.code(code.key):
        return known.title if known.billable else f"{known.title} (has codes below)"
    code_set = desk.book.code_sets.get(code.key[0])
    return f"(not in {code_set.name})" if code_set else f"({code.key[0]}: no code set)"


def _list_width(width: int) -> int:
    return min(width * 2 // 5, _WIDEST_LIST)


def _header(desk: ChartDesk, job_line: str, width: int) -> Lines:
    tally = queues.tally(desk.store, desk.annotation_set)
    parts = [
        plain(desk.annotation_set.label, "bold"),
        plain(f"{tally.decided:,}/{tally.total:,} decided"),
        plain(f"queue: {queue_label(desk.queue)}"),
        plain(desk.user),
    ]
    return [packed(parts, width), *(wrap(job_line, width, 1) if job_line else [])]


def _notices(desk: ChartDesk, width: int) -> Lines:
    notices = [f"{holder} has this chart open" if (holder := desk.holder) else ""]
    chart = desk.open_view().chart
    if not desk.owes_opinion:
        notices.append("handed in; S takes it back" if chart.blind_review.is_blind else "")
    elif any(code.status.awaits_decision for code in chart.codes):
        notices.append("blind double review: decide every code, then hand in with S")
    else:
        notices.append("blind double review: add any missing codes, then hand in with S")
    return notice_lines(notices, width)


def _opinion(
    desk: ChartDesk, number: int, opinion: ChartOpinion, width: int, most: int | None
) -> Lines:
    chart, key = desk.open_view().chart, desk.open_code().key
    said = opinion.codes.get(key, {})
    reasons = dict.fromkeys(one.reason for one in said.values() if not one.status.is_asserted)
    quotes = [
        _quote(chart.note(note_id), evidence)
        for note_id, one in said.items()
        for evidence in (one.evidence if one.status.is_asserted else ())
    ]
    comments = [notes.comment(desk.store, one.comment_id) for one in said.values()]
    comment = " ".join(filter(None, comments))
    grounds = " | ".join(quotes or filter(None, reasons))
    return [
        rule(opinion.by, width, plain(f"{number} takes this")),
        *wrap(plain(verdict(opinion, key), "bold"), width, 1),
        *(wrap(grounds, width, most) if grounds else []),
        *(wrap(comment, width, most, label="comment ") if comment else []),
    ]


def _heading(text: str, width: int, place: str) -> Text:
    name = plain(text, "bold")
    name.truncate(max(width - len(place) - 7, 4), overflow="ellipsis")
    return rule(name, width, place)


def _codes(desk: ChartDesk, conflicts: list[Conflict], width: int, height: int) -> Lines:
    view = desk.open_view()
    codes = view.chart.codes
    place = f"{view.cursor + 1}/{len(codes)}" if codes else ""
    lines = [_heading(f"chart {view.chart.name}", width, place)]
    if not codes:
        return [*lines, *wrap("No codes. Select words with v, and add one with a.", width)]
    clashing = {key for conflict in conflicts for key in (conflict.code, conflict.other)}
    page_size = max((height - 1) // (1 if width >= _ONE_LINE_CODES_FROM else 2), 1)
    first = view.cursor - view.cursor % page_size
    for index, code in enumerate(codes[first : first + page_size], first):
        clashes = code.key in clashing and code.status.is_asserted
        lines += pointed(_code(desk, code, clashes, width), index == view.cursor)
    return lines


def _code(desk: ChartDesk, code: ChartCode, clashes: bool, width: int) -> Lines:
    lead = code.lead.annotation
    status = lead.status.value.replace("_", " ")
    if not lead.status.is_asserted and lead.reason:
        status += f": {lead.reason}"
    elif lead.status.awaits_decision and lead.confidence is not None:
        status += f" {lead.confidence:.2f}"
    line = Text.assemble(
        plain(f"{lead.code:<8} ", LABEL),
        ("! ", ALERT) if clashes else "",
        plain(status, _STYLES.get(lead.status, "")),
    )
    name = plain(title(desk, code), "" if lead.status.is_asserted else "dim")
    if width < _ONE_LINE_CODES_FROM:
        return [line, Text.assemble(" ", name)]
    line.truncate(_STATUS_WIDTH, overflow="ellipsis", pad=True)
    return [Text.assemble(line, " ", name)]


def _note(view: ChartView, pane: NotePane, height: int) -> Lines:
    note, all_notes = view.note, view.chart.notes
    number = f" {all_notes.index(note) + 1}/{len(all_notes)}:" if len(all_notes) > 1 else ""
    name = f"note{number} {note.name} {note.category}".strip()
    if note.text is None:
        text = "The text of this note has not arrived. Add it with `icdesk notes import`."
        return [_heading(name, pane.width, ""), *wrap(text, pane.width)][:height]
    pieces = view.code.pieces if view.code else []
    evidence = [s for p in pieces if p.note_id == note.id for s in p.evidence.spans]
    lines = pane.lines(height - 1, view.offset, view.focus, evidence)
    return [_heading(name, pane.width, pane.place), *lines]


def _evidence(view: ChartView, width: int, most: int | None) -> Lines:
    if view.selection:
        text = "w b J K move, o other end, enter keep, + join, a new code, escape drop"
        return wrap(plain(text, "bold"), width, most, label="selecting ")
    code, piece = view.code, view.piece
    if not (code and piece):
        return wrap("none: move with w b or F, and select with v", width, most, label="evidence  ")
    evidence = piece.evidence
    quote = _quote(view.chart.note(piece.note_id), evidence)
    context = f"({evidence.context}) " if evidence.context else ""
    text = f"{view.piece_index + 1}/{len(code.pieces)} {context}{quote}"
    return wrap(text, width, most, label="evidence  ")


def _quote(note: Note | None, evidence: Evidence) -> str:
    if not (note and note.text):
        return spans_label(evidence)
    parts = (note.text[begin:end][:_LONGEST_QUOTE] for begin, end in evidence.spans)
    return " … ".join(" ".join(part.split()) for part in parts)
