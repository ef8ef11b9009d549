"""Assignment files: lspool's own assignment or members table, or anyone's partition of node and cluster."""

import re
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import numpy as np
import polars as pl
import scipy

from lspool_cli.core.arrays import Index, owners_of, sum_by
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.text import list_names
from lspool_cli.graph.assignment import Assignment
from lspool_cli.graph.columns import Columns, as_numbers, find
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.sparse import Csr
from lspool_cli.io.files.source import Source
from lspool_cli.io.tables.header import find_header
from lspool_cli.io.tables.plain import load_table, read_columns
from lspool_cli.io.values import MARKERS, blank_words, floats, names_of
from lspool_cli.options.pooling import MOST_LEVELS
from lspool_cli.options.reading import ReadOptions

NODE_NAMES = ("node", "id", "node_id", "vertex", "name")
CLUSTER_NAMES = ("cluster", "community", "partition", "part", "group", "modularity_class", "membership", "module")
CLUSTER_WORDS = re.compile(r"(?i)cluster|communit|partition|modul(?:e|arity)|member|leiden|louvain|block|group")
LEVEL_NAMES = tuple(f"cluster_{level}" for level in range(1, MOST_LEVELS + 1))  # the columns of a members table


@dataclass(frozen=True)
class Clustering:
    """One level of an assignment, matched to a graph."""

    assignment: Assignment
    names: pl.Series  # of the clusters
    owner: Index  # each cluster's graph


@dataclass(frozen=True)
class AssignmentFile:
    name: str
    rows: pl.DataFrame  # graph, level, node, cluster, share, outside
    notes: tuple[str, ...] = ()  # on columns that were picked by their values

    @classmethod
    def load(cls, path: str | Path, encoding: str | None = None) -> "AssignmentFile":
        return cls.read(Source.load(path, ReadOptions(encoding=encoding)))

    @classmethod
    def read(cls, source: Source, names: pl.Series | None = None) -> "AssignmentFile":
        """The `names` of a graph's nodes help to find the column that holds them."""
        headings = (*NODE_NAMES, *CLUSTER_NAMES, "label")
        columns = read_columns(source, headings, ("graph", *headings, *LEVEL_NAMES))
        if "node" in columns and LEVEL_NAMES[0] in columns:
            columns = _stack_levels(columns)
        node, cluster = _find_columns(source, columns, names)
        is_named = len(columns) == 2 or cluster in CLUSTER_NAMES
        count, is_listed_once = len(columns[node]), columns[node].is_unique().all()
        numbers = {}
        for name in ("level", "share"):
            ones = pl.repeat(1.0, count, eager=True)
            cells = columns.get(find(columns.keys() - {node, cluster}, name) or "", ones)
            numbers[name] = floats(cells) if as_numbers(cells) is None else cells.cast(pl.Float64, strict=False)
            is_valid = numbers[name].is_between(0, 1e9).fill_null(False).all()
            if is_listed_once and (cluster != "cluster" or numbers[name].n_unique() > 1):
                numbers[name] = ones  # an attribute that happens to be called so
            elif not is_valid:
                raise source.error(f"every {name} must be a number from 0 up")
        role = columns.get(find(columns, "role") or "", pl.repeat("", count, eager=True)).cast(pl.String)
        rows = pl.DataFrame(
            {"node": names_of(columns[node]), "cluster": _name_groups(columns[cluster], columns[node]), **numbers}
        )
        rows = rows.with_columns(graph=columns.get("graph", pl.lit("1")), outside=role.eq_missing("outside"))
        if rows["node"].has_nulls() or rows["graph"].has_nulls():
            raise source.error("a row names no node or no graph; fill it in or remove it")
        if "share" not in map(str.lower, columns):
            rows = rows.unique(maintain_order=True)
            if len(twice := rows.filter(pl.struct("graph", "level", "node").is_duplicated())):
                raise source.error(f"node {twice['node'][0]!r} is in two clusters; keep one, or add a share column")
        notes = () if is_named else (f"the groups are taken from the column {cluster}, and their nodes from {node}",)
        return cls(source.name, rows.with_columns(pl.col("level").cast(pl.Int64)), notes)

    @property
    def levels(self) -> list[int]:
        return self.rows["level"].unique().sort().to_list() or [1]

    def at(self, level: int | None) -> pl.DataFrame:
        """The rows of a level, by default the last."""
        if level is not None and level not in self.levels:
            raise LspoolError(f"there is no level {level}; this assignment has {list_names(self.levels)}", self.name)
        return self.rows.filter(pl.col("level") == (self.levels[-1] if level is None else level))

    def match(self, graph: Graph, level: int | None) -> Clustering:
        rows = self.at(level)
        if graph.graph_count == 1 and rows["graph"].n_unique() == 1:
            rows = rows.with_columns(graph=pl.lit(graph.graph_names[0]))
        nodes = pl.DataFrame({"graph": graph.graph_names.gather(graph.node_graph), "node": graph.names})
        keys = ["node"] if rows["graph"].n_unique() == 1 and graph.names.is_unique().all() else ["graph", "node"]
        if len(unknown := rows.join(nodes, on=keys, how="anti", maintain_order="left")):
            raise LspoolError(
                f"node {unknown['node'][0]!r} is not in the graph; was this assignment made from another graph?",
                self.name,
            )
        if len(absent := nodes.join(rows, on=keys, how="anti", maintain_order="left")):
            raise LspoolError(
                f"{len(absent):,} of the graph's nodes are not listed, such as {absent['node'][0]!r}", self.name
            )
        rows = nodes.with_row_index("place").join(rows, on=keys, maintain_order="left_right")
        outside = np.zeros(graph.node_count, bool)
        outside[rows.filter(pl.col("outside") | pl.col("cluster").is_null())["place"].to_numpy()] = True
        shares, clusters = share_matrix(rows, graph.node_count)
        return Clustering(
            Assignment.of_shares(shares, None, outside),
            clusters["cluster"],
            graph.node_graph[clusters["place"].to_numpy()],
        )


