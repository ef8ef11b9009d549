"""Restores --min-size and --max-size in clusters that were found without them. Start at `restore_bounds`."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lspool_cli.cluster.adjacency import Adjacency, link_pairs, ones
from lspool_cli.cluster.annealing import REACH, Worth, anneal
from lspool_cli.cluster.constraints import ROUNDING, Constraints
from lspool_cli.cluster.engine import find_clusters, merge_further, reconnect
from lspool_cli.cluster.modularity import PACE, describe_ties
from lspool_cli.core.arrays import Floats, Index, Mask, count_by, divide, find_owners, place_in_group, sum_by
from lspool_cli.graph.assignment import Partition, number_clusters

WORK, FEWEST_TRIES, MOST_TRIES = 1_500_000, 2, 16  # arcs × tries: more tries meet tighter bounds
TRADED = 0.05  # of the greatest mass: a cluster may pass it by this much if that keeps the count and the least mass


class Best(NamedTuple):
    """The best clusters so far in each piece. Their faults count in this order, and have an entry for each piece."""

    partition: Partition
    far_over: Floats  # the mass beyond the greatest that is too much to be traded against the other faults
    beyond: Floats  # all the mass beyond either bound that could be mended
    miscount: Floats

    @classmethod
    def of(cls, constraints: Constraints, found: Partition, has_count: bool) -> "Best":
        coarse, least, most = constraints.contract(found), constraints.least_mass, constraints.most_mass
        over, under = (coarse.mass - most * (1 + ROUNDING)).clip(0), (least * (1 - ROUNDING) - coarse.mass).clip(0)
        under[coarse.piece_sizes[coarse.piece] == 1] = 0  # it has nothing to merge with
        far_over = (coarse.mass - most * (1 + TRADED)).clip(0) if has_count and least else over
        miscount = np.abs(coarse.piece_sizes - constraints.quota) * float(has_count)
        return cls(found, coarse.piece_totals(far_over), coarse.piece_totals(over + under), miscount)

    @property
    def is_sound(self) -> Mask:
        return (self.beyond == 0) & (self.miscount == 0)

    def improve(self, other: "Best", piece: Index) -> "Best":
        """Takes the other's clusters in the pieces where they are better."""
        is_better = np.zeros(len(self.beyond), bool)
        for new, old in reversed(list(zip(other[1:], self[1:], strict=True))):
            is_better = (new < old) | ((new == old) & is_better)
        home = np.where(is_better[piece], other.partition.home, self.partition.home)
        return Best(Partition.of(home), *np.where(is_better, other[1:], self[1:]))


