"""The Typer application."""

from typing import Annotated

import typer

from lspool_cli import __version__
from lspool_cli.cli.commands import compare, export, lift, pool, predict, train
from lspool_cli.cli.commands.parsing import PanelledCommand, QuickGroup, with_groups
from lspool_cli.core.startup import defer_unused_imports

app = typer.Typer(
    cls=QuickGroup,
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"lspool {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Turn a big graph into a small one that still behaves like it.

    \b
    Examples:
      lspool pool roads.graphml --ratio 0.1 -o small.graphml --assignment a.csv
      lspool export roads.graphml --assignment a.csv -o picture.html
      lspool compare roads.graphml
      lspool train PROTEINS.zip -o model.safetensors
    """
    defer_unused_imports()


for command in (pool.pool, train.train, predict.predict, compare.compare, export.export, lift.lift):
    app.command(cls=PanelledCommand)(with_groups(command))
