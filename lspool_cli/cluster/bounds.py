"""Restores --min-size and --max-size in clusters that were found without them. Start at `restore_bounds`."""

from dataclasses import replace

import numpy as np

from lspool_cli.cluster.adjacency import Adjacency, link_pairs, ones
from lspool_cli.cluster.annealing import REACH, Worth, anneal
from lspool_cli.cluster.constraints import Constraints
from lspool_cli.cluster.engine import find_clusters, merge_further, reconnect
from lspool_cli.cluster.modularity import PACE, describe_ties
from lspool_cli.core.arrays import Floats, Index, count_by, divide, find_owners, place_in_group, sum_by
from lspool_cli.graph.assignment import Partition, number_clusters

WORK, FEWEST_TRIES, MOST_TRIES = 1_500_000, 2, 16  # arcs × tries: more tries meet tighter bounds
ROUNDING = 1e-9  # of a bound, by which a sum of masses may pass it


def restore_bounds(worth: Worth, constraints: Constraints, found: Partition, has_count: bool, seed: int) -> Partition:
    """Connected clusters within the bounds, as many as the quotas if `has_count`; or else the nearest that it finds.

    A piece that meets the bounds is left alone. Each try splits and merges clusters to reach the count, and anneals
    them, first without heeding connectedness where that is safe, because whole branches can then change sides.
    If that fails, it forces the bounds whatever the count, and the next try starts from there.
    """
    bounded = replace(constraints, mass=np.minimum(constraints.mass, constraints.most_mass))  # a heavier node is alone
    count = _fit_count(bounded) if has_count else None
    best, faults = found, _measure_faults(bounded, found, count)
    tries = int(np.clip(WORK // max(worth.ties.candidates.arc_count, 1), FEWEST_TRIES, MOST_TRIES))
    for number in range(tries):
        if count is None:
            found = _force_bounds(worth, bounded, found)
            best, faults = _keep_better(bounded, best, faults, found, count)
        if not faults.any():
            break
        if count is not None:  # in the later tries, the count may be out of reach, so they look for the nearest
            gives_way = (faults[0] == 0) & (2 * number >= tries)
            aim = np.where(gives_way, (count + bounded.contract(best).piece_sizes) // 2, count)
            found = _reach_count(worth, replace(bounded, quota=aim), found)
        for reach in (0, REACH) if worth.heals else (REACH,):
            if faults.any():
                waiting = replace(bounded, pinned=bounded.pinned | (faults.sum(axis=0) == 0)[bounded.piece])
                found = _rejoin(worth, bounded, anneal(worth, waiting, found, seed + number, reach))
                best, faults = _keep_better(bounded, best, faults, found, count)
        if faults.any():
            found = _force_bounds(worth, bounded, found)
            best, faults = _keep_better(bounded, best, faults, found, count)
    return best


def _fit_count(constraints: Constraints) -> Index:
    """Each piece's quota, or the nearest count at which its mass fits the bounds."""
    mass, owner = sum_by(constraints.group, constraints.mass, 0), find_owners(constraints.group, constraints.piece)
    size = count_by(constraints.group)
    fewest = np.maximum(
        np.ceil(mass / constraints.most_mass - ROUNDING), sum_by(constraints.group, constraints.pinned, 0)
    )
    most = np.minimum(mass // constraints.least_mass, size) if constraints.least_mass else size
    fewest, most = (sum_by(owner, np.maximum(each, size > 0), len(constraints.quota)) for each in (fewest, most))
    return np.maximum(np.minimum(constraints.quota, most), fewest).astype(np.int64)


def _measure_faults(constraints: Constraints, found: Partition, count: Index | None) -> Floats:
    """Two rows with an entry for each piece: the mass beyond the bounds that could be mended, and the count's error."""
    coarse = constraints.contract(found)
    over = coarse.mass - constraints.most_mass * (1 + ROUNDING)
    under = constraints.least_mass * (1 - ROUNDING) - coarse.mass
    under[count_by(coarse.group)[coarse.group] == 1] = 0  # it has nothing to merge with
    beyond = coarse.piece_totals(np.maximum(over, 0) + np.maximum(under, 0))
    return np.stack([beyond, np.zeros(len(beyond)) if count is None else np.abs(coarse.piece_sizes - count)])


def _keep_better(
    constraints: Constraints, best: Partition, faults: Floats, found: Partition, count: Index | None
) -> tuple[Partition, Floats]:
    """In each piece, the clusters with less mass beyond the bounds, or else with the nearer count; and their faults."""
    own = _measure_faults(constraints, found, count)
    is_better = (own[0] < faults[0]) | ((own[0] == faults[0]) & (own[1] < faults[1]))
    return Partition.of(np.where(is_better[constraints.piece], found.home, best.home)), np.where(is_better, own, faults)


def _reach_count(worth: Worth, constraints: Constraints, found: Partition) -> Partition:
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
