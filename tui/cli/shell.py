"""What every command shares: the database and user options, output and progress."""

import functools
import getpass
import inspect
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from icdesk.tui.cli.streams import SafeGroup, check_arguments_are_text

if TYPE_CHECKING:
    from icdesk.db.store import Store
    from icdesk.engine.runtime.jobs import Observer, Task

Database = Annotated[
    Path | None,
    typer.Option("--db", metavar="FILE", help="The database. Default: ICDESK_DB, or icdesk.db."),
]
User = Annotated[
    str | None,
    typer.Option("--user", help="Who signs decisions. Default: ICDESK_USER, or the login name."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Output = Annotated[
    Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write, or - for stdout.")
]
Encoding = Annotated[
    str | None, typer.Option(help="The files' text encoding, where it is not found by itself.")
]
EncoderName = Annotated[
    str | None, typer.Option(metavar="MODEL", help="A sentence-transformers name or folder.")
]


def settled_encoder(name: str | None) -> str | None:
    """A folder by its whole path, since a run may be resumed from elsewhere."""
    return str(Path(name).absolute()) if name and Path(name).is_dir() else name


@dataclass(frozen=True)
class Session:
    database: Path
    user: str

    @contextmanager
    def store(self, *, create: bool = False) -> Iterator["Store"]:
        from icdesk.db.store import Store

        with Store(self.database, create=create) as store:
            yield store

    def run(self, store: "Store", task: "Task", *, apart: bool = False) -> None:
        """`apart` uses a child process, so that a crash in native code still gets a message."""
        from icdesk.engine.runtime import jobs

        try:
            with progress_line() as observer:
                if apart:
                    jobs.start(store, task, self.user)
                    summary = jobs.wait(store, task.job_name, observer)
                else:
                    summary = jobs.run_here(store, task, self.user, observer)
        except KeyboardInterrupt:
            say("Stopped. Finished work is kept, and the same command goes on from there.")
            raise
        say(summary)


def group(help: str) -> typer.Typer:
    # Plain help keeps rich, which is slow to import, out of `--help`.
    return typer.Typer(
        cls=SafeGroup,
        help=help,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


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

        keyword = functools.partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
        parameters = [
            *list(inspect.signature(function).parameters.values())[1:],
            keyword("context", annotation=typer.Context),
            keyword("db", annotation=Database, default=None),
            keyword("user", annotation=User, default=None),
        ]
        run.__dict__["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        app.command(name, epilog=f"\b\nExample:\n  icdesk {example}")(run)
        return function

    return register


def say(message: str) -> None:
    """A message for the person, on stderr."""
    from icdesk.tui.widgets.control_characters import displayable

    sys.stderr.write(f"{displayable(message)}\n")


def emit(text: str) -> None:
    """Data, on stdout."""
    from icdesk.tui.widgets.control_characters import displayable

    sys.stdout.write(f"{displayable(text)}\n")


def emit_json(value: object) -> None:
    import dataclasses
    import json

    emit(json.dumps(value, indent=2, default=dataclasses.asdict))


def emit_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, never wrapped or cut, so that they can be piped."""
    cells = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line in cells:
        emit("  ".join(map(str.ljust, line, widths)).rstrip())


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.3f}"
    return f"{value:,}" if isinstance(value, int) else "-" if value is None else str(value)


@contextmanager
def progress_line() -> Iterator["Observer"]:
    """One line that updates on a terminal. In a log, a line for each stage and each tenth."""
    from rich.console import Console
    from rich.text import Text

    from icdesk.db.jobs import Job
    from icdesk.engine.runtime.jobs import describe
    from icdesk.tui.widgets.control_characters import displayable

    console = Console(stderr=True)
    last = None

    def show(job: Job) -> None:
        nonlocal last
        step = (job.message, 10 * job.done // max(job.total, 1))
        if console.is_terminal:
            status.update(Text(displayable(describe(job))))
        elif step != last:
            say(describe(job))
        last = step

    with console.status("starting", spinner="line", refresh_per_second=2) as status:
        yield show
