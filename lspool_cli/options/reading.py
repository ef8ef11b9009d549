"""The options of everything that reads a graph."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from lspool_cli.core.errors import UsageError
from lspool_cli.options.formats import FROM_HELP
from lspool_cli.options.group import Options, option
from lspool_cli.options.kinds import FLAG, NAMES, PATH, TEXT, Kind, several

KEEP_WORDS = "none"  # as --missing

reading = partial(option, panel="Reading")


def _two_columns(value: Any) -> tuple[str, str]:
    source, target = NAMES.convert(value)
    return source, target


ENDS = Kind(str, "two different columns, such as from,to or 2,3", _two_columns)


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Options):
    """None leaves the choice to the file."""

    format: str | None = reading(TEXT, "FORMAT", FROM_HELP, flags=("--from",))
    directed: bool | None = reading(
        FLAG,
        None,
        "The edges have a direction. Default: as the file shows.",
        flags=("--directed/--undirected",),
    )
    header: bool | None = reading(
        FLAG,
        None,
        "A table's first row holds the names of its columns. Default: judged from the rows.",
        flags=("--header/--no-header",),
    )
    columns: tuple[str, ...] | None = reading(
        ENDS,
        "SOURCE,TARGET",
        "The two columns of a table that hold the ends of each edge, by name or by number from 1.",
    )
    bipartite: bool | None = reading(
        FLAG,
        None,
        "The two ends of an edge are different kinds of node, such as users and films.",
        flags=("--bipartite/--no-bipartite",),
    )
    missing: tuple[str, ...] | None = reading(
        several(TEXT, commas=False),
        "WORD",
        "A word that stands for no value in an end or a number of a table, such as NULL. Repeatable. With none, "
        "every word is kept as it is.",
    )
    sheet: str | None = reading(TEXT, "NAME", "The sheet to read, if an Excel workbook has several.")
    weight_column: str | None = reading(
        TEXT,
        "COL",
        "The column or attribute that holds each edge's weight, by name or by number from 1. With none, every edge "
        "weighs 1.",
    )
    encoding: str | None = reading(TEXT, "NAME", "The encoding of files that are not UTF-8, such as cp1252.")
    node_table: tuple[str, ...] | None = reading(
        several(PATH, commas=False),
        "FILE",
        "Add node attributes from a table that has a row for each node. Repeatable.",
    )
    node_key: tuple[str, ...] | None = reading(
        several(TEXT, commas=False),
        "COL",
        "The column of a node table that holds the nodes' names. Give one for all the tables, or one for each.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.node_key is not None and self.node_table is None:
            raise UsageError("--node-key has no effect without --node-table")
        if self.node_key and self.node_table and len(self.node_key) not in (1, len(self.node_table)):
            raise UsageError("give one --node-key for all node tables, or one for each --node-table")
