"""The network that learns groups from examples. It gives each linked pair the log odds that its ends share a group.

It judges the pairs twice: in the graph itself, and again after each node has joined its likeliest neighbour, where it
compares patches of nodes. LSPool's score then rates each node as the centre of its group.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from lspool_cli.core.arrays import Floats, Index, count_by, find_owners
from lspool_cli.graph.sparse import components, symmetric
from lspool_cli.nn.config import Config
from lspool_cli.nn.lspool import Scores, lssmp
from lspool_cli.nn.ops import Array, Ops
from lspool_cli.nn.pairs import NODE_FACTS, PAIR_FACTS, PairInputs, Pairs, average_by
from lspool_cli.nn.parts import Dimensions, Kit

SCORE_WIDTH = 4  # of what LSPool's score is given; its cost grows with this times the edges


class Judgement(NamedTuple):
    odds: Array  # a column with a row for each pair
    first_odds: Array  # the same before the pooled graph has corrected them
    scores: Scores


class PairStep:
    """Makes a new state of each pair from its old one and from its ends, whose order does not matter."""

    def __init__(self, kit: Kit, node_width: int, pair_width: int, hidden: int) -> None:
        self.project = kit.at("ends").linear(node_width, hidden)
        self.own, self.norm = kit.at("own").linear(pair_width, hidden), kit.at("norm").norm(hidden)

    def __call__(self, ops: Ops, ends: Array, e: Array, low: Index, high: Index) -> Array:
        """`ends` is what `project` has made of the nodes."""
        return ops.relu(self.norm(self.own(e) + ops.take(ends, low) + ops.take(ends, high)))


class PairLayer:
    """Updates the pairs, and then each node from its pairs, its neighbours and perhaps its whole graph."""

    def __init__(self, kit: Kit, config: Config, sees_whole_graph: bool) -> None:
        hidden, self.sees_whole_graph = config.hidden, sees_whole_graph
        self.step, self.gate = PairStep(kit.at("pairs"), hidden, hidden, hidden), kit.at("gate").linear(hidden, 1)
        self.nodes = kit.at("nodes").block([(3 + sees_whole_graph) * hidden, hidden], logits=False)
        self.dropout = kit.at("dropout").dropout(config.dropout)

    def __call__(self, ops: Ops, pairs: Pairs, x: Array, e: Array) -> tuple[Array, Array]:
        ends, old = self.step.project(x), e

        def update(rows: slice) -> Array:
            return old[rows] + self.dropout(self.step(ops, ends, old[rows], pairs.low[rows], pairs.high[rows]))

        e = ops.map_rows(update, len(pairs))
        gate = (1 + ops.library.tanh(self.gate(e)[:, 0])) / 2  # how much of a neighbour comes through
        degree = ops.constant(pairs.degree.clip(1)[:, None])
        seen = [x, *(total / degree for total in ops.sum_at_ends(x, e, gate, pairs.low, pairs.high))]
        if self.sees_whole_graph:
            owner = np.repeat(np.arange(len(pairs.sizes)), pairs.sizes)
            seen.append(ops.take(average_by(ops, x, owner, len(pairs.sizes)), owner))
        return x + self.dropout(self.nodes(ops.library.concatenate(seen, 1))), e


class PairEncoder:
    """Gives a state to each node and log odds to each pair, at one level."""

    def __init__(self, kit: Kit, config: Config, widths: tuple[int, int], layers: int, sees_whole_graph: bool) -> None:
        (node_width, pair_width), hidden = widths, config.hidden
        self.nodes = kit.at("nodes").block([node_width, hidden], logits=False)
        self.first = PairStep(kit.at("first"), node_width, pair_width + node_width, hidden)
        self.layers = [PairLayer(kit.at("layers", number), config, sees_whole_graph) for number in range(layers)]
        self.last, self.odds = PairStep(kit.at("last"), hidden, hidden, hidden), kit.at("odds").linear(hidden, 1)

    def __call__(self, ops: Ops, inputs: PairInputs) -> tuple[Array, Array]:
        pairs = inputs.pairs
        x, e = (
            self.nodes(inputs.x),
            ops.map_rows(partial(self._start, ops, inputs, self.first.project(inputs.x)), len(pairs)),
        )
        for layer in self.layers:
            x, e = layer(ops, pairs, x, e)
        ends = self.last.project(x)
        return x, ops.map_rows(
            lambda rows: self.odds(self.last(ops, ends, e[rows], pairs.low[rows], pairs.high[rows])), len(pairs)
        )

    def _start(self, ops: Ops, inputs: PairInputs, ends: Array, rows: slice) -> Array:
        """A pair starts from its own features, and from how its ends' features differ."""
        low, high = inputs.pairs.low[rows], inputs.pairs.high[rows]
        gaps = abs(ops.take(inputs.x, low) - ops.take(inputs.x, high))
        return self.first(ops, ends, ops.library.concatenate([inputs.e[rows], gaps], 1), low, high)


