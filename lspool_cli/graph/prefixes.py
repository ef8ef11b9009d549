"""The prefixes of names such as `sklearn.utils.validation`, `src/io/csv.js` and `std::io::Read`."""

from typing import NamedTuple

import polars as pl

from lspool_cli.graph.assignment import Assignment, largest_in_rows
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import name_attribute, shown_names

MARK = r"(?:\.|/|::)"
PART = r"(?:[^./:]|:[^./:])+:??"  # a single colon belongs to its part, as in libc6:amd64
BREAK = r"\s*\n\s*"
DEEPEST = 8  # parts of a prefix that names a cluster


def list_paths(graph: Graph) -> pl.Series:
    """Each node's whole name: its id if its label begins with that id or with the id's last part, or else its label."""
    if (labels := _read_labels(graph)) is None:
        return graph.names
    return graph.names.zip_with(labels.ends_id, labels.text)


def list_shown_names(graph: Graph) -> pl.Series:
    """What people call each node, in one line. Namesakes go by their whole names."""
    if (labels := _read_labels(graph)) is None:
        return (
            graph.names.str.replace_all(BREAK, " ")
            if graph.names.str.contains("\n", literal=True).any()
            else graph.names
        )
    shown = labels.first_line.zip_with(labels.ends_id, labels.text)
    return graph.names.zip_with(labels.ends_id & shown.is_duplicated(), shown)


class Labels(NamedTuple):
    text: pl.Series  # in one line
    first_line: pl.Series
    ends_id: pl.Series  # whether the first line is the end of the node's id; the others then hold a version or the like


def _read_labels(graph: Graph) -> Labels | None:
    if not name_attribute(graph):
        return None
    text = shown_names(graph).str.replace_all(rf"({MARK})\n", "${1}")
    first, ids = text.str.extract(r"^\s*(.*)").fill_null(""), graph.names.str.to_lowercase()
    start = pl.select(pl.lit(ids).str.strip_suffix(pl.lit(first.str.to_lowercase()))).to_series()
    return Labels(text.str.replace_all(BREAK, " "), first, (start != ids) & start.str.contains(rf"(?:^|{MARK})$"))


def cut_prefixes(paths: pl.Series, parts: int) -> pl.Series:
    """The first parts of each path, or all of a shorter one."""
    prefix = paths.str.extract(rf"^([./:]*{PART}(?:{MARK}[./:]*{PART}){{0,{parts - 1}}})(?:{MARK}|$)")
    return prefix.fill_null(paths)


def name_by_prefixes(graph: Graph, assignment: Assignment) -> pl.Series:
    """Each cluster's name, such as `sklearn.utils.*`, or null if no prefix sets the cluster apart.

    Such a prefix begins most of the cluster's names, and the cluster holds most of the graph's names that it begins.
    Of several, the one that fits best counts, and then the longest.
    """
    paths, names = list_paths(graph), pl.Series([None] * assignment.cluster_count, dtype=pl.String)
    if not paths.str.contains(MARK).any():
        return names
    nodes = pl.DataFrame({"graph": graph.node_graph, "cluster": largest_in_rows(assignment.shares), "path": paths})
    nodes = nodes.with_columns(size=pl.len().over("cluster"), total=pl.len().over("graph"))
    found = pl.concat(_list_fitting_prefixes(nodes, parts) for parts in range(DEEPEST, 0, -1))
    found = found.sort("fit", descending=True, maintain_order=True).unique("cluster", keep="first")
    return names.scatter(found["cluster"], found["name"])


def _list_fitting_prefixes(nodes: pl.DataFrame, parts: int) -> pl.DataFrame:
    """The cluster, its name, and the fit, which is the Jaccard index of the cluster and the prefix."""
    nodes = nodes.with_columns(prefix=cut_prefixes(nodes["path"], parts))
    mark = pl.col("path").str.strip_prefix(pl.col("prefix")).str.extract(rf"^({MARK})").max()
    shared, spread = pl.col("shared"), pl.col("spread")
    return (
        nodes.with_columns(spread=pl.len().over("graph", "prefix"))
        .group_by("cluster", "prefix", "size", "spread", "total")
        .agg(shared=pl.len(), mark=mark)
        .filter(
            2 * shared > pl.max_horizontal("size", spread, 2), 2 * spread <= pl.col("total"), pl.col("cluster") >= 0
        )
        .select(
            "cluster", name=pl.col("prefix") + pl.col("mark") + "*", fit=shared / (pl.col("size") + spread - shared)
        )
        .drop_nulls()
    )
