"""Node attributes as a few columns in which like nodes are close, for pooling without a model."""

import hashlib
from collections.abc import Sequence

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats, divide, sum_by
from lspool_cli.graph.columns import Columns, codes, match_column, value_names
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.sparse import link_nodes
from lspool_cli.nn.features import STRUCTURAL, as_feature_values, magnitude, structural_features

WIDTH = 32  # two random directions of this length are rarely within 60° of each other


def likeness(graph: Graph, names: Sequence[str]) -> Floats:
    """Sketches the attributes as a sum of pseudo-random directions, one for each category and each number.

    A number is standardised within its graph, and then scales its direction.
    """
    names = [match_column(graph.node_data, name) for name in names]
    columns = {name: graph.node_data[name] for name in names if name in graph.node_data}
    if STRUCTURAL in names:
        columns |= {name: pl.Series(values) for name, values in structural_features(link_nodes(graph)).items()}
    sketch = np.zeros((graph.node_count, WIDTH), np.float32)
    for name, column in columns.items():
        if (values := None if column.dtype == pl.String else as_feature_values(name, column)) is None:
            sketch += _hash_to_directions(f"{name}=" + value_names(column).fill_null(""))
            continue
        sketch += _standardise(graph, values).astype(np.float32)[:, None] * _hash_to_directions(pl.Series([name]))
    return sketch


def standardise_columns(graph: Graph, columns: Columns) -> Floats:
    """A matrix of these numbers, in which each column has a variance of 1 in each graph."""
    values = (_standardise(graph, column.cast(pl.Float64).to_numpy()) for column in columns.values())
    return np.column_stack([np.zeros((graph.node_count, 0)), *values])


def _standardise(graph: Graph, values: Floats) -> Floats:
    """Within each graph. A missing value counts as the mean."""
    owner, known = graph.node_graph, np.isfinite(values)
    values, count = np.where(known, values, 0), sum_by(owner, known, graph.graph_count)
    values /= magnitude(values)
    values = (values - divide(sum_by(owner, values, graph.graph_count), count)[owner]) * known
    return divide(values, np.sqrt(divide(sum_by(owner, values**2, graph.graph_count), count))[owner])


def _hash_to_directions(keys: pl.Series) -> Floats:
    """Returns a row of signs for each key, from a standard hash that no library's version changes."""
    digests = b"".join(hashlib.blake2s(key.encode(), digest_size=WIDTH // 8).digest() for key in keys.unique().sort())
    bits = np.unpackbits(np.frombuffer(digests, np.uint8)).reshape(-1, WIDTH)
    return (2 * bits.astype(np.float32) - 1)[codes(keys) - 1]
