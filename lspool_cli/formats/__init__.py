"""The formats: one module each, and this table. A module is imported when its format is first used.

A module has `read(source)` and `write(graph, file)`, or one of them, and may add `losses(graph)`. A format of several
files has `members(main)`, which lists them. `reading` and `writing` pick a line of the table for a path.
"""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

from lspool_cli.core.errors import UsageError

# The reading options that a format can have a use for. --from and the node table's options apply to all.
EDGES = frozenset({"directed", "weight_column"})
TEXT = EDGES | {"encoding"}
TABLE = EDGES | {"columns", "bipartite"}
TEXT_TABLE = TABLE | {"encoding", "header"}

ALL = "node edge graph dataset"
BOM = rb"(?:\xef\xbb\xbf)?"


@dataclass(frozen=True)
class Format:
    name: str  # also its module's, in this folder
    suffixes: tuple[str, ...]
    reads: frozenset[str] | None  # the reading options that apply, or None if it is not read
    holds: str | None  # which of node, edge and graph attributes and datasets are written, or None if it is not
    signature: bytes | None = None  # a pattern for its first bytes, which overrules a file's suffix
    aliases: tuple[str, ...] = ()
    main: str | None = None  # for a format of several files, the name of the one that stands for them all
    fetches: bool = False  # whether its module's `fetch(name)` downloads public datasets
    splits: bool = False  # whether other tools read one graph to a file, although it can hold a dataset
    trains: bool = False  # whether it is the input of a GNN, which gets each kind of node as a histogram

    @property
    def module(self) -> ModuleType:
        return import_module(f"{__name__}.{self.name}")

    def can_hold(self, what: str) -> bool:
        return what in (self.holds or "").split()


XML = BOM + rb"\s*<(?:\?xml|!--|!DOCTYPE|(?:\w+:)?graphml)|\xff\xfe<\0\?|\xfe\xff\0<\0\?"
FORMATS = {
    format.name: format
    for format in [
        Format("graphml", (".graphml", ".xml"), TEXT, ALL, XML, splits=True),
        Format("edgelist", (".edges", ".edgelist", ".txt", ".el"), TEXT_TABLE, ""),
        Format("csv", (".csv",), TEXT_TABLE, "edge dataset"),
        Format("tsv", (".tsv", ".tab"), TEXT_TABLE, "edge dataset"),
        Format("parquet", (".parquet",), TABLE, "edge dataset", rb"PAR1"),
        Format("mtx", (".mtx",), TEXT, "", BOM + rb"\s*%+ ?(?i:MatrixMarket)", ("matrix-market", "matrixmarket")),
        Format("tu", (".zip",), TEXT, ALL, main="*_A.txt", fetches=True, trains=True),
        Format("gexf", (".gexf",), None, "node edge"),
        Format("gml", (".gml",), None, "node edge graph"),
        Format("dot", (".dot", ".gv"), None, "node edge graph"),
        Format("json", (".json",), None, "node edge graph", aliases=("node-link",)),
        Format("npz", (".npz",), None, ALL),
        Format("pt", (".pt",), None, ALL, aliases=("pyg",), trains=True),
    ]
}
DEFAULT_INPUT, DEFAULT_OUTPUT = FORMATS["edgelist"], FORMATS["graphml"]
READ = [format for format in FORMATS.values() if format.reads is not None]
WRITTEN = [format for format in FORMATS.values() if format.holds is not None]


def names(formats: list[Format]) -> str:
    return ", ".join(format.name for format in formats)


FROM_HELP, TO_HELP = f"{names(READ)}.", f"{names(WRITTEN)}."


def by_suffix(suffix: str) -> Format | None:
    return next((format for format in FORMATS.values() if suffix in format.suffixes), None)


def input_named(name: str) -> Format:
    return _named(name, READ, "--from")


def output_named(name: str) -> Format:
    return _named(name, WRITTEN, "--to")


def _named(name: str, formats: list[Format], option: str) -> Format:
    for format in formats:
        if name.lower() in (format.name, *format.aliases) or f".{name.lower()}" in format.suffixes:
            return format
    raise UsageError(f"{option} {name} is not one of {names(formats)}")
