"""The table of formats. Each has a module of its name in `io.formats`."""

from dataclasses import dataclass

from lspool_cli.core.errors import UsageError

# The reading options that a format can have a use for. --from and the node table's options apply to all.
EDGES = frozenset({"directed", "weight_column"})
TEXT = EDGES | {"encoding"}
TABLE = EDGES | {"columns", "bipartite", "missing"}
TEXT_TABLE = TABLE | {"encoding", "header"}

ALL = "node edge graph dataset"
BOM = rb"(?:\xef\xbb\xbf)?"


@dataclass(frozen=True)
class Format:
    name: str  # also the name of its module
    suffixes: tuple[str, ...]
    reads: frozenset[str]  # the reading options that apply
    holds: str | None  # which of node, edge and graph attributes and datasets are written, or None if it is not
    signature: bytes | None = None  # a pattern for its first bytes, which overrules a file's suffix
    aliases: tuple[str, ...] = ()
    main: str | None = None  # for a format of several files, the name of the one that stands for them all
    fetches: bool = False  # whether its module's `fetch(name)` downloads public datasets
    splits: bool = False  # whether other tools read one graph to a file, although it can hold a dataset
    trains: bool = False  # whether it is the input of a GNN, which gets each kind of node as a histogram
    orders_nodes: bool = True  # whether it lists its nodes, so that they have an order

    def can_hold(self, what: str) -> bool:
        return what in (self.holds or "").split()


ZIP = rb"(?s)PK\x03\x04.{26}"  # the first member's name follows
XML = BOM + rb"\s*<(?:\?xml|!--|!DOCTYPE|(?:\w+:)?graphml)|\xff\xfe<\0\?|\xfe\xff\0<\0\?"
GEXF = BOM + rb"(?s:(?:\s|<\?.*?\?>|<!--.*?-->)*+<(?:\w+:|!DOCTYPE\s+)?gexf|.{0,200}<\0g\0e\0x\0f)"
GML = BOM + rb"(?:\s|(?:Creator|Version|#).*)*+graph\s*\[\s*[A-Za-z#\]]"
DOT = (
    BOM + rb"""(?i:(?:\s|(?://|#).*|/\*(?s:.*?)\*/)*+(?:strict\s+)?(?:di)?graph\b(?:"[^"]*"|[^\n{,"])*+\s*\{(?!['}]))"""
)
JSON = BOM + rb'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:'
GEOJSON = BOM + (  # a feature or a line, before any member of the other kinds of JSON
    rb'(?s:\s*\{(?:(?!"(?:nodes|links|edges|elements|graph)"\s*:).)*?'
    rb'"(?:type"\s*:\s*"Feature(?:Collection)?"|coordinates"\s*:\s*\[\s*\[))'
)
PAJEK = BOM + rb"(?i:(?:\s|[%#].*)*+\*(?:network\b|vertices\s+\d))"
DIMACS = BOM + rb"(?:\s|c\b.*)*+p[ \t]+(?:sp|edges?|col|max|min|tw|td|ds|cep)[ \t]+\d+[ \t]+\d+\s"
XLSX = ZIP + rb"(?:\[Content_Types|_rels/|xl/|docProps/)"
MTX = BOM + rb"\s*%+ ?(?i:MatrixMarket)"

FORMATS = {  # where two signatures match, the later one counts
    format.name: format
    for format in [
        Format("graphml", (".graphml", ".xml"), TEXT, ALL, XML, splits=True),
        Format("edgelist", (".edges", ".edgelist", ".txt", ".el"), TEXT_TABLE, "", orders_nodes=False),
        Format("csv", (".csv",), TEXT_TABLE, "edge dataset", orders_nodes=False),
        Format("tsv", (".tsv", ".tab"), TEXT_TABLE, "edge dataset", orders_nodes=False),
        Format("parquet", (".parquet",), TABLE, "edge dataset", rb"PAR1", orders_nodes=False),
        Format("xlsx", (".xlsx", ".xlsm"), TABLE | {"header", "sheet"}, None, XLSX, orders_nodes=False),
        Format("matrix", (), TEXT | {"header", "sheet", "bipartite", "missing"}, None),
        Format("mtx", (".mtx",), TEXT | {"bipartite"}, "", MTX, ("matrix-market", "matrixmarket")),
        Format("adjlist", (".adjlist",), frozenset({"directed", "encoding"}), None, orders_nodes=False),
        Format("metis", (".graph", ".metis"), TEXT, ""),
        Format("dimacs", (".gr", ".dimacs", ".col", ".clq"), TEXT, None, DIMACS),
        Format("sif", (".sif",), frozenset({"directed", "encoding"}), None, orders_nodes=False),
        Format("sdf", (".sdf", ".sd", ".mol"), frozenset({"encoding"}), None, rb"(?:.*\n){3}[ \d]{6}.*V[23]000\s"),
        Format("smi", (".smi", ".smiles"), frozenset({"encoding", "missing"}), None, aliases=("smiles",)),
        Format("pajek", (".net", ".paj"), TEXT, None, PAJEK),
        Format("gexf", (".gexf",), TEXT, "node edge graph", GEXF),
        Format("gml", (".gml",), TEXT, "node edge graph", GML),
        Format("dot", (".dot", ".gv"), TEXT, "node edge graph", DOT),
        Format("json", (".json", ".cyjs"), TEXT, "node edge graph", JSON, ("node-link",)),
        Format("geojson", (".geojson",), TEXT | {"columns"}, "node edge graph", GEOJSON, orders_nodes=False),
        Format("npz", (".npz",), EDGES, ALL, ZIP + rb"[ -~]{1,200}?\.npy"),
        Format("pt", (".pt", ".pth"), EDGES, ALL, ZIP + rb"[^/]{0,200}/data\.pkl", ("pyg",), trains=True),
        Format("tu", (".zip",), TEXT, ALL, main="*_A.txt", fetches=True, trains=True),
        Format("ogb", (), EDGES, None, main="num-node-list.csv*"),
    ]
}
DEFAULT_INPUT, DEFAULT_OUTPUT = FORMATS["edgelist"], FORMATS["graphml"]
READ = list(FORMATS.values())
WRITTEN = [format for format in FORMATS.values() if format.holds is not None]


def names(formats: list[Format]) -> str:
    return ", ".join(format.name for format in formats)


FROM_HELP = f"The input's format, where its name and content do not show it: {names(READ)}."
TO_HELP = f"The output's format, where its name does not show it: {names(WRITTEN)}; or html, png or svg for a picture."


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
