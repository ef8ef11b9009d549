"""The terminal: data goes to stdout, and everything else to stderr. Users' text is never markup."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from lspool_cli.core.text import printable

if TYPE_CHECKING:
    from rich.table import Table


def print_error(error: object) -> None:
    print_line(f"error: {error}")


def print_line(text: object) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print_line(f"note: {note}")


def print_json(value: Any) -> None:
    print(json.dumps(value), flush=True)


def make_table(*headings: str, title: str | None = None) -> "Table":
    """The first column is text, and the others are numbers."""
    from rich import box
    from rich.table import Table

    table = Table(
        title=title and printable(title), title_justify="left", title_style="bold", box=box.SIMPLE_HEAD, show_edge=False
    )
    table.pad_edge, table.padding = False, (0, 0)
    for number, heading in enumerate(headings):
        table.add_column(heading, justify="right" if number else "left", overflow="fold", no_wrap=number > 0)
    return table


def show(*items: Any, data: bool = False) -> None:
    """Prints tables and lines of text. `data` sends them to stdout, at whatever width they need."""
    from rich.console import Console

    console = Console(stderr=not data, markup=False, highlight=False, emoji=False)
    if data and not console.is_terminal:
        console.width = 1000
    for item in items:
        console.print(printable(item) if isinstance(item, str) else item)


@contextmanager
def progress_bar(title: str, quiet: bool) -> Iterator[Callable[..., None]]:
    """Yields `update(done, detail="")`, with `done` from 0 to 1. It shows at a terminal only, and then clears."""
    if quiet or not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich import progress
    from rich.console import Console

    columns = [
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(20),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[detail]}", markup=False),
    ]
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task(printable(title)[-24:], total=1, detail="")
        yield lambda done, detail="": bar.update(task, completed=done, detail=detail)
