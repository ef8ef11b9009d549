"""Clusters that the user gives: by --group-by, --partition, --start-from or --assignment."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Index, inverse_of
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.text import list_names
from lspool_cli.graph.columns import codes, value_names
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.prefixes import cut_prefixes, list_paths
from lspool_cli.graph.roles import NO_TYPE, node_type, node_types
from lspool_cli.io.files.source import Source
from lspool_cli.io.tables.assignments import AssignmentFile, read_bare_column
from lspool_cli.options.drawing import DrawOptions
from lspool_cli.options.formats import FORMATS
from lspool_cli.options.pooling import PoolOptions

NAME_THE_NODES = "name each group's node, in a table of node and group or in a mapping"


def _name_combinations(columns: list[pl.Series]) -> pl.Series:
    """Each node's values joined by slashes, as in `ann/liver`, and null if it lacks one of them."""
    texts = [value_names(column).replace("", None) for column in columns]
    if len(texts) > 1:  # a value that holds a slash is quoted, so that different combinations never share a name
        quoted = ['"' + text.str.replace_all('"', '""') + '"' for text in texts]
        texts = [safe.zip_with(text.str.contains('[/"]'), text) for safe, text in zip(quoted, texts, strict=True)]
    return pl.select(pl.concat_str(texts, separator="/")).to_series()


def find_given_groups(graph: Graph, options: PoolOptions) -> tuple[pl.Series, list[str]]:
    """Each node's group as the options give it, as text or null, and notes on what does not match."""
    partition, notes = options.partition, list[str]()
    if options.group_by_prefix:
        group = cut_prefixes(list_paths(graph), options.group_by_prefix)
    elif partition is None:
        nothing = pl.Series(dtype=pl.String)  # an empty graph need not have the attributes
        group = _name_combinations([graph.node_data.get(name, nothing) for name in options.group_by or ()])
    elif isinstance(partition, Mapping):
        rows = pl.DataFrame(list(partition.items()), {"node": pl.String, "cluster": pl.String}, orient="row")
        group, notes = _match_by_name(graph, rows, None)
    elif isinstance(partition, tuple):
        group, notes = _match_by_order(graph, pl.Series(partition, dtype=pl.String), None)
    elif (column := read_bare_column(source := Source.load(partition))) is not None:
        group, notes = _match_by_order(graph, column, source.name)
    else:
        file = AssignmentFile.read(source, graph.names)
        group, notes = _match_by_name(graph, file.at(None), file.name)
        notes += file.notes
    if group.has_nulls():
        notes.append(f"{group.null_count():,} nodes are in no group, and stay alone")
    if (types := node_types(graph)) is not None:  # a group of several types becomes one for each, such as north/user
        nodes = pl.DataFrame({"group": group, "type": types})
        is_mixed = nodes.select(pl.col("type").n_unique().over("group") > 1).to_series() & group.is_not_null()
        notes += [f"groups are split by {node_type(graph)}; --node-type {NO_TYPE} keeps them whole"] * is_mixed.any()
        group = (group + "/" + types).zip_with(is_mixed, group)
    return group, notes


def _match_by_name(graph: Graph, rows: pl.DataFrame, file: str | None) -> tuple[pl.Series, list[str]]:
    """Each node's group, and notes."""
    group, unknown, _ = match_clusters(graph, rows, "the partition", file)
    return group, [
        f"the partition names {len(unknown):,} nodes that the graph lacks, such as {name!r}" for name in unknown[:1]
    ]


