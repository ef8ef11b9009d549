"""Chooses a level's clusters without trained weights: for a count, at the natural size, or nested in coarser levels."""

from dataclasses import replace

import numpy as np

from lspool_cli.cluster.constraints import Constraints
from lspool_cli.cluster.packing import pack_clusters
from lspool_cli.coarsen.stage import Stage
from lspool_cli.coarsen.steering import Plan, constrain, pin_favourites
from lspool_cli.core.arrays import Index, Mask
from lspool_cli.purposes.base import Purpose

# Levels of a graph up to this size are made from the top down. In a larger one, the finest level comes first, because
# that passes over the large graph only once.
NESTED_ARCS = 1_000_000
NATURAL_COUNT = 100  # under --nodes auto, a component is small if it would earn no cluster at this count


def fill_quotas(purpose: Purpose, constraints: Constraints, spare: Mask | None) -> Plan:
    partition, objective = purpose.find_clusters(constraints)
    if purpose.connects:
        partition = pack_clusters(purpose.ordered.adjacency, constraints, partition)
    return Plan(partition, constraints, spare, objective)


def plan_count(stage: Stage, purpose: Purpose, piece: Index, favourites: Index | None) -> Plan:
    """The best of the `favourites`, which come best first, are among the centres."""
    constraints, spare = constrain(stage, stage.keep.counts(stage.graph.sizes), piece, not purpose.connects)
    if favourites is not None:
        constraints = replace(constraints, pinned=pin_favourites(constraints, favourites))
    return fill_quotas(purpose, constraints, spare)


def plan_natural_size(stage: Stage, purpose: Purpose, piece: Index) -> Plan:
    constraints, spare = constrain(stage, np.minimum(stage.graph.sizes, NATURAL_COUNT), piece, False)
    constraints = replace(constraints, quota=np.ones_like(constraints.quota))
    partition, objective = purpose.find_natural_clusters(constraints)
    return Plan(partition, constraints, spare, objective)


def can_nest(stage: Stage) -> bool:
    return len(stage.settings.nodes) - stage.number > 1 and stage.ordered.adjacency.arc_count <= NESTED_ARCS


def plan_hierarchy(stage: Stage, purpose: Purpose, piece: Index) -> list[Plan]:
    """This level and all those after it. Each is made inside the clusters of the next, and they share the work."""
    counts, plans = stage.settings.nodes[stage.number :], list[Plan]()
    purpose = replace(purpose, share_of_work=1 / len(counts))
    for count in reversed(counts):
        asked, enclosing = np.minimum(stage.graph.sizes, min(count, 2**31)), plans[0] if plans else None
        plans.insert(0, fill_quotas(purpose, *constrain(stage, asked, piece, not purpose.connects, enclosing)))
    return plans
