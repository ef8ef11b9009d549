"""Runs a model's levels in NumPy, with normalisation frozen. `learning` holds the same layers in torch."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from lspool_cli.core.arrays import Floats, Index
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.graph import Graph
from lspool_cli.core.threads import in_parallel
from lspool_cli.models.model import Model
from lspool_cli.pooling.diffpool import Batch, Diffused, SparseBatch, check_size, diffpool
from lspool_cli.pooling.layer import Pooled, pool_layer
from lspool_cli.pooling.ops import NUMPY, Array
from lspool_cli.pooling.score import lssmp
from lspool_cli.pooling.select import Keep
from lspool_cli.pooling.topology import Topology

NORM_EPSILON = 1e-5
BLOCK_ROWS = 4096

Function = Callable[[Array], Array]


def encode(blocks: Iterable[Function], propagate: Function, x: Array) -> Array:
    """A GNN. GIN propagates by the sum over each local set, and GCN by the normalised adjacency."""
    for block in blocks:
        x = block(propagate(x))
    return x


def local_set_level(
    model: Model, level: int, before: Graph | Pooled, keep: Keep, cover: bool, piece: Index | None = None
) -> Pooled:
    """One level, from the input graph or from what the level before gave."""
    if isinstance(before, Graph):
        topology = Topology.of(before)
        x, edge_mean = model.schema.matrices(before, topology)
    else:
        x, topology, edge_mean = before.x, before.topology, before.topology.mean_weight()
    x = encode(_blocks(model, f"levels.{level}.encoder"), partial(NUMPY.product, topology.local_sets), x)
    with np.errstate(over="ignore", invalid="ignore"):
        scores = lssmp(NUMPY, _finite(x), topology.adjacency, edge_mean, model.vectors(level))
    _finite(scores.raw)
    return pool_layer(NUMPY, x, topology, scores, keep, cover, piece)


def diffpool_level(model: Model, level: int, before: Graph | Diffused) -> tuple[Diffused, Index]:
    """One level, and the graph of each row of its shares."""
    batch: Batch
    if isinstance(before, Graph):
        check_size(int(before.sizes.max()), model.config.clusters[0])
        topology = Topology.of(before)
        x, batch = model.schema.matrices(before, topology)[0], SparseBatch(NUMPY, topology)
    else:
        x, batch = before.x, before.batch
    z = encode(_blocks(model, f"levels.{level}.encoder"), batch.convolved, x)
    logits = encode(_blocks(model, f"levels.{level}.pool.assign", logits=True), batch.convolved, x)
    result = diffpool(batch, _finite(z), _finite(logits))
    return result._replace(x=_rounded(result.x)), batch.graph


def _blocks(model: Model, prefix: str, logits: bool = False) -> list[Function]:
    """Each block is one or two steps of linear map, batch norm and ReLU. Logits skip the last ReLU."""
    steps: dict[int, list[str]] = {}
    for key in sorted(model.tensors):
        if key.startswith(f"{prefix}.") and key.endswith(".linear.weight"):
            steps.setdefault(int(key[len(prefix) + 1 :].split(".")[0]), []).append(key.removesuffix("linear.weight"))
    return [partial(_block, model, steps[number], logits and number == len(steps) - 1) for number in sorted(steps)]


def _block(model: Model, steps: list[str], linear_end: bool, x: Floats) -> Floats:
    maps = []
    for step in steps:
        names = ("linear.weight", "norm.weight", "norm.bias", "norm.running_mean", "norm.running_var")
        matrix, gain, bias, mean, variance = (model.tensors[step + name].astype(np.float64) for name in names)
        gain = gain / np.sqrt(variance + NORM_EPSILON)
        maps.append((matrix.T * gain, bias - mean * gain))

    def rows(start: int) -> None:
        part = x[start : start + BLOCK_ROWS]
        for matrix, shift in maps:
            part = part @ matrix + shift
            part = part if linear_end else np.maximum(part, 0, out=part)
        result[start : start + BLOCK_ROWS] = _rounded(part)

    result = np.empty((len(x), len(maps[-1][1])))
    in_parallel(rows, range(0, len(x), BLOCK_ROWS))
    return result


def _rounded(x: Floats) -> Floats:
    """To the trained precision. This sheds the noise that BLAS adds by position, so that like nodes tie exactly."""
    with np.errstate(over="ignore"):
        return x.astype(np.float32).astype(np.float64)


def _finite(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise LspoolError("the weights overflow on this graph's attributes; scale the attributes down")
    return values
