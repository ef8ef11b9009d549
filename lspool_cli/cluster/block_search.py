"""The search for a block model's clusters in one graph.

Look-alikes in a spectral embedding merge until a table of all pairs of clusters is affordable. From there on, the
clusters that lose least merge, and nodes move between the rounds.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter

import numpy as np

from lspool_cli.cluster.adjacency import NO_INTS, Adjacency
from lspool_cli.cluster.block_model import BlockModel
from lspool_cli.cluster.constraints import Constraints
from lspool_cli.cluster.points import Ward, average_points, merge_look_alikes
from lspool_cli.cluster.ports import Overlap, Ports, embed_nodes, pair_siblings
from lspool_cli.core.arrays import Floats, Index, Mask, Progress, count_by, place_in_group, sum_by
from lspool_cli.graph.assignment import number_clusters
from lspool_cli.graph.columns import number_pairs

# Each of these trades time for information.
HEADROOM, FEWEST_START = 4, 48  # the block model starts with this many clusters for each one asked, and at least these
MOST_BLOCKS = 1000  # the most clusters that a block model ends with; fewer where there are several relations
MOST_NATURAL = 300  # the most clusters that --nodes auto considers
PACE, WARD_PACE = 0.15, 0.3
ROUND_SWEEPS, LAST_SWEEPS = 2, 12
WORK, MOST_CYCLES = 400_000, 10  # a graph gets as many cycles of halving and merging as fit in about this many arcs
TEMPERATURES = np.linspace(0.8, 0.1, 12)  # in nats for an edge of mean weight


@dataclass(frozen=True)
class BlockSearch:
    """Its public methods return a cluster for each node."""

    ports: Ports
    constraints: Constraints
    share_of_work: float
    seed: int
    progress: Progress

    def find_clusters(self) -> Index:
        count, alone = int(self.constraints.quota.sum()), np.arange(self.ports.size, dtype=np.int32)
        if not self._fits_table(count):
            return self._merge_look_alikes(alone, self.constraints, is_final=True)
        random = np.random.default_rng(self.seed)
        model = self._start_model(alone, max(HEADROOM * count, FEWEST_START))
        return self._improve(self._finish(model, random), random).cluster

    def find_natural_clusters(self) -> Index:
        """A quick descent finds about the count of the shortest description, and a slow one then tries each."""
        alone, random = np.arange(self.ports.size, dtype=np.int32), np.random.default_rng(self.seed)
        if not self._fits_table(1):
            return self._merge_look_alikes(alone, self.constraints, is_final=True)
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
        """`previous` is the node that stands for each node's earlier cluster, or a negative number.

        Earlier clusters may be natural, for which direction counts in full. The kind that moves fewer nodes wins.
        """
        start, count = number_pairs(self.constraints.group, start), int(self.constraints.quota.sum())
        if not self._fits_table(count):
            return self._merge_look_alikes(start, self.constraints, is_final=True)
        random = np.random.default_rng(self.seed)
        earlier = len(np.unique(previous[previous >= 0]))
        model = self._start_model(start, max(HEADROOM * max(count, earlier), FEWEST_START))
        model = self._meet_sizes(_last(self._descend(model, random, PACE, 0)), random)
        previous = np.where(previous < 0, np.int32(-1), model.cluster[previous.clip(0)])
        kinds = [self.ports, replace(self.ports, direction=1.0)] if self.ports.is_directed else [self.ports]
        tries = [replace(model, ports=ports).move_nodes(random, LAST_SWEEPS, previous=previous) for ports in kinds]
        return max(tries, key=lambda each: np.count_nonzero(each.cluster == previous)).cluster

    @property
    def most_blocks(self) -> int:
        return int(MOST_BLOCKS / np.sqrt(max(self.ports.width / 2, 1)))

    def _fits_table(self, count: int) -> bool:
        """Groups, pinned nodes and a greatest size can force more clusters than were asked for."""
        return max(count, _count_needed(self.constraints).sum()) <= self.most_blocks

    @cached_property
    def points(self) -> Floats:
        return embed_nodes(self.ports, self.seed)

    def _merge_look_alikes(self, start: Index, constraints: Constraints, is_final: bool = False) -> Index:
        """If no moves are to follow, merges are judged by the nodes' edges, which is slower than by their points."""
        step, strength = number_clusters(start), self.ports.strength / self.ports.strength.mean()
        if (constraints := constraints.contract(step)).are_met:
            return step.cluster
        no_pairs = Adjacency(np.zeros(constraints.size + 1, np.int32), NO_INTS, np.zeros(0, np.float32))
        ward = Ward(no_pairs, WARD_PACE, average_points(self.points, step, strength), step.sum(strength).astype("f4"))
        if is_final:
            ports = self.ports.contract(step)
            ward = Overlap(pair_siblings(ports), PACE, ward.points, ward.mass, ports)
        return step.then(merge_look_alikes(ward, constraints, self.seed, self.progress)[0]).cluster

    def _start_model(self, start: Index, count: int) -> BlockModel:
        """A model of about `count` clusters, which are unions of those of `start`."""
        constraints = replace(self.constraints, least_mass=0.0)
        groups = len(np.unique(constraints.group))
        count = min(max(count, HEADROOM * groups), 3 * self.most_blocks // 2)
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
        """Halves every cluster and merges again, which gets past the optima of single moves."""
        arcs = self.ports.links.arc_count
        effort = arcs * (1 + model.count / 30) + model.count**3 / 200 + 1
        for _ in range(min(int(self.share_of_work * WORK / effort), MOST_CYCLES, arcs // 100)):
            axes = random.standard_normal((model.count, self.points.shape[1]))
            height = np.einsum("ij,ij->i", self.points, axes[model.cluster])
            is_upper = height > (sum_by(model.cluster, height, 0) / count_by(model.cluster))[model.cluster]
            halves = BlockModel.of(self.ports, replace(model.constraints, least_mass=0.0), 2 * model.cluster + is_upper)
            model = max(model, self._finish(halves.move_nodes(random, ROUND_SWEEPS), random), key=_score)
        return model

    def _meet_sizes(self, model: BlockModel, random: np.random.Generator) -> BlockModel:
        """Merges can miss a count that the size bounds allow. Extra clusters are emptied, or missing ones added."""
        while model.limits.surplus.any() and (closed := _choose_closed(model.limits)).any():
            if (emptied := model.move_nodes(random, 1, closed=closed)).count == model.count:
                break
            model = emptied
        if not (least := self.constraints.least_mass):
            return model
        model = self._fill_small(replace(model, constraints=replace(model.constraints, least_mass=least)), random)
        while (halved := _choose_halved(model.limits)).any():
            halves = 2 * model.cluster + halved[model.cluster] * (place_in_group(model.cluster) % 2)
            more = self._fill_small(BlockModel.of(self.ports, model.constraints, halves), random)
            if more.count <= model.count:
                break
            model = more
        return model

    def _fill_small(self, model: BlockModel, random: np.random.Generator) -> BlockModel:
        """Clusters under the least mass draw nodes ever more strongly. Those that stay too small merge."""
        for pull in np.geomspace(0.1, 1000, 14) * self.ports.strength.sum() / (self.constraints.mass.sum() or 1.0):
            if model.limits.mass.min() < model.constraints.least_mass:
                model = model.move_nodes(random, 1, pull=pull)
        return _last(self._descend(model, random, PACE, 0))


def _count_needed(constraints: Constraints) -> Floats:
    """The fewest clusters that each group can have."""
    group = constraints.group
    by_mass = np.ceil(sum_by(group, constraints.mass, 0) / constraints.most_mass)
    return np.maximum(np.maximum(by_mass, sum_by(group, constraints.pinned, 0)), count_by(group) > 0)


def _choose_closed(limits: Constraints) -> Mask:
    """The lightest clusters beyond each piece's quota that their groups can do without."""
    order = np.argsort(limits.mass, kind="stable")
    excess = count_by(limits.group) - _count_needed(limits)
    return _mark_first(limits, order[~limits.pinned[order]], excess, limits.surplus)


def _choose_halved(limits: Constraints) -> Mask:
    """The heaviest clusters, one for each that a piece lacks, whose groups have the mass for more."""
    room = sum_by(limits.group, limits.mass, 0) // limits.least_mass - count_by(limits.group)
    return _mark_first(limits, np.argsort(-limits.mass, kind="stable"), room, limits.quota - limits.piece_sizes)


def _mark_first(limits: Constraints, order: Index, per_group: Floats, per_piece: Index) -> Mask:
    """The first clusters in this order, up to a count for each group and for each piece."""
    for part, most in (limits.group, per_group), (limits.piece, per_piece):
        order = order[place_in_group(part[order]) < most[part[order]]]
    return count_by(order, limits.size) > 0


def _score(model: BlockModel) -> tuple[int, float]:
    """Greater is better: first how near the count is to the quotas, and then the information."""
    return -int(np.abs(model.limits.piece_sizes - model.limits.quota).sum()), model.information


def _last(models: Iterator[BlockModel]) -> BlockModel:
    return deque(models, maxlen=1).pop()
