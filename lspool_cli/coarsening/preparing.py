"""Readies a graph's attributes for pooling."""

from dataclasses import replace

import numpy as np
import polars as pl

from lspool_cli.coarsening.aggregate import NUMERIC_RULES
from lspool_cli.core.columns import as_numbers, coordinates, listing
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.graph import Graph
from lspool_cli.core.roles import INTERNAL, SIZE, SPECTRAL
from lspool_cli.options.pooling import PoolOptions

NO_OPTIONS = PoolOptions()


def prepared(graph: Graph, options: PoolOptions = NO_OPTIONS) -> Graph:
    """Checks the attributes that the options name, and makes numbers of text that they use as numbers."""
    nodes, edges, features = dict(graph.node_data), dict(graph.edge_data), options.features or ()
    nodes |= {name: axis for name, axis in coordinates(nodes).items() if nodes[name].dtype == pl.String}
    for name in (*features, *([options.separate_by] if options.separate_by else [])):
        if name not in nodes and graph.node_count and name != "structural":
            raise LspoolError(f"no node attribute is called {name}; the nodes have {listing(nodes)}")
    for name in features:
        if name in nodes and name != options.separate_by and nodes[name].dtype == pl.String:
            nodes[name] = nodes[name] if (numbers := as_numbers(nodes[name])) is None else numbers
    for name, rule in (options.aggregate or {}).items():
        if name not in nodes and name not in edges and graph.node_count:
            raise LspoolError(f"--aggregate: no attribute is called {name}; there are {listing(nodes | edges)}")
        for columns in (columns for columns in (nodes, edges) if name in columns and rule in NUMERIC_RULES):
            if (numbers := as_numbers(columns[name])) is not None:
                columns[name] = numbers
            elif rule in ("sum", "mean"):
                text = columns[name].filter(columns[name].cast(pl.Float64, strict=False).is_null()).drop_nulls()[0]
                raise LspoolError(f"--aggregate {name}={rule} needs numbers, but {name} holds {text!r}")

    for columns, name, absent in ((nodes, SIZE, 1), (nodes, INTERNAL, 0.0), (edges, SPECTRAL, graph.weights)):
        if name in columns:
            columns[name] = _own_numbers(columns[name], name, absent)
    with np.errstate(over="ignore"):
        if graph.weight is not None and not np.isfinite(np.abs(graph.weight).sum()):
            raise LspoolError("the weights add up to more than a float can hold; scale them down")
    return replace(graph, node_data=nodes, edge_data=edges)


def _own_numbers(column: pl.Series, name: str, absent: float | np.ndarray) -> pl.Series:
    """One of lspool's own attributes, from an earlier run."""
    numbers = as_numbers(column)
    values = (
        None if numbers is None else np.where(numbers.is_null().to_numpy(), absent, numbers.fill_null(0).to_numpy())
    )
    if values is None or not np.isfinite(values).all() or (name == SIZE and not ((values > 0) & (values < 1e15)).all()):
        raise LspoolError(
            f"{name} must hold {'positive ' if name == SIZE else ''}numbers, because lspool builds on it; rename it"
        )
    return pl.Series(values)
