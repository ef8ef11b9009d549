"""The Typer application: its commands, and the options of `lspool` itself."""

import inspect
import os
import shutil
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from lspool_cli.cli.parsing import spread_groups
from lspool_cli.cli.terminal import LEAST_WIDTH
from lspool_cli.core.errors import UsageError
from lspool_cli.core.version import __version__

COMMANDS = ("pool", "train", "predict", "compare", "export", "lift")  # each is a function in the module of its name


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        print(f"lspool {__version__}")
        raise typer.Exit


def lspool(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Turn a big graph into a small one that still behaves like it.

    \b
    Examples:
      # Draw a network as 20 named groups, on a page to explore
      lspool pool emails.csv --nodes 20 -o overview.html
      # Shrink a road network to a tenth, and keep its routes
      lspool pool roads.graphml --preserve distances --ratio 0.1 -o r.graphml
      # Learn to classify graphs, and then classify new ones
      lspool train PROTEINS.zip -o model.safetensors
      lspool predict new/ -w model.safetensors

    Start with lspool pool --help. Each command has such a page.
    """


def _join_lines(docstring: str) -> str:
    """Typer wraps each line by itself, so a paragraph must be one line. One that starts with \\b keeps its lines."""
    paragraphs = inspect.cleandoc(docstring).split("\n\n")
    return "\n\n".join(text if text.startswith("\b") else text.replace("\n", " ") for text in paragraphs)


def build_app(names: Sequence[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(callback=lspool, context_settings={"help_option_names": ["-h", "--help"]})
    for name in names:
        module = import_module(f"{__package__}.commands.{name}")
        command, common = getattr(module, name), getattr(module, "COMMON_OPTIONS", ())
        app.command(name, help=_join_lines(command.__doc__))(spread_groups(command, common))
    return app


def invoke(arguments: list[str]) -> int:
    """Runs a command line, and returns its exit status. Errors are left to the caller.

    Typer only parses. The command runs afterwards, because Typer would take Ctrl-C and a closed pipe for its own.
    """
    word = arguments[0]
    if word not in COMMANDS and not word.startswith("-"):
        if os.path.exists(word):
            raise UsageError(f"name a command before the file, as in lspool pool {word}; see lspool --help")
        raise UsageError(f"No such command {word!r}; there are {', '.join(COMMANDS)}; see lspool --help")
    named = [word] if word in COMMANDS else []  # a run builds only its own command, which is quicker
    os.environ.setdefault("TERMINAL_WIDTH", str(max(shutil.get_terminal_size().columns, LEAST_WIDTH)))  # for the help
    try:
        parsed = typer.main.get_command(build_app(named or COMMANDS)).main(arguments, "lspool", standalone_mode=False)
    except typer.TyperException as error:
        raise UsageError(f"{error.format_message().rstrip('.')}; see {' '.join(['lspool', *named])} --help") from None
    except SystemExit as stop:
        if isinstance(stop.__context__, BrokenPipeError):  # the help's reader has gone, which is no error
            return 0
        raise
    return (parsed() if callable(parsed) else parsed) or 0