def restore_bounds(worth: Worth, constraints: Constraints, found: Partition, has_count: bool, seed: int) -> Partition:
    """Connected clusters within the bounds, as many as the quotas if `has_count`; or else the nearest that it finds.

    A group of nodes that meets the bounds is left alone. Each try splits and merges clusters to reach the count, and
    anneals them. If that fails, it forces the bounds whatever the count, and the next try starts from there.
    """
    bounded = replace(constraints, mass=np.minimum(constraints.mass, constraints.most_mass))  # a heavier node is alone
    bounded = _count_by_group(bounded, found)
    best, random = Best.of(bounded, found, has_count), np.random.default_rng(seed)

    def consider(best: Best, found: Partition) -> Best:
        return best.improve(Best.of(bounded, found, has_count), bounded.piece)

    tries = int(np.clip(WORK // max(worth.ties.candidates.arc_count, 1), FEWEST_TRIES, MOST_TRIES))
    for number in range(tries):
        if has_count:  # in the later tries the count may be out of reach, so they aim between it and the best one
            is_yielding = (best.beyond == 0) & (2 * number >= tries)
            between = (bounded.quota + bounded.contract(best.partition).piece_sizes) // 2
            found = reach_count(worth, replace(bounded, quota=np.where(is_yielding, between, bounded.quota)), found)
        else:
            best = consider(best, found := _force_bounds(worth, bounded, found))
        for reach in (0, REACH) if worth.heals else (REACH,):  # with no reach, whole branches can change sides
            if not best.is_sound.all():
                frozen = replace(bounded, pinned=bounded.pinned | best.is_sound[bounded.piece])
                best = consider(best, found := _rejoin(worth, bounded, anneal(worth, frozen, found, random, reach)))
        if not best.is_sound.all():
            best = consider(best, found := _force_bounds(worth, bounded, found))
        if best.is_sound.all():
            break
    return best.partition


def _count_by_group(constraints: Constraints, found: Partition) -> Constraints:
    """Makes a piece of each group, with a count at which its mass fits the bounds, or else misses them by least.

    The counts stay near those of `found`, and add up to the quotas where they can.
    """
    group = np.unique(constraints.group, return_inverse=True)[1].astype(np.int32)
    mass, owner, size = sum_by(group, constraints.mass, 0), find_owners(group, constraints.piece), count_by(group)
    least, most, pinned = constraints.least_mass, constraints.most_mass, sum_by(group, constraints.pinned, 0).clip(1)
    low = np.ceil(mass / most - ROUNDING).clip(1)
    high = np.minimum(mass // least, size).clip(1) if least else size
    is_nearer_over = (low > high) & (mass - high * most < low * least - mass)
    low = np.maximum(np.where(is_nearer_over, high, low), pinned)
    high = np.maximum(high, low)
    count = count_by(group[found.centres], len(size)).clip(low, high)
    for step, limit in (1, high), (-1, low):
        while True:  # the groups with the largest clusters gain first, and those with the smallest lose first
            due = step * (constraints.quota - sum_by(owner, count, len(constraints.quota)))[owner]
            if not len(able := np.flatnonzero((count != limit) & (due > 0))):
                break
            able = able[np.argsort(-step * (mass / count)[able], kind="stable")]
            each = np.maximum(due[able] // count_by(owner[able])[owner[able]], place_in_group(owner[able]) < due[able])
            count[able] += step * np.minimum(each, np.abs(limit - count)[able])
    return replace(constraints, piece=group, group=group, quota=count.astype(np.int64))


def reach_count(worth: Worth, constraints: Constraints, found: Partition) -> Partition:
    """Splits the clusters that are far too large, and then splits or merges until each piece has its quota."""
    coarse, size = constraints.contract(found), count_by(found.cluster)
    mean = (coarse.piece_totals(coarse.mass) / constraints.quota)[coarse.piece]
    parts = np.where(coarse.mass > constraints.most_mass, np.rint(divide(coarse.mass, mean)), 1).clip(1, size)
    while (lacking := constraints.quota - coarse.piece_totals(parts)).max() > 0:
        order = np.flatnonzero(parts < size)
        order = order[np.argsort(-(coarse.mass / parts)[order], kind="stable")]
        if not len(chosen := order[place_in_group(coarse.piece[order]) < lacking[coarse.piece[order]]]):
            break
        parts[chosen] += 1
    found = _split(worth, replace(constraints, most_mass=np.inf), found, parts)
    for most in constraints.most_mass, np.inf:
        found = _merge(worth, replace(constraints, least_mass=0.0, most_mass=most), found)
    return found


def _force_bounds(worth: Worth, constraints: Constraints, found: Partition) -> Partition:
    """Splits each cluster that is too large, and merges each that is too small if a neighbour has room."""
    parts = np.ceil(found.sum(constraints.mass) / constraints.most_mass - ROUNDING).clip(1)
    found = _split(worth, constraints, found, parts)
    return _merge(worth, replace(constraints, quota=constraints.contract(found).piece_sizes), found)


def _split(worth: Worth, constraints: Constraints, found: Partition, parts: Floats) -> Partition:
    """Divides each cluster into this many parts, or into more if the greatest mass leaves no other way."""
    is_split = parts[found.cluster] > 1
    if not is_split.any():
        return found
    start = Partition.of(np.where(is_split, np.arange(constraints.size, dtype=np.int32), found.home))
    cluster = found.cluster.astype(np.int32)
    inside = replace(constraints, piece=cluster, group=cluster, quota=parts.astype(np.int64), least_mass=0.0)
    inside, ties = inside.contract(start), worth.ties.contract(start)
    return start.then(find_clusters(describe_ties(ties.candidates, ties.volume, inside, False, 0), inside))


def _merge(worth: Worth, constraints: Constraints, found: Partition) -> Partition:
    """Merges clusters along their strongest ties, down to the quotas and up to the least mass."""
    if constraints.contract(found).are_met:
        return found
    return merge_further(replace(worth.ties, pace=PACE), constraints, found)


def _rejoin(worth: Worth, constraints: Constraints, cluster: Index) -> Partition:
    """Where annealing has cut a cluster in two, its parts merge with their neighbours to restore the count."""
    quota = constraints.contract(number_clusters(cluster)).piece_sizes
    free = replace(constraints, quota=quota, least_mass=0.0, most_mass=np.inf)
    return reconnect(replace(worth.ties, pace=PACE), free, cluster)


def link_within_groups(constraints: Constraints, found: Partition, seed: int) -> Adjacency:
    """For clusters that need not be connected: random chains through each cluster and each group."""
    random, source, target = np.random.default_rng(seed), [], []
    for key in (found.cluster, found.cluster, constraints.group, constraints.group):
        order = random.permutation(constraints.size)
        order = order[np.argsort(key[order], kind="stable")]
        is_inside = key[order[1:]] == key[order[:-1]]
        source.append(order[1:][is_inside])
        target.append(order[:-1][is_inside])
    ends = np.concatenate(source), np.concatenate(target)
    return link_pairs(*ends, ones(len(ends[0])), constraints.size)
