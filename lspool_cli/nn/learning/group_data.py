"""Example groups as training data: each linked pair is labelled by whether its ends share a group."""

import hashlib
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl
import torch

from lspool_cli.core.arrays import Floats, Index, Mask, count_by, offsets_of
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.text import list_names
from lspool_cli.graph.columns import match_column
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import Role, node_roles
from lspool_cli.nn.config import Config
from lspool_cli.nn.examples import list_group_names
from lspool_cli.nn.features import CATEGORIES, MATCH, STRUCTURAL, Feature, Schema, fit_schema, match_ends
from lspool_cli.nn.learning.data import Dataset, Minibatch
from lspool_cli.nn.ops import HOST
from lspool_cli.nn.pairs import PairInputs, Pairs, describe_pairs
from lspool_cli.nn.task import LearningTask, Split


class GroupDataset(Dataset):
    def __init__(self, graph: Graph, task: LearningTask, split: Split, config: Config, device: torch.device) -> None:
        super().__init__(graph, task, split, config, device)
        self.shape = self.shape._replace(sees_whole_graph=split.unit == "graphs")
        self.inputs, group = describe_pairs(graph, self.schema)[0], task.values[:, 0]
        low, high = self.inputs.pairs.low, self.inputs.pairs.high
        self.pair_offsets = np.searchsorted(low, graph.node_offsets)
        self.are_together = group[low] == group[high]
        # A pair is in the later of its ends' parts, so that no group of a held-out node is trained on.
        self.node_part = np.full(graph.node_count, len(split.parts))
        for number, part in reversed(list(enumerate(split.parts))):
            self.node_part[self.mark_scored(part)] = number
        self.pair_part = np.maximum(self.node_part[low], self.node_part[high])
        if not {0, 1} <= set(np.unique(self.pair_part)):
            raise LspoolError(
                f"too few linked nodes have a {task.groups} to hold some out for validation; give more examples"
            )
        self.centrality = _rate_centres(self.inputs.pairs, np.where(self.node_part == 0, group, np.nan))

    def fit_schema(self, config: Config, training: Mask) -> Schema:
        """Text with too many values for categories, such as a surname, says whether an edge's ends match."""
        graph, names = self.graph, [match_column(self.graph.node_data, name) for name in config.features]
        if named := [name for name in (*names, *config.categorical) if name in self.hidden]:
            raise LspoolError(f"{named[0]} names the groups, so it is no feature")
        columns = {name: column for name, column in graph.node_data.items() if name not in self.hidden}
        # Where the graphs have a label, the nodes' labels are features, as the types of atoms are.
        shown = replace(graph, node_data=columns, graph_data={"label": pl.zeros(graph.graph_count, eager=True)})
        roles = node_roles(shown)
        texts = [
            name
            for name, column in columns.items()
            if column.dtype == pl.String
            and (roles[name] == Role.IDENTITY or column.n_unique() > CATEGORIES)
            and name not in config.categorical
        ]
        is_trained = training[graph.source] & (graph.source != graph.target)
        matches = [
            Feature(name, MATCH)
            for name in texts
            if (name in names if names else (match_ends(graph, columns[name])[is_trained] > 0).any())
        ]
        others = [name for name in names if name not in texts] or ([STRUCTURAL] if names else [])
        schema = fit_schema(shown, self.topology, others, None, training, (), config.categorical)
        return replace(schema, edge=(*schema.edge, *matches))

    def describe_hidden(self, config: Config) -> list[str]:
        copies = [name for name in self.hidden if name != self.task.groups]
        return [f"{list_names(copies, 3)} repeats the groups, and so is no feature"] if copies else []

    @cached_property
    def hidden(self) -> list[str]:
        return list_group_names(self.graph, str(self.task.groups), self.task.values[:, 0])

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(super().digest.encode() + self.task.values.tobytes()).hexdigest()

    def cut_batch(self, graphs: Index, part: str) -> Minibatch:
        pairs, offsets, number = self.inputs.pairs, self.graph.node_offsets, list(self.split.parts).index(part)
        sizes, counts = pairs.sizes[graphs], np.diff(self.pair_offsets)[graphs]
        nodes, rows = HOST.ranges(offsets[graphs], sizes), HOST.ranges(self.pair_offsets[graphs], counts)
        shift = np.repeat(offsets_of(sizes)[:-1] - offsets[graphs], counts).astype(np.int32)
        constant, scored = self.ops.constant, np.flatnonzero(self.pair_part[rows] == number)
        own = Pairs(pairs.low[rows] + shift, pairs.high[rows] + shift, sizes)
        inputs = PairInputs(own, constant(self.inputs.x[nodes]), constant(self.inputs.e[rows]))
        targets = constant(self.are_together[rows[scored]]), constant(self.centrality[nodes])
        return Minibatch(inputs, self.as_indices(scored), self.as_indices(rows[scored]), *targets)


def _rate_centres(pairs: Pairs, group: Floats) -> Floats:
    """How much of its group each node's local set holds, as a share of the most that a member's does."""
    inside, known = group[pairs.low] == group[pairs.high], ~np.isnan(group)
    held = 1.0 + count_by(pairs.low[inside], len(group)) + count_by(pairs.high[inside], len(group))
    number, most = group[known].astype(np.int64), np.zeros(len(group))
    np.maximum.at(most, number, held[known])
    held[known], held[~known] = held[known] / most[number], np.nan
    return held