class GroupNetwork:
    def __init__(self, kit: Kit, config: Config, shape: Dimensions) -> None:
        self.config, self.shape = config, shape
        nodes, pairs = shape.features + NODE_FACTS, shape.edge_features + PAIR_FACTS
        self.fine = PairEncoder(kit.at("fine"), config, (nodes, pairs), config.layers, shape.sees_whole_graph)
        self.coarse = PairEncoder(
            kit.at("coarse"), config, (nodes + 1, pairs + 2), config.coarse_layers, shape.sees_whole_graph
        )
        self.narrow = kit.at("centres", "narrow").linear(config.hidden, SCORE_WIDTH)
        self.vectors = kit.at("centres", "score").vectors(SCORE_WIDTH, 0)

    def __call__(self, ops: Ops, inputs: PairInputs) -> Judgement:
        x, first = self.fine(ops, inputs)
        fixed = ops.structure.get(ops.detach(first))  # the second look does not train the first
        coarse, place = _pool_pairs(ops, inputs, fixed)
        changes = [self.coarse(ops, coarse)[1], ops.constant(np.zeros((1, 1)))]  # none inside a patch
        odds = ops.constant(fixed) + ops.take(ops.library.concatenate(changes), place)
        links, put = inputs.pairs.adjacency, ops.structure.put
        adjacency = ops.structure.matrix(put(links.data), put(links.indices), put(links.indptr), len(x))
        return Judgement(odds, first, lssmp(ops, self.narrow(x), adjacency, None, self.vectors()))


def _pool_pairs(ops: Ops, inputs: PairInputs, odds: Floats) -> tuple[PairInputs, Index]:
    """The graph of patches, with mean features and the logarithms of its counts; and each pair's place in it."""
    pairs, patch = inputs.pairs, _join_likeliest(inputs.pairs, odds[:, 0])
    owner = find_owners(patch, np.repeat(np.arange(len(pairs.sizes)), pairs.sizes))
    coarse, place = Pairs.of(patch.take(pairs.low), patch.take(pairs.high), count_by(owner, len(pairs.sizes)))

    def summarise(rows: Array, group: Index, count: int) -> Array:
        members = np.log(count_by(group, count).clip(1))[:, None]
        return ops.library.concatenate([average_by(ops, rows, group, count), ops.constant(members)], 1)

    e = summarise(ops.library.concatenate([inputs.e, ops.constant(odds)], 1), place, len(coarse) + 1)[:-1]
    return PairInputs(coarse, summarise(inputs.x, patch, len(owner)), e), place


def _join_likeliest(pairs: Pairs, odds: Floats) -> Index:
    """Numbers the patches that form when each node joins its likeliest neighbour, if the odds are at least even."""
    best = np.zeros(pairs.node_count, odds.dtype)
    for ends in pairs.low, pairs.high:
        np.maximum.at(best, ends, odds)
    joins = (odds == best.take(pairs.low)) | (odds == best.take(pairs.high))
    return components(symmetric(pairs.low[joins], pairs.high[joins], np.ones(joins.sum()), pairs.node_count))
