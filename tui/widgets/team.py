"""What both review screens have for teams: the double-review form, and the line of notices."""

from collections.abc import Callable, Iterable

from icdesk.db import teams
from icdesk.db.charts.annotations import AnnotationSet
from icdesk.db.crosswalks.rows import Map
from icdesk.db.store import Store
from icdesk.engine.review import team
from icdesk.tui.widgets.fields import TextField
from icdesk.tui.widgets.form import Form
from icdesk.tui.widgets.lines import Lines, plain, wrap


def notice_lines(notices: Iterable[str], width: int) -> Lines:
    text = "; ".join(filter(None, notices))
    return wrap(plain(text, "bold"), width, 2, label="team      ") if text else []


def double_review_form(
    store: Store, work: Map | AnnotationSet, user: str, reload: Callable[[], None]
) -> Form:
    field = TextField("Share")

    def set_share() -> str:
        outcome = team.review_twice(store, work, field.share, by=user)
        reload()
        return outcome

    present = teams.double_share(store, work.scope)
    intro = f"What share needs two blind opinions, from 0 to 1? It is now {present:g}."
    return Form("double review", [field], set_share, intro)
