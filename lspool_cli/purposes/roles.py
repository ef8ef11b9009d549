"""--preserve roles: merges nodes that link to the same others, to keep the most information on who links to whom.

Look-alikes in a spectral embedding merge until a table of all pairs of clusters is affordable. From there on, a block
model merges the clusters that lose least, and moves nodes between the rounds.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter

import numpy as np

from lspool_cli.core.arrays import Floats, Index, Progress, count_by, no_progress, place_in_group, sum_by
from lspool_cli.core.threads import SERIAL_NUMPY_BLAS
from lspool_cli.local_sets.cover import Partition
from lspool_cli.multilevel.adjacency import NO_INTS, Adjacency, link_pairs, ones
from lspool_cli.multilevel.block_model import BlockModel
from lspool_cli.multilevel.constraints import Constraints, number_clusters
from lspool_cli.multilevel.look_alikes import Ward, merge_look_alikes
from lspool_cli.multilevel.ordering import scale_weights
from lspool_cli.multilevel.points import average_points
from lspool_cli.multilevel.ports import Ports, embed_nodes
from lspool_cli.purposes.base import Clusters, Purpose

# Each of these trades time for information.
HEADROOM, FEWEST_START = 4, 48  # the block model starts with this many clusters for each one asked, and at least these
MOST_BLOCKS = 1000  # the most clusters in a block model
MOST_NATURAL = 300  # the most clusters that --nodes auto considers
PACE, WARD_PACE = 0.15, 0.3
ROUND_SWEEPS, LAST_SWEEPS = 2, 12
WORK, MOST_CYCLES = 1_000_000, 8  # in arcs: a graph gets as many cycles of splitting and merging as this allows
TEMPERATURES = np.linspace(0.8, 0.1, 12)  # in nats for an edge of mean weight


class Roles(Purpose):
    connects = False
    names_by_degree = True
    shares_count = True

    def find_clusters(self, constraints: Constraints) -> Clusters:
        return Clusters(self._search_graphs(constraints, lambda search, _: search.find_clusters()))

    def find_natural_clusters(self, constraints: Constraints) -> Clusters:
        return Clusters(self._search_graphs(constraints, lambda search, _: search.find_natural_clusters()))

    def update_clusters(self, constraints: Constraints, start: Partition, previous: Index) -> Partition:
        return self._search_graphs(
            constraints, lambda search, nodes: search.update(start.cluster[nodes], previous[nodes] - nodes.start)
        )

    def _search_graphs(self, constraints: Constraints, find: Callable[["Search", slice], Index]) -> Partition:
        """Each graph of a dataset is searched alone."""
        graph, home = self.ordered.graph, np.arange(constraints.size, dtype=np.int32)
        progress = self.progress if graph.graph_count == 1 else no_progress
        with SERIAL_NUMPY_BLAS:
            for number in np.flatnonzero(graph.sizes):
                nodes = slice(*graph.node_offsets[number : number + 2].tolist())
                if not (own := constraints.cut_out(nodes)).are_met:
                    search = Search(self._read_ports(number, nodes), own, self.share_of_work, self.seed, progress)
                    found = number_clusters(find(search, nodes))
                    home[nodes] = found.centres.take(found.cluster) + nodes.start
                self.progress(nodes.stop / constraints.size)
        return Partition.of(home)

    def _read_ports(self, number: int, nodes: slice) -> Ports:
        """One graph of the dataset. A weight counts by its absolute value."""
        ordered, graph = self.ordered, self.ordered.graph
        edges, is_directed = slice(*graph.edge_offsets[number : number + 2]), bool(graph.directed[number])
        links, count = ordered.adjacency.cut_out(nodes), int(edges.stop - edges.start)
        inside = (self.degree[nodes] - links.degrees()).astype(np.float64)
        if not is_directed:
            return Ports(links, inside, 1, False, count)
        source, target = (ordered.place.take(ends[edges]) - nodes.start for ends in (graph.source, graph.target))
        weight = ones(count)
        if graph.weight is not None:
            weight = scale_weights(np.abs(graph.weight[edges]), ordered.unit[[number]], NO_INTS)
        leaves = source != target
        links = link_pairs(2 * source[leaves], 2 * target[leaves] + 1, weight[leaves], 2 * links.size)
        return Ports(links, np.repeat(inside / 2, 2), 2, True, count)


@dataclass(frozen=True)
class Search:
    """The search in one graph. Its methods return a cluster for each node."""

    ports: Ports
    constraints: Constraints
    share_of_work: float
    seed: int
    progress: Progress

    def find_clusters(self) -> Index:
        count, alone = int(self.constraints.quota.sum()), np.arange(self.ports.size, dtype=np.int32)
        if not self._fits_table(count):
            return self._merge_look_alikes(alone, self.constraints)
        random = np.random.default_rng(self.seed)
        model = self._start_model(alone, max(HEADROOM * count, FEWEST_START))
        return self._improve(self._finish(model, random), random).cluster

    def find_natural_clusters(self) -> Index:
        """A quick descent finds about the count of the shortest description, and a slow one then tries each."""
        alone, random = np.arange(self.ports.size, dtype=np.int32), np.random.default_rng(self.seed)
        if not self._fits_table(1):
            return self._merge_look_alikes(alone, self.constraints)
        count = int(np.clip(np.sqrt(self.ports.edge_count), FEWEST_START, MOST_NATURAL))
        models = list(self._descend(self._start_model(alone, count), random, PACE))
        best = int(np.argmin([model.description_length for model in models]))
        fewest, tries = models[min(best + 1, len(models) - 1)].count, [models[best]]
        for model in self._descend(models[max(best - 1, 0)], random, 0.02):
            tries.append(model)
            if model.count <= fewest:
                break
        model = min(tries, key=attrgetter("description_length"))
        model = replace(model, constraints=replace(self.constraints, quota=model.limits.piece_sizes))
        return self._improve(self._finish(model, random), random).cluster

    def update(self, start: Index, previous: Index) -> Index:
        """`previous` is the node that stands for each node's earlier cluster, or a negative number."""
        keys = self.constraints.group * (np.int64(start.max()) + 1) + start
        start, count = np.unique(keys, return_inverse=True)[1].astype(np.int32), int(self.constraints.quota.sum())
        if not self._fits_table(count):
            return self._merge_look_alikes(start, self.constraints)
        random = np.random.default_rng(self.seed)
        earlier = len(np.unique(previous[previous >= 0]))
        model = self._start_model(start, max(HEADROOM * max(count, earlier), FEWEST_START))
        model = self._meet_sizes(_last(self._descend(model, random, PACE, 0)), random)
        previous = np.where(previous < 0, np.int32(-1), model.cluster[previous.clip(0)])
        return model.move_nodes(random, LAST_SWEEPS, previous=previous).cluster

    def _fits_table(self, count: int) -> bool:
        """Groups, pinned nodes and a greatest size can force more clusters than were asked for."""
        return max(count, _count_needed(self.constraints).sum()) <= MOST_BLOCKS

    @cached_property
    def points(self) -> Floats:
        return embed_nodes(self.ports, self.seed)

    def _merge_look_alikes(self, start: Index, constraints: Constraints) -> Index:
        step, strength = number_clusters(start), self.ports.strength / self.ports.strength.mean()
        if (constraints := constraints.contract(step)).are_met:
            return step.cluster
        no_pairs = Adjacency(np.zeros(constraints.size + 1, np.int32), NO_INTS, np.zeros(0, np.float32))
        ward = Ward(no_pairs, WARD_PACE, average_points(self.points, step, strength), step.sum(strength).astype("f4"))
        return step.then(merge_look_alikes(ward, constraints, self.seed, self.progress)[0]).cluster

    def _start_model(self, start: Index, count: int) -> BlockModel:
        """A model of about `count` clusters, which are unions of those of `start`."""
        constraints = replace(self.constraints, least_mass=0.0)
        groups = len(np.unique(constraints.group))
        count = min(max(count, HEADROOM * groups), 3 * MOST_BLOCKS // 2)
        quota = np.maximum(constraints.quota, count * constraints.piece_sizes // constraints.size)
        return BlockModel.of(self.ports, constraints, self._merge_look_alikes(start, replace(constraints, quota=quota)))

    def _descend(
        self, model: BlockModel, random: np.random.Generator, pace: float, sweeps: int = ROUND_SWEEPS
    ) -> Iterator[BlockModel]:
        """The model after each round of merges, from before the first until the quotas are met or nothing may merge."""
        while True:
            yield (model := model.move_nodes(random, sweeps))
            if model.limits.are_met or (merged := model.merge(pace)).count == model.count:
                return
            model = merged

    def _finish(self, model: BlockModel, random: np.random.Generator) -> BlockModel:
        model = _last(self._descend(model, random, PACE))
        return self._meet_sizes(model, random).move_nodes(random, LAST_SWEEPS, TEMPERATURES)

    def _improve(self, model: BlockModel, random: np.random.Generator) -> BlockModel:
        """Splits every cluster and merges again, which gets past the optima of single moves."""
        arcs = max(self.ports.links.arc_count, 1)
        for _ in range(min(int(self.share_of_work * WORK / arcs), MOST_CYCLES, arcs // 100)):
            side = np.einsum(
                "ij,ij->i", self.points, random.standard_normal((model.count, self.points.shape[1]))[model.cluster]
            )
            is_upper = side > (sum_by(model.cluster, side, 0) / count_by(model.cluster))[model.cluster]
            halves = BlockModel.of(self.ports, replace(model.constraints, least_mass=0.0), 2 * model.cluster + is_upper)
            other = self._finish(halves.move_nodes(random, ROUND_SWEEPS), random)
            model = max(
                model,
                other,
                key=lambda each: (-abs(each.limits.piece_sizes - each.limits.quota).sum(), each.information),
            )
        return model

    def _meet_sizes(self, model: BlockModel, random: np.random.Generator) -> BlockModel:
        """Merges can miss a count that the size bounds allow. Moves empty the extra clusters, and fill small ones."""
        while model.limits.surplus.any() and (closed := _choose_closed(model.limits)).any():
            if (emptied := model.move_nodes(random, 1, closed=closed)).count == model.count:
                break
            model = emptied
        if not (least := self.constraints.least_mass):
            return model
        model = replace(model, constraints=replace(model.constraints, least_mass=least))
        for pull in np.geomspace(0.1, 1000, 14) * self.ports.strength.sum() / self.constraints.mass.sum():
            if model.limits.mass.min() < least:
                model = model.move_nodes(random, 1, pull=pull)
        return _last(self._descend(model, random, PACE, 0))


def _count_needed(constraints: Constraints) -> Floats:
    """The fewest clusters that each group can have."""
    group = constraints.group
    by_mass = np.ceil(sum_by(group, constraints.mass, 0) / constraints.most_mass)
    return np.maximum(np.maximum(by_mass, sum_by(group, constraints.pinned, 0)), count_by(group) > 0)


def _choose_closed(limits: Constraints) -> np.ndarray:
    """The lightest clusters beyond each piece's quota that their groups can do without."""
    order = np.flatnonzero(~limits.pinned)
    order = order[np.argsort(limits.mass[order], kind="stable")]
    excess = count_by(limits.group) - _count_needed(limits)
    order = order[place_in_group(limits.group[order]) < excess[limits.group[order]]]
    order = order[place_in_group(limits.piece[order]) < limits.surplus[limits.piece[order]]]
    return count_by(order, limits.size) > 0


def _last(models: Iterator[BlockModel]) -> BlockModel:
    for model in models:
        last = model
    return last
