"""Cytoscape's SIF: each row is a node, a kind of interaction, and the nodes that it has that with."""

import numpy as np
import polars as pl

from lspool_cli.graph.graph import Graph
from lspool_cli.io.direction import Direction, settle_direction
from lspool_cli.io.files.source import Source
from lspool_cli.io.formats.words import Words
from lspool_cli.io.numbering import number_names


def read(source: Source) -> Graph:
    """As the format says, tabs separate if the file has any, and a repeated edge counts once."""
    rows = Words.of(source, between=b"\t" if b"\t" in source.data else b" ").filled()
    rows = rows.rows((rows.counts > 1) | (rows.column(0).str.strip_chars() != "").to_numpy())
    rows.rows(rows.counts > 1).require(3, "a node, an interaction and another node; or use --from edgelist")
    words, owners = rows.after(2)
    names, (firsts, targets) = number_names([rows.column(0).str.strip_chars(), rows.texts(words).str.strip_chars()])
    if not len(words) or (names == "").any():
        raise source.error("no edge was found, or one has a blank end: a row is a node, an interaction and a node")
    kinds = rows.texts(rows.firsts[owners] + 1).str.strip_chars()
    edges = pl.DataFrame({"source": firsts[owners], "target": targets, "kind": kinds})
    first = edges.select(pl.struct(pl.all()).is_first_distinct()).to_series().to_numpy()
    graph = Graph.single(names, firsts[owners], targets, None, False, edge_data={"interaction": kinds}, notes=("SIF",))
    return settle_direction(graph.with_edges(np.flatnonzero(first)), Direction(), source.options.directed)
