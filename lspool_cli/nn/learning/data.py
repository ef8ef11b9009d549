"""A dataset as features and targets. It moves to the device once, and is cut into batches there."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lspool_cli.core.arrays import Floats, Index, Mask, offsets_of
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import describe_label_copies
from lspool_cli.nn.architectures import ARCHITECTURES
from lspool_cli.nn.config import Config
from lspool_cli.nn.features import STRUCTURAL, Schema, fit_schema, moments, standardise
from lspool_cli.nn.learning.device import ops_for
from lspool_cli.nn.network import Inputs
from lspool_cli.nn.ops import Array
from lspool_cli.nn.pairs import PairInputs
from lspool_cli.nn.parts import Dimensions
from lspool_cli.nn.tallies import DAMPINGS, compute_tallies
from lspool_cli.nn.targets import Target
from lspool_cli.nn.task import BY_NODE, LearningTask, Split, mark_items
from lspool_cli.nn.views import Topology


class Minibatch(NamedTuple):
    inputs: Inputs | PairInputs
    scored: Tensor  # the graphs, nodes or pairs that the loss counts
    rows: Tensor  # their numbers in the dataset
    target: Tensor | None  # their labels
    centrality: Tensor | None = None  # for groups: what each node's score should be, or NaN if it does not count


class Dataset:
    def __init__(self, graph: Graph, task: LearningTask, split: Split, config: Config, device: torch.device) -> None:
        self.graph, self.task, self.split, self.batch_size = graph, task, split, config.batch_size
        self.topology, self.ops = Topology.of(graph), ops_for(torch.empty(0, device=device))
        self.by_node = task.head in BY_NODE
        schema = self.fit_schema(config, mark_items(graph, split, split.train, by_node=True))
        x, edge_mean = schema.matrices(graph, self.topology)
        self.schema, x = _drop_blank_features(schema, x, np.isin(graph.node_graph, self.list_graphs("train")))
        kept = set(self.schema.node)
        self.left_out = [f.name for f in schema.node if f.kind != STRUCTURAL and f not in kept]
        self.x, self.edge_mean = self.ops.constant(x), None if edge_mean is None else self.ops.constant(edge_mean)
        self.shape = _describe_shape(self.schema, task)
        has_direct = task.targets and any(config.direct)
        self.tallies = self.ops.constant(compute_tallies(x, self.topology, self.shape)) if has_direct else None
        self.targets, self.target = task.targets, self.x if task.head == "rebuild" else None
        if task.targets:
            self.targets = tuple(map(_fit_scale, task.targets, task.values[self.mark_scored("train")].T))
            mean, scale = np.array([(target.mean, target.scale) for target in self.targets]).T
            self.target = self.ops.constant(standardise(task.values, mean, scale))

        put, adjacency = self.ops.structure.put, self.topology.adjacency
        self.weights, self.indices, self.lengths = map(
            put, (adjacency.data, adjacency.indices, np.diff(adjacency.indptr))
        )
        self.counted = {part: put(self.mark_scored(part)) for part in split.parts}

    def fit_schema(self, config: Config, training: Mask) -> Schema:
        """Chooses and scales the features by the `training` nodes."""
        graph, task = self.graph, self.task
        if task.head == "graph":  # under its own name, the target could be taken for an attribute of the nodes
            graph = replace(graph, graph_data={"label": graph.graph_data[task.targets[0].name]})
        hidden = [target.name for target in task.targets if self.by_node]
        schema = fit_schema(
            graph, self.topology, config.features, next(iter(hidden), None), training, hidden, config.categorical
        )
        return schema if ARCHITECTURES[config.method].scores_nodes else replace(schema, edge=())

    def describe_hidden(self, config: Config) -> list[str]:
        """Notes on the attributes that are no features because they would give the answer away."""
        return describe_label_copies(self.graph, next(iter(config.targets), None))

    @cached_property
    def digest(self) -> str:
        """A hash of everything that a resumed run must find unchanged."""
        adjacency, digest = self.topology.adjacency, hashlib.sha256()
        tensors = [values.cpu().numpy() for values in (self.x, self.edge_mean, self.target) if values is not None]
        for array in (*tensors, adjacency.indptr, adjacency.indices, adjacency.data, *self.split[:3]):
            digest.update(str(array.shape).encode() + np.ascontiguousarray(array).tobytes())
        return digest.hexdigest()

    def mark_scored(self, part: str) -> np.ndarray:
        """Marks the graphs or nodes that a part's loss counts."""
        mask = mark_items(self.graph, self.split, self.split.parts[part], self.by_node)
        return mask & self.task.is_labelled if self.task.target else mask

    def list_graphs(self, part: str) -> Index:
        """Lists the graphs that are in a part of the split, or that have nodes in it."""
        items = self.split.parts[part]
        return items if self.split.unit == "graphs" else np.unique(self.graph.node_graph[items])

    def batches(self, part: str, random: np.random.Generator | None = None) -> Iterator[Minibatch]:
        """Yields batches of nearly equal size, so that batch norm never meets a tiny last one."""
        graphs = self.list_graphs(part) if random is None else random.permutation(self.list_graphs(part))
        for chosen in np.array_split(graphs, -(-len(graphs) // self.batch_size)):
            yield self.cut_batch(chosen, part)

    def cut_batch(self, graphs: Index, part: str) -> Minibatch:
        structure, offsets, indptr = self.ops.structure, self.topology.offsets, self.topology.adjacency.indptr
        starts, sizes = offsets[graphs], offsets[graphs + 1] - offsets[graphs]
        arc_counts, new_offsets = indptr[starts + sizes] - indptr[starts], offsets_of(sizes)
        nodes, arcs = structure.ranges(starts, sizes), structure.ranges(indptr[starts], arc_counts)
        shift = structure.repeat(structure.put(new_offsets[:-1] - starts), structure.put(arc_counts), len(arcs))
        ends = structure.library.concatenate([structure.full(1, 0, "index"), structure.scan(self.lengths[nodes])])
        adjacency = structure.matrix(
            self.weights[arcs], structure.cast(self.indices[arcs] + shift, "index"), ends, len(nodes)
        )
        rows = nodes if self.by_node else structure.put(graphs)
        scored = structure.nonzero(self.counted[part][rows])
        x, edge_mean = self._take_rows(self.x, nodes), self._take_rows(self.edge_mean, nodes)
        inputs = Inputs(x, Topology(adjacency, new_offsets, structure), edge_mean, self._take_rows(self.tallies, rows))
        rows = rows[scored]
        return Minibatch(inputs, self.as_indices(scored), self.as_indices(rows), self._take_rows(self.target, rows))

    def as_indices(self, rows: Array) -> Tensor:
        return torch.as_tensor(rows, device=self.x.device)

    def _take_rows(self, values: Tensor | None, rows: Array) -> Tensor | None:
        return None if values is None else values.index_select(0, self.as_indices(rows))


def _describe_shape(schema: Schema, task: LearningTask) -> Dimensions:
    outputs = schema.widths[0] if task.head == "rebuild" else sum(target.width for target in task.targets)
    shape = Dimensions(*schema.widths, task.head, outputs, weighs_self=task.head == "node" and bool(task.classes))
    return shape._replace(neighbours=True, dampings=DAMPINGS) if task.head == "graph" and not task.classes else shape


def _fit_scale(target: Target, training: Floats) -> Target:
    if target.classes or not len(known := training[~np.isnan(training)]):
        return target
    mean, scale = moments(known)
    return target._replace(mean=mean, scale=scale)


def _drop_blank_features(schema: Schema, x: Floats, trained: Mask) -> tuple[Schema, Floats]:
    """Leaves out the node features that are 0 in every training graph, unless that would leave no feature.

    Such a feature's weights would stay as they start, and batch norm would magnify any other value some hundred times.
    """
    owner = np.repeat(np.arange(len(schema.node)), [feature.width for feature in schema.node])
    is_seen = np.bincount(owner, (x != 0)[trained].any(axis=0), len(schema.node)) > 0
    if is_seen.all() or not is_seen.any():
        return schema, x
    return replace(schema, node=tuple(compress(schema.node, is_seen))), np.ascontiguousarray(x[:, is_seen[owner]])
