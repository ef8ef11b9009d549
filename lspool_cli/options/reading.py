"""The options of everything that reads a graph."""

from dataclasses import dataclass
from functools import partial

from lspool_cli.core.errors import UsageError
from lspool_cli.formats import FROM_HELP
from lspool_cli.options.group import Options, option
from lspool_cli.options.kinds import FLAG, PATH, TEXT

reading = partial(option, panel="Reading")


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Options):
    """None leaves the choice to the file."""

    format: str | None = reading(TEXT, "FORMAT", FROM_HELP, flags=("--from",))
    directed: bool | None = reading(FLAG, None, "Override the file.", flags=("--directed/--undirected",))
    header: bool | None = reading(FLAG, None, "Whether an edge list has one.", flags=("--header/--no-header",))
    weight_column: str | None = reading(TEXT, "COL", "A name, a number from 1, or none.")
    encoding: str | None = reading(TEXT, "NAME", "Of text that is not UTF-8.")
    node_table: str | None = reading(PATH, "FILE", "Node attributes, matched by name.")
    node_key: str | None = reading(TEXT, "COL", "The node table's column of names.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.node_key is not None and self.node_table is None:
            raise UsageError("--node-key has no effect without --node-table")
