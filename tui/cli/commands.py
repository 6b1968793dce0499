"""Declaring commands and groups, and the database and user that each command runs with."""

import functools
import getpass
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from icdesk.tui.cli.options import Database, User
from icdesk.tui.cli.output import progress_line, say
from icdesk.tui.cli.safe_text import SafeGroup, check_arguments_are_text

if TYPE_CHECKING:
    from icdesk.db.store import Store
    from icdesk.engine.runtime.jobs import Task


@dataclass(frozen=True)
class Session:
    """The database that a command works on, and who signs its decisions."""

    database: Path
    user: str

    @contextmanager
    def store(self, *, create: bool = False) -> Iterator["Store"]:
        from icdesk.db.store import Store

        with Store(self.database, create=create) as store:
            yield store

    def run(self, store: "Store", task: "Task", *, in_child: bool = False) -> None:
        """Run a task and show its progress.

        `in_child` uses a child process, so that a crash in native code still gets a message.
        """
        from icdesk.engine.runtime import jobs

        try:
            with progress_line() as observer:
                if in_child:
                    jobs.start(store, task, self.user)
                    summary = jobs.wait(store, task.job_name, observer)
                else:
                    summary = jobs.run_here(store, task, self.user, observer)
        except KeyboardInterrupt:
            say("Stopped. Finished work is kept, and the same command goes on from there.")
            raise
        say(summary)


def group(help: str = "", *parts: typer.Typer) -> typer.Typer:
    """A group that holds the commands of `parts`, in their order."""
    # Plain help keeps rich, which is slow to import, out of `--help`.
    app = typer.Typer(
        cls=SafeGroup,
        help=help,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for part in parts:
        app.add_typer(part)
    return app


def command(
    app: typer.Typer, name: str, example: str
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Register a function whose first parameter is the Session.

    --db and --user then work after the command's name as well as before it.
    """

    def register(function: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(function)
        def run(context: typer.Context, db: Path | None, user: str | None, **options: Any) -> None:
            from icdesk.db.limits import check_name

            check_arguments_are_text(options.values())
            root = context.find_root().params
            database = db or Path(root["db"] or "icdesk.db")
            signer = check_name(user or root["user"] or getpass.getuser(), "--user")
            function(Session(database, signer), **options)

        # Typer finds the options in the signature, so it must name both the function's and ours.
        keyword = functools.partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
        parameters = [
            *list(inspect.signature(function).parameters.values())[1:],
            keyword("context", annotation=typer.Context),
            keyword("db", annotation=Database, default=None),
            keyword("user", annotation=User, default=None),
        ]
        run.__dict__["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        # Left to itself, Typer cuts a long summary short in the list of commands.
        summary = (function.__doc__ or "").partition(". ")[0].rstrip(".") + "."
        app.command(name, short_help=summary, epilog=f"\b\nExample:\n  icdesk {example}")(run)
        return function

    return register
