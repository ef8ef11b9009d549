"""The Python API. The commands run the same functions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from lspool_cli.coarsening.plan import make_plan
from lspool_cli.coarsening.result import Result
from lspool_cli.coarsening.run import coarsen
from lspool_cli.errors import LspoolError
from lspool_cli.formats.convert import as_graph
from lspool_cli.formats.outputs import Outputs
from lspool_cli.formats.reading import read_graph
from lspool_cli.formats.source import ReadOptions
from lspool_cli.formats.writing import output_format, write_graph
from lspool_cli.graph import Graph
from lspool_cli.models.model import Model, load_model

__all__ = ["Graph", "LspoolError", "Model", "Result", "load_model", "pool", "read", "write"]


def read(
    path: str | Path,
    *,
    format: str | None = None,
    directed: bool | None = None,
    header: bool | None = None,
    weight_column: str | int | None = None,
    encoding: str | None = None,
    node_table: str | Path | None = None,
) -> Graph:
    """Reads a graph, a dataset or a folder of graphs. The options are those of the command line."""
    column = None if weight_column is None else str(weight_column)
    return read_graph(path, ReadOptions(format, directed, header, column, encoding, node_table))[0]


def pool(
    graph: Any,
    *,
    method: str | None = None,
    weights: Model | str | Path | None = None,
    ratio: float | str | Fraction | None = None,
    nodes: int | None = None,
    levels: int | None = None,
    features: Sequence[str] = (),
    aggregate: Mapping[str, str] | None = None,
    separate_by: str | None = None,
    seed: int = 0,
    min_share: float | None = None,
) -> Result:
    """Coarsens a `Graph`, a NetworkX graph, a SciPy sparse matrix or a PyG `Data`, as `lspool pool` does."""
    model = load_model(weights) if isinstance(weights, str | Path) else weights
    names = features.split(",") if isinstance(features, str) else features
    plan = make_plan(method, model, ratio, nodes, levels, names, aggregate, separate_by, seed, min_share)
    converted, labels = as_graph(graph)
    return replace(coarsen(converted, plan), labels=labels)


def write(graph: Any, path: str | Path, *, format: str | None = None) -> list[str]:
    """Writes a `Result`, or anything that `pool` takes, atomically. Returns what the format could not hold."""
    converted = graph.graph if isinstance(graph, Result) else as_graph(graph)[0]
    with Outputs() as outputs:
        return write_graph(converted, path, output_format(path, format), outputs)
