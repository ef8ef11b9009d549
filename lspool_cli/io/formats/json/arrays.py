"""JSON's arrays of arrays that are not a list of edges: an adjacency matrix, and two rows of sources and targets."""

from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats
from lspool_cli.graph.columns import from_values
from lspool_cli.graph.graph import Graph
from lspool_cli.io import declared
from lspool_cli.io.direction import Direction
from lspool_cli.io.files.source import Source

WIDEST_EDGE = 3  # a source, a target and a weight
AS_EDGES = 'put a list of edges under "edges", as in {"edges": [[0, 1, 2.5]]}'


def read_array(source: Source, rows: Any) -> Graph | None:
    """The graph of a file that is just such an array. It is directed unless every arc has an equal mirror."""
    if not isinstance(rows, list) or len(rows) < 2 or set(map(type, rows)) != {list} or len(set(map(len, rows))) > 1:
        return None
    width = len(rows[0])
    if len(rows) not in (2, width):
        return None
    types = set(map(type, chain(*rows)))
    if len(rows) == width and types <= {int, float, bool} and _is_matrix(source, matrix := np.array(rows, float)):
        starts, stops = np.nonzero(matrix)
        edges = {} if (matrix[starts, stops] == 1).all() else {"weight": pl.Series(matrix[starts, stops])}
        graph = declared.build_from_positions(source.name, declared.number_nodes(width, 0), starts, stops, edges)
        graph = graph.with_notes("a JSON adjacency matrix")
    elif len(rows) == 2 and width >= WIDEST_EDGE and types in ({int}, {str}):
        if width == WIDEST_EDGE:
            raise source.error(f"these rows could be two weighted edges, or the ends of three; {AS_EDGES}")
        no_nodes = pl.Series([], dtype=pl.String)
        graph = declared.build_from_ids(source.name, no_nodes, from_values(rows[0]), from_values(rows[1]), {}, {})
        graph = graph.with_notes("JSON rows of sources and targets")
    else:
        return None
    return declared.finish_graph(graph, source.name, source.options, Direction(banner=True))


def _is_matrix(source: Source, square: Floats) -> bool:
    """A square of two or three rows could also be as many edges."""
    is_symmetric, is_hollow = np.array_equal(square, square.T), not square.diagonal().any()
    if len(square) > WIDEST_EDGE or np.isin(square, (0, 1)).all() or (square[:, :2] != square[:, :2].round()).any():
        return True
    if len(square) == 2:
        return is_symmetric and is_hollow
    if is_symmetric and not is_hollow:
        raise source.error(
            f"these rows could be a matrix, or three weighted edges; save a matrix as CSV, or {AS_EDGES}"
        )
    return is_hollow