def read_bare_column(source: Source) -> pl.Series | None:
    """The groups of a file that names no nodes, as METIS and Pajek write it; or None for a wider table."""
    table = load_table(source)
    if not len(table) or table.below(table.row(0)[0].lower().startswith("*vertices")).width != 1:
        return None

    def is_heading(row: list[str]) -> bool:
        is_likely = find(row, *CLUSTER_NAMES) or CLUSTER_WORDS.search(row[0]) or row[0].lower().startswith("*vertices")
        return bool(is_likely) and sum(bool(CLUSTER_WORDS.search(cell)) for cell in table.sample(0)) < 2

    cells = table.under(find_header(table, is_heading)).column(0)
    numbers = as_numbers(cells := _name_groups(cells, cells.clear()))  # NumPy writes 1 as 1.0e+00
    return names_of(cells if numbers is None else numbers)


def _name_groups(cells: pl.Series, nodes: pl.Series) -> pl.Series:
    """As in any attribute, a word such as NA among numbers means no group, unless it is a node's name."""
    groups = names_of(cells)
    known = blank_words(groups, [word for word in MARKERS if word in groups and word not in names_of(nodes)])
    return known if known is not groups and as_numbers(known) is not None else groups


def _find_columns(source: Source, columns: Columns, names: pl.Series | None) -> tuple[str, str]:
    """The columns of nodes and of clusters: by their headings, or else by what they hold."""
    node, cluster = find(columns, *NODE_NAMES), find(columns, *CLUSTER_NAMES)
    if len(columns) == 2:
        node = node or next(name for name in columns if name != (cluster or find(columns, "label")))
        return node, next(name for name in columns if name != node)
    if names is not None and len(columns) > 2:
        likely = [node] if node else list(columns)[:1]
        likely += [name for name in columns if columns[name].dtype == pl.String and columns[name].is_unique().all()]
        node = max(likely, key=lambda name: (name != cluster) * names_of(columns[name]).is_in(names.implode()).sum())
    if node and not cluster:
        rest = [name for name in columns if name not in (node, "graph") and _may_hold_groups(columns[name])]
        fitting = [name for name in rest if CLUSTER_WORDS.search(name)] or [name for name in rest if name == "label"]
        fitting = fitting or rest
        if len(fitting) > 1:
            raise source.error(f"the clusters could be in any of {list_names(fitting)}; call the right column cluster")
        cluster = next(iter(fitting), None)
    if node is None or cluster is None or node == cluster:
        raise source.error(f"an assignment needs a node and a cluster column, and this has {list_names(columns)}")
    return node, cluster


def _may_hold_groups(column: pl.Series) -> bool:
    """Whether its values repeat, and are not fractions."""
    return column.drop_nulls().is_duplicated().any() and (not column.dtype.is_float() or (column % 1 == 0).all())


def _stack_levels(members: Columns) -> Columns:
    """A members table as an assignment, with a row for each node at each level."""
    keys = {name: members[name] for name in ("graph", "node") if name in members}
    levels = [
        pl.DataFrame(keys | {"cluster": names_of(members[name])}).with_columns(level=level)
        for level, name in enumerate(takewhile(members.__contains__, LEVEL_NAMES), 1)
    ]
    return pl.concat(levels).to_dict()


def share_matrix(rows: pl.DataFrame, count: int) -> tuple[Csr, pl.DataFrame]:
    """From rows whose nodes are numbered by `place`: the shares, and the first row of each cluster."""
    rows = rows.filter(pl.col("cluster").is_not_null() & (pl.col("share") > 0))
    clusters = rows.unique(["graph", "cluster"], keep="first", maintain_order=True)
    numbered = clusters.select("graph", "cluster").with_row_index("column")
    column = rows.join(numbered, on=["graph", "cluster"], maintain_order="left")["column"].to_numpy().astype(np.int32)
    place, share = rows["place"].to_numpy().astype(np.int32), rows["share"].to_numpy()
    return scipy.sparse.csr_array(
        (share / sum_by(place, share, count)[place], (place, column)), (count, len(clusters))
    ), clusters


def named_centres(graph: Graph, names: pl.Series, shares: Csr) -> Index:
    """The member that each cluster is named after, or −1. Where most have none, the likeness of the rest is chance."""
    node = owners_of(shares.indptr)
    is_namesake = (graph.names.gather(node) == names.gather(shares.indices)).to_numpy()
    centres = np.full(len(names), -1)
    if is_namesake.sum() > (~names.str.ends_with("*")).sum() / 2:  # a star ends a prefix
        centres[shares.indices[is_namesake]] = node[is_namesake]
    return centres


def read_cluster_values(source: Source, level: object) -> Columns:
    """A table of values for clusters, with their names under `node`.

    It may be what --clusters wrote, which has the names under `cluster`, and rows for other levels too.
    """
    if "node" in (values := read_columns(source, ["node"], ["graph", "node"])):
        return values
    if "cluster" not in (values := read_columns(source, ["cluster"], ["graph", "cluster"])):
        raise source.error("the values need a node column or a cluster column, which names each row's cluster")
    if "level" in values and values["level"].dtype.is_integer() and (is_wanted := values["level"] == level).any():
        values = {name: column.filter(is_wanted) for name, column in values.items() if name != "level"}
    return {"node" if name == "cluster" else name: column for name, column in values.items()}
