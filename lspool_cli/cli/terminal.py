"""The terminal: data goes to stdout, and everything else to stderr. Users' text is never markup."""

import json
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TextIO

from lspool_cli.core.errors import UsageError
from lspool_cli.core.text import printable
from lspool_cli.io.files.paths import STDOUT, descriptor_of
from lspool_cli.options.commands import PrintOptions

if TYPE_CHECKING:
    from rich.progress import Progress
    from rich.table import Table

BAR_DELAY_SECONDS = 0.5  # a shorter run shows no progress bar, which would only flicker
LOG_SECONDS = 30
LEAST_WIDTH = 80  # a narrower terminal wraps the lines, where Rich would cut numbers and names short


def check_stdout(printing: PrintOptions, outputs: Iterable[str]) -> None:
    if printing.json and STDOUT in map(descriptor_of, outputs):
        raise UsageError("--json prints to stdout, so no output can be - as well; name a file")


def print_error(error: object) -> None:
    print_line(f"error: {error}")


def print_line(text: object) -> None:
    _write(f"{printable(text)}\n", sys.stderr)


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print_line(f"note: {note}")


def print_json(value: Any) -> bool:
    """Returns false if this line found the pipe closed."""
    return _write(f"{json.dumps(value)}\n", sys.stdout)


def _write(text: str, stream: TextIO) -> bool:
    """A reader that has gone, as `head` does, must not stop a run that has files to write."""
    try:
        print(text, end="", file=stream, flush=True)
    except BrokenPipeError:
        discard(stream)
        return False
    return True


def discard(stream: TextIO) -> None:
    """Sends whatever else is written to this stream nowhere."""
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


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
    console.width = 1000 if data and not console.is_terminal else max(console.width, LEAST_WIDTH)
    with console.capture() as captured:
        for item in items:
            console.print(printable(item) if isinstance(item, str) else item)
    _write(captured.get(), sys.stdout if data else sys.stderr)


@contextmanager
def progress_bar(title: str, quiet: bool | None, logs: bool = False) -> Iterator[Callable[..., None]]:
    """Yields `update(done, detail="")`, with `done` from 0 to 1. It shows at a terminal only, and then clears.

    With `logs`, a file or a pipe gets the detail as a line now and then.
    """
    if quiet or not sys.stderr.isatty():
        logged = time.monotonic()

        def log(_: float, detail: str = "") -> None:
            nonlocal logged
            if logs and detail and not quiet and time.monotonic() > logged + LOG_SECONDS:
                print_line(f"{title}: {detail}")
                logged = time.monotonic()

        yield log
        return
    bars: list[Progress] = []
    latest: dict[str, Any] = {"completed": 0, "detail": ""}

    def update(done: float, detail: str = "") -> None:
        latest.update(completed=done, detail=detail)
        for bar in bars:
            bar.update(bar.task_ids[0], **latest)

    timer = threading.Timer(BAR_DELAY_SECONDS, lambda: bars.append(_start_bar(title, latest)))
    timer.start()
    try:
        yield update
    finally:
        timer.cancel()
        timer.join()
        for bar in bars:
            bar.stop()


def _start_bar(title: str, state: dict[str, Any]) -> "Progress":
    from rich import progress
    from rich.console import Console

    columns = [
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(20),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[detail]}", markup=False),
    ]
    bar = progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty())
    bar.add_task(printable(title)[-24:], total=1, **state)
    bar.start()
    return bar
