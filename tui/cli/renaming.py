"""Renaming and deleting code sets, maps, corpora and annotation sets."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from icdesk.tui.cli.codes import Name as CodeSetName
from icdesk.tui.cli.maps import Name as MapName
from icdesk.tui.cli.note_options import CorpusName, SetName
from icdesk.tui.cli.shell import Session, command, group, say

if TYPE_CHECKING:
    from icdesk.db.store import Store
    from icdesk.engine.deleting import Deletable

codes_app = group("")
map_app = group("")
notes_app = group("")
evidence_app = group("")

NewName = Annotated[str, typer.Argument(metavar="NEW", help="The new name.")]
Yes = Annotated[bool, typer.Option("--yes", help="Delete without asking.")]


@command(codes_app, "rename", "codes rename cm2022 icd10cm-2022")
def rename_code_set(session: Session, name: CodeSetName, new: NewName) -> None:
    """Give a code set another name."""
    from icdesk.engine.renaming import rename, stored_code_set

    with session.store() as store:
        say(rename(store, stored_code_set(store, name), new, session.user))


@command(codes_app, "delete", "codes delete cm2018")
def delete_code_set(session: Session, name: CodeSetName, yes: Yes = False) -> None:
    """Delete a code set that no map or annotation set uses."""
    from icdesk.engine.renaming import stored_code_set

    with session.store() as store:
        _delete(store, stored_code_set(store, name), session.user, yes=yes)


@command(map_app, "rename", "map rename digestive digestive-2018")
def rename_map(session: Session, name: MapName, new: NewName) -> None:
    """Give a map another name. Its frozen versions keep theirs."""
    from icdesk.db.crosswalks import maps
    from icdesk.engine.renaming import rename

    with session.store() as store:
        say(rename(store, maps.named(store, name), new, session.user))


@command(map_app, "delete", "map delete trial")
def delete_map(session: Session, name: MapName, yes: Yes = False) -> None:
    """Delete a map with its proposals and decisions. Its log stays."""
    from icdesk.db.crosswalks import maps

    with session.store() as store:
        _delete(store, maps.named(store, name), session.user, yes=yes)


@command(notes_app, "rename", "notes rename clinic clinic-2024")
def rename_corpus(session: Session, corpus: CorpusName, new: NewName) -> None:
    """Give a corpus another name."""
    from icdesk.db.charts import notes
    from icdesk.engine.renaming import rename

    with session.store() as store:
        say(rename(store, notes.corpus_named(store, corpus), new, session.user))


@command(evidence_app, "rename", "evidence rename ward --set suggested first-pass")
def rename_set(session: Session, corpus: CorpusName, set_name: SetName, new: NewName) -> None:
    """Give an annotation set another name."""
    from icdesk.db.charts import annotation_sets, notes
    from icdesk.engine.renaming import rename

    with session.store() as store:
        annotation_set = annotation_sets.named(store, notes.corpus_named(store, corpus), set_name)
        say(rename(store, annotation_set, new, session.user))


@command(evidence_app, "delete", "evidence delete ward --set trial")
def delete_set(session: Session, corpus: CorpusName, set_name: SetName, yes: Yes = False) -> None:
    """Delete an annotation set with its codes and evidence. The notes and the log stay."""
    from icdesk.db.charts import annotation_sets, notes

    with session.store() as store:
        annotation_set = annotation_sets.named(store, notes.corpus_named(store, corpus), set_name)
        _delete(store, annotation_set, session.user, yes=yes)


def _delete(store: "Store", named: "Deletable", user: str, *, yes: bool) -> None:
    from icdesk.db.errors import IcdeskError
    from icdesk.engine import deleting

    deletion = deleting.plan(store, named)
    if not (yes or sys.stdin.isatty()):
        raise IcdeskError(f"{deletion} Add --yes to do it.")
    say(str(deletion))
    if not yes:
        typer.confirm("Go on?", abort=True, err=True)
    say(deleting.delete(store, deletion, user))