def _match_by_order(graph: Graph, groups: pl.Series, file: str | None) -> tuple[pl.Series, list[str]]:
    """Each node's group, and notes, from groups that are listed in node order.

    An edge list has no order of nodes. Tools go by the nodes' numbers, or else by where each first appears. Where the
    less usual order fits the edges better, the groups may well be meant that way, so they are refused.
    """
    miscount = f"the partition has {len(groups):,} groups in a row for {graph.node_count:,} nodes; {NAME_THE_NODES}"
    is_ordered = graph.format is None or FORMATS[graph.format].orders_nodes or graph.graph_count > 1
    numbers = graph.names.cast(pl.Int64, strict=False)
    are_numbers = not numbers.has_nulls() and numbers.is_unique().all()
    numbered = _find_rows_by_number(numbers.to_numpy(), len(groups)) if are_numbers and not is_ordered else None
    if numbered is None and len(groups) != graph.node_count:
        raise LspoolError(miscount, file)
    if is_ordered:
        return groups, []

    def count_cut_edges(group: pl.Series) -> int:
        code = codes(group)
        return int(np.count_nonzero(code[graph.source] != code[graph.target]))

    if numbered is not None:
        group, order = groups.gather(numbered), f"by their numbers, from {numbers[0] - numbered[0]}"
        is_doubtful = len(groups) == graph.node_count and count_cut_edges(groups) < count_cut_edges(group)
    else:
        group, order = groups, "as they first appear among the edges"
        rival = groups.gather(inverse_of((numbers if are_numbers else graph.names).arg_sort().to_numpy()))
        fits_better = 2 * count_cut_edges(rival) < count_cut_edges(group)
        is_doubtful = bool(graph.node_data) or fits_better or (are_numbers and not rival.equals(group))
    if is_doubtful:
        orders = "sorted, or as they first appear" + ", or as in a node table" * bool(graph.node_data)
        raise LspoolError(f"the partition could list this edge list's nodes {orders}; {NAME_THE_NODES}", file)
    return group, [f"the partition is taken to list the nodes {order}"]


def _find_rows_by_number(numbers: Index, count: int) -> Index | None:
    """Each node's row, if the nodes' numbers run from 0 or from 1 to the last row. Nodes without edges leave gaps."""
    first = numbers.min(initial=2)
    return numbers - first if first in (0, 1) and numbers.max() - first == count - 1 else None


class Match(NamedTuple):
    cluster: pl.Series  # of each of the graph's nodes, or null
    unknown: pl.Series  # the listed nodes that the graph lacks
    unlisted: int  # how many of the graph's nodes are not listed


def match_clusters(graph: Graph, rows: pl.DataFrame, title: str, file: str | None) -> Match:
    """Matches rows of node and cluster to the graph. A node with several rows goes by its largest share."""
    nodes = pl.DataFrame({"graph": graph.graph_names.gather(graph.node_graph), "node": graph.names})
    keys = ["graph", "node"] if graph.graph_count > 1 and "graph" in rows and rows["graph"].n_unique() > 1 else ["node"]
    rows = rows.sort("share", descending=True, maintain_order=True) if "share" in rows else rows
    rows = rows.unique(keys, keep="first", maintain_order=True)
    unknown = rows.join(nodes, on=keys, how="anti", maintain_order="left")["node"]
    if len(unknown) == rows.height and graph.node_count:
        examples = f"it has {list_names(unknown.head(2))}, the graph {list_names(graph.names.head(2))}"
        raise LspoolError(f"{title} names no node of the graph: {examples}", file)
    found = nodes.join(rows.with_columns(listed=True), on=keys, how="left", maintain_order="left")
    return Match(found["cluster"], unknown, found["listed"].null_count())


class Changes(NamedTuple):
    """Counts of nodes. One has moved if its cluster at the last level has another name than before."""

    new: int
    gone: int
    moved: int


class Earlier(NamedTuple):
    """The clusters of the run that --start-from names."""

    clusters: list[pl.Series]  # for each level, the earlier cluster of each of the graph's nodes, or null
    counts: tuple[int, ...]  # how many clusters each level had
    new: int
    gone: int

    @classmethod
    def of(cls, file: AssignmentFile, graph: Graph) -> "Earlier":
        levels = [file.at(level) for level in file.levels]
        matches = [match_clusters(graph, rows, "the earlier assignment", file.name) for rows in levels]
        counts = tuple(max(rows["cluster"].drop_nulls().n_unique(), 1) for rows in levels)
        return cls([match.cluster for match in matches], counts, matches[-1].unlisted, len(matches[-1].unknown))

    def count_changes(self, cluster: pl.Series) -> Changes:
        return Changes(self.new, self.gone, int((self.clusters[-1] != cluster).sum()))


class Assigned(NamedTuple):
    """A graph with the clusters of an assignment file, which outputs show as they show a `Result`."""

    source: Graph
    file: AssignmentFile | None = None

    @classmethod
    def load(cls, source: Graph, options: DrawOptions) -> "Assigned":
        """Reads --assignment, which may be a pipe, once for all the outputs."""
        return cls(source, AssignmentFile.load(options.assignment, options.encoding) if options.assignment else None)
