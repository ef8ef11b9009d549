"""A dataset as features and targets, cut into batches."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from lspool_cli.core.arrays import Index, offsets_of, ranges
from lspool_cli.core.graph import Graph
from lspool_cli.models.config import Config
from lspool_cli.models.features import fit_schema
from lspool_cli.models.task import Split, Task
from lspool_cli.pooling.topology import Topology


class Minibatch(NamedTuple):
    x: Tensor
    topology: Topology
    edge_mean: Tensor | None
    scored: Tensor  # the graphs or nodes that the loss counts
    target: Tensor | None  # for those


class Dataset:
    def __init__(self, graph: Graph, task: Task, split: Split, config: Config, device: torch.device) -> None:
        self.task, self.split, self.device, self.batch_size = task, split, device, config.batch_size
        self.topology, self.node_graph = Topology.of(graph), graph.node_graph
        training = np.isin(graph.node_graph if split.unit == "graphs" else np.arange(graph.node_count), split.train)
        hidden = task.target if task.head == "node" else None
        schema = fit_schema(graph, self.topology, config.features, hidden, training)
        self.schema = schema if config.method.startswith("lspool") else replace(schema, edge=())
        x, edge_mean = self.schema.matrices(graph, self.topology)
        self.x, self.edge_mean = x.astype(np.float32), None if edge_mean is None else edge_mean.astype(np.float32)
        self.mean, self.scale = 0.0, 1.0
        if task.metric == "mae" and task.values is not None:
            seen = task.values[training if task.head == "node" else split.train]
            self.mean, self.scale = float(np.nanmean(seen)), float(np.nanstd(seen)) or 1.0

    @property
    def outputs(self) -> int:
        return {"none": 0, "rebuild": self.x.shape[1]}.get(self.task.head, len(self.task.classes) or 1)

    def fingerprint(self) -> str:
        adjacency, digest = self.topology.adjacency, hashlib.sha256()
        for array in (self.x, self.edge_mean, self.task.values, adjacency.indptr, adjacency.indices, adjacency.data):
            digest.update(b"" if array is None else np.ascontiguousarray(array).tobytes())
        return digest.hexdigest()

    def graphs_of(self, items: Index) -> Index:
        return items if self.split.unit == "graphs" else np.unique(self.node_graph[items])

    def batches(self, items: Index, random: np.random.Generator | None = None) -> Iterator[Minibatch]:
        """Batches of nearly equal size, so that batch norm never meets a tiny last one."""
        graphs = self.graphs_of(items) if random is None else random.permutation(self.graphs_of(items))
        for chosen in np.array_split(graphs, -(-len(graphs) // self.batch_size)):
            yield self._batch(chosen, items)

    def _batch(self, graphs: Index, items: Index) -> Minibatch:
        whole, offsets = self.topology.adjacency, self.topology.offsets
        starts, sizes = offsets[graphs], offsets[graphs + 1] - offsets[graphs]
        nodes, new_offsets = ranges(starts, sizes), offsets_of(sizes)
        arc_counts = whole.indptr[starts + sizes] - whole.indptr[starts]
        arcs = ranges(whole.indptr[starts], arc_counts)
        indices = whole.indices[arcs] + np.repeat(new_offsets[:-1] - starts, arc_counts).astype(np.int32)
        indptr = offsets_of(whole.indptr[nodes + 1] - whole.indptr[nodes]).astype(np.int32)
        adjacency = sparse.csr_array((whole.data[arcs], indices, indptr), shape=(len(nodes), len(nodes)))

        rows = graphs if self.task.head in ("graph", "none") else nodes
        scored = np.isin(nodes, items) if self.split.unit == "nodes" else np.ones(len(rows), bool)
        target = self.x[nodes[scored]] if self.task.head == "rebuild" else None
        if self.task.values is not None:
            scored &= ~np.isnan(self.task.values[rows])
            target = ((self.task.values[rows[scored]] - self.mean) / self.scale).astype(np.float32)
        edge_mean = None if self.edge_mean is None else self._tensor(self.edge_mean[nodes])
        return Minibatch(
            self._tensor(self.x[nodes]),
            Topology(adjacency, new_offsets),
            edge_mean,
            self._tensor(np.flatnonzero(scored)),
            None if target is None else self._tensor(target),
        )

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(values, device=self.device)
