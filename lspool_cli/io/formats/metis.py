"""METIS and Chaco graphs: a line of counts, then a line for each node with its neighbours, numbered from 1.

The graph is undirected and simple, and its weights are whole and positive. A written file keeps the names in comments.
"""

import re
from contextlib import suppress
from dataclasses import replace
from typing import IO, Any

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats, owners_of
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import Columns
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import SIZE
from lspool_cli.io import declared
from lspool_cli.io.direction import Direction, match_mirrors
from lspool_cli.io.files.render import CHUNK_ROWS
from lspool_cli.io.files.source import Source, count_lines
from lspool_cli.io.formats.words import Words

COUNTS = r"(\d{1,18})[ \t]+(\d{1,18})(?:[ \t]+([01]{1,3})(?:[ \t]+(\d{1,4}))?)?"  # nodes, edges, flags, weights a node
TOTAL_WEIGHT = 2**30  # METIS adds the weights up in 32 bits
FINEST = 1000  # fractional weights are scaled so that the smallest keeps three digits


def read(source: Source) -> Graph:
    rows = Words.of(source, "%")
    rows = rows.rows(slice(int(np.argmax(rows.counts > 0)) if len(rows) else 0, None))
    if not len(rows) or not (head := re.fullmatch(COUNTS, " ".join(rows.row(0)))):
        raise source.error("expected METIS's counts of nodes and edges; if it is an edge list, use --from edgelist")
    count, edges = int(head[1]), int(head[2])
    has_size, has_weights, is_weighted = (flag == "1" for flag in (head[3] or "").zfill(3))
    if count > len(rows) or rows.counts[count + 1 :].any():  # the last line may be empty and have no line feed
        is_even = len(set(rows.filled().counts.tolist())) == 1
        advice = "if it is an edge list, use --from edgelist" if is_even else "is it cut short?"
        raise source.error(f"{count:,} nodes are announced and {len(rows) - 1:,} lines follow; {advice}")
    rows = rows.rows(slice(1, count + 1))
    weights = has_weights * max(int(head[4] or 1), 1)
    names = ["size"] * has_size + (["weight"] if weights == 1 else [f"weight_{n}" for n in range(weights)])
    if names and len(rows) < count:
        raise source.error("the last node's line is missing; is it cut short?")
    rows.require(len(names), f"the node's {' and '.join(names[:2])}")
    node_data: Columns = {name: rows.numbers(rows.firsts + place) for place, name in enumerate(names)}
    for word in rows.firsts[(rows.counts - len(names)) % 2 == 1][: int(is_weighted)]:
        raise rows.error("a neighbour lacks its weight", word)

    words, owners = (array[:: 1 + is_weighted] for array in rows.after(len(names)))
    edge_data = {"weight": rows.numbers(words + 1)} if is_weighted else {}
    labels = declared.written_names(source.data, count)
    arcs = Graph.single(labels, owners, rows.nodes(words, count), None, False, node_data=node_data, edge_data=edge_data)
    loops = np.count_nonzero(arcs.source == arcs.target)
    if len(words) not in (2 * edges, 2 * edges - loops):
        raise source.error(
            f"{edges:,} edges are announced, so {2 * edges:,} neighbours should follow, but {len(words):,} do"
        )
    if loops < len(words) and not match_mirrors(arcs, ())[0].are_complete(Direction()):
        raise source.error("an edge is not listed alike at both of its ends, as METIS requires")
    graph = arcs if source.options.directed else arcs.with_edges(np.flatnonzero(arcs.source <= arcs.target))
    return declared.finish_graph(graph.with_notes("METIS"), source, Direction(recorded=False))


def read_if_sound(source: Source) -> Graph | None:
    """Reads a file of another name if it is valid METIS. No edge list passes all of that format's checks by chance."""
    head = re.match(rf"(?:%.*\n)*+[ \t]*{COUNTS}[ \t\r]*\n".encode(), source.data)
    if head and 0 < int(head[1]) < len(source.data) // 2 and int(head[2]) > 1:
        lines = count_lines(source.data, head.end())
        comments = source.data.count(b"%", head.end()) if b"%" in source.data else 0
        if -1 <= lines - int(head[1]) <= 10 + comments:
            with suppress(LspoolError):
                return read(source)
    return None


def write(graph: Graph, file: IO[bytes]) -> None:
    matrix, count = _adjacency(graph), graph.node_count
    sizes = graph.node_data.get(SIZE)
    sizes = (
        None
        if sizes is None or not sizes.dtype.is_numeric()
        else sizes.fill_null(1).round().cast(pl.Int64, strict=False)
    )
    weight = None if (matrix.data == 1).all() else np.maximum(np.rint(matrix.data * _scale(matrix.data)), 1)
    declared.write_names(graph, file)
    file.write(f"{count} {matrix.nnz // 2} 0{int(sizes is not None)}{int(weight is not None)}\n".encode())
    cells = pl.Series(matrix.indices + 1).cast(pl.String)
    cells = cells if weight is None else cells + " " + pl.Series(weight.astype(np.int64)).cast(pl.String)
    listed = pl.DataFrame({"node": owners_of(matrix.indptr), "cells": cells})
    listed = listed.group_by("node", maintain_order=True).agg(pl.col("cells").str.join(" "))
    lines = pl.repeat("", count, eager=True).scatter(listed["node"], listed["cells"])
    lines = (lines if sizes is None else sizes.fill_null(1).cast(pl.String) + " " + lines) + "\n"
    for start in range(0, count, CHUNK_ROWS):
        file.write(lines.slice(start, CHUNK_ROWS).str.join().cast(pl.Binary).item())


def losses(graph: Graph) -> list[str]:
    weights = _adjacency(graph).data
    changes = {
        "directed edges become undirected": graph.directed.any(),
        "self-loops are left out": (graph.source == graph.target).any(),
        "parallel edges are summed": graph.has_parallel_edges,
        "edges without a positive weight are left out": (graph.weights <= 0).any(),
        f"weights are multiplied by {_scale(weights):g} and rounded": _scale(weights) != 1 or (weights % 1).any(),
    }
    return [f"in METIS, {'; '.join(made)}"] if (made := [text for text, is_made in changes.items() if is_made]) else []


def _adjacency(graph: Graph) -> Any:
    from scipy import sparse  # every edge list is tried as METIS, and need not wait for this

    kept = replace(graph, edge_data={}).with_edges(np.flatnonzero((graph.source != graph.target) & (graph.weights > 0)))
    matrix = sparse.csr_array((np.array(kept.weights), (kept.source, kept.target)), shape=(graph.node_count,) * 2)
    return (matrix + matrix.T).tocsr().sorted_indices()


def _scale(weights: Floats) -> float:
    """The power of ten that makes the weights whole, as nearly as their total allows."""
    if not len(weights):
        return 1
    exponents = np.log10(weights)
    wanted = np.ceil(np.log10(FINEST / 10) - exponents.min()) if (weights % 1).any() else 0
    room = np.floor(np.log10(TOTAL_WEIGHT) - exponents.max() - np.log10((weights / weights.max()).sum()))
    return float(10 ** min(max(wanted, 0), room, 300))
