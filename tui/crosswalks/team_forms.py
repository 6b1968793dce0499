"""The crosswalk screen's team menu, and the form that assigns chapters."""

from icdesk.db import teams
from icdesk.db.crosswalks.queues import Queue
from icdesk.db.crosswalks.rows import Status
from icdesk.engine.crosswalks.review.agreement import map_agreement
from icdesk.engine.crosswalks.review.desk import Desk
from icdesk.engine.review import kappa, team
from icdesk.tui.widgets.dialogs import Menu
from icdesk.tui.widgets.fields import FieldError, TextField
from icdesk.tui.widgets.form import Form
from icdesk.tui.widgets.team import double_review_form


def team_menu(desk: Desk) -> Menu:
    store, map_, order = desk.store, desk.map, desk.queue.order
    actions = {
        "adjudicate conflicts": lambda: desk.use_queue(Queue(order, frozenset([Status.CONFLICT]))),
        "agreement": lambda: kappa.in_words(map_agreement(store, map_)),
        "double review": lambda: double_review_form(store, map_, desk.user, desk.reload),
        "assign chapters": lambda: _assign_form(desk),
        "back to my queue": lambda: desk.use_queue(Queue(order)),
    }
    return Menu("team", actions)


def _assign_form(desk: Desk) -> Form:
    user = TextField("Reviewer", hint="The name that they sign with.")
    chapters = TextField(
        "Chapters", hint="Numbers, such as 1, 9. Leave it empty to take theirs back."
    )

    def assign() -> str:
        if not user.text:
            raise FieldError(user, "Name the person.")
        with chapters.checking():
            if numbers := chapters.text.replace(",", " ").split():
                return team.assign(desk.store, desk.map, user.text, numbers, by=desk.user)
            return team.unassign(desk.store, desk.map, user.text, by=desk.user)

    assigned = teams.assignments(desk.store, desk.map)
    intro = " ".join(f"{name} has {', '.join(numbers)}." for name, numbers in assigned.items())
    return Form("assign chapters", [user, chapters], assign, intro)
