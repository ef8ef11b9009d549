"""How a model was trained: the part of its metadata that is neither settings nor features."""

import base64
import hashlib
import zlib
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats, Index
from lspool_cli.graph.graph import Graph
from lspool_cli.local_sets.ops import NUMPY
from lspool_cli.local_sets.topology import Topology
from lspool_cli.models.features import STRUCTURAL, Schema
from lspool_cli.models.records import Metrics, Stop
from lspool_cli.models.task import Split

LISTED_ITEMS = 100_000  # a longer part of a split is stored as bits, because safetensors limits its header


@dataclass(frozen=True)
class Objective:
    name: str
    head: str  # see `models.network.Shape`
    target: str | None
    outputs: int
    mean: float | None = None  # a regression's target was standardised with these two
    scale: float | None = None
    direct: float = 0.0  # the direct path's share of the output

    def interpret(self, outputs: Floats) -> Floats:
        """Turns the network's outputs into each class's probability, or into one quantity for each row."""
        if self.mean is None or self.scale is None:
            return np.exp(NUMPY.log_softmax(outputs))
        with np.errstate(over="ignore"):
            return np.nan_to_num((outputs[:, 0] * (self.scale / 2) + self.mean / 2) * 2)  # at most the largest float


@dataclass(frozen=True)
class Card:
    objective: Objective
    classes: tuple[str, ...]
    split: Split
    metrics: Metrics
    stopped: Stop | None  # format 1 recorded neither this nor the next
    data: str | None  # the `fingerprint` of what it was trained on

    def as_dict(self) -> dict[str, Any]:
        objective = {
            key: value for key, value in asdict(self.objective).items() if value is not None or key == "target"
        }
        split = {"unit": self.split.unit, **{name: _encode_items(items) for name, items in self.split.parts.items()}}
        return vars(self) | {"objective": objective, "split": split, "metrics": self.metrics.as_dict()}

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        train, validation, test = (_decode_items(values["split"][name]) for name in Split._fields[:3])
        return cls(
            Objective(**values["objective"]),
            tuple(values["classes"]),
            Split(train, validation, test, values["split"]["unit"]),
            Metrics.from_dict(values["metrics"]),
            values["stopped"] and Stop(values["stopped"]),
            values["data"],
        )

    def parts(self, graph: Graph, schema: Schema) -> pl.Series | None:
        """Names each graph's or node's part of the split, or returns None unless the model was trained on this data."""
        if (
            self.data is None
            or not self.data.startswith(_describe_size(graph))
            or self.data != fingerprint(graph, schema)
        ):
            return None
        count = graph.graph_count if self.split.unit == "graphs" else graph.node_count
        parts = pl.repeat(None, count, dtype=pl.String, eager=True)
        for name, items in reversed(self.split.parts.items()):
            parts = parts.scatter(np.sort(items), name)
        return parts


def fingerprint(graph: Graph, schema: Schema) -> str:
    """Hashes the links and the node features. Numbers count in single precision, so that every format agrees."""
    topology = Topology.of(graph)
    adjacency, digest = topology.structure.sorted(topology.adjacency), hashlib.sha256()
    for indices in (graph.node_offsets, adjacency.indptr, adjacency.indices):
        digest.update(indices.astype("<i8").tobytes())
    columns = schema.node_columns(graph)
    for feature in (feature for feature in schema.node if feature.kind != STRUCTURAL and graph.node_count):
        with np.errstate(over="ignore"):
            digest.update(np.nan_to_num(feature.values(columns[feature.name])).astype("<f4").tobytes())
    return _describe_size(graph) + digest.hexdigest()


def _describe_size(graph: Graph) -> str:
    return f"{graph.graph_count} graphs, {graph.node_count} nodes, "


def _encode_items(items: Index) -> list[int] | str:
    if len(items) <= LISTED_ITEMS:
        return items.tolist()
    return base64.b64encode(zlib.compress(np.packbits(np.bincount(items) > 0).tobytes())).decode()


def _decode_items(stored: list[int] | str) -> Index:
    if isinstance(stored, list):
        return np.array(stored, np.int64)
    bits = zlib.decompressobj().decompress(base64.b64decode(stored), 2**31 // 8)  # no graph has more nodes
    return np.flatnonzero(np.unpackbits(np.frombuffer(bits, np.uint8)))
