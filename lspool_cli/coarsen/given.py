"""Each node's group under --group-by or --partition."""

from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import list_names, value_names
from lspool_cli.graph.graph import Graph
from lspool_cli.io.tables.assignments import AssignmentFile
from lspool_cli.options.pooling import PoolOptions


def _name_combinations(columns: list[pl.Series]) -> pl.Series:
    """Each node's values joined by slashes, as in `ann/liver`, and null if it lacks one of them."""
    texts = [value_names(column).replace("", None) for column in columns]
    if len(texts) > 1:  # a value that holds a slash is quoted, so that different combinations never share a name
        quoted = ['"' + text.str.replace_all('"', '""') + '"' for text in texts]
        texts = [safe.zip_with(text.str.contains('[/"]'), text) for safe, text in zip(quoted, texts, strict=True)]
    return pl.select(pl.concat_str(texts, separator="/")).to_series()


def groups_of(graph: Graph, options: PoolOptions, notes: list[str]) -> pl.Series:
    """As text, and null for a node that has none. What does not match is added to `notes`."""
    if options.partition is None:
        return _name_combinations([graph.node_data[name] for name in options.group_by or ()])
    if isinstance(options.partition, Mapping):
        name, pairs = None, [(node, group) for node, group in options.partition.items()]
        rows = pl.DataFrame(pairs, {"node": pl.String, "cluster": pl.String}, orient="row")
    else:
        file = AssignmentFile.load(options.partition)
        name, rows = file.name, file.at(None)
    group, unknown, _ = match_clusters(graph, rows, "the partition", name)
    if len(unknown):
        notes.append(f"the partition names {len(unknown):,} nodes that the graph lacks, such as {unknown[0]!r}")
    if group.has_nulls():
        notes.append(f"{group.null_count():,} nodes are in no group of the partition, and stay alone")
    return group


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
