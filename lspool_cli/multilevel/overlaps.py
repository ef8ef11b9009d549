"""The information that a merge loses, from the two nodes' own edges, for clusters too many to have a table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lspool_cli.core.arrays import Floats, inverse_of, owners_of, reduce_runs, stable_order
from lspool_cli.kernels import blocks
from lspool_cli.local_sets.cover import Partition
from lspool_cli.multilevel.adjacency import Adjacency, link_pairs, ones
from lspool_cli.multilevel.look_alikes import Ward
from lspool_cli.multilevel.ports import Ports


@dataclass(frozen=True)
class Overlap(Ward):
    """The points only suggest candidates. A merge costs the less, the more neighbours the two nodes share."""

    ports: Ports

    @cached_property
    def losses(self) -> Floats:
        """The kernel measures each pair at just one of its two arcs, and the other gets a copy."""
        (indptr, indices, _), ports = self.candidates, self.ports
        losses, graph = np.zeros(len(indices), np.float32), (*ports.links, ports.margins, ports.emphasis, ports.width)

        def measure(rows: slice) -> None:
            blocks.measure_overlaps(indptr, indices, *graph, rows.start, rows.stop, np.zeros(ports.links.size), losses)

        self.candidates.for_blocks(measure, 1)
        by_target = stable_order(indices)
        losses[by_target] += losses[by_target[stable_order(owners_of(indptr)[by_target])]]
        return losses

    def merge_costs(self, rows: slice) -> Floats:
        return self.losses[self.candidates.span(rows)]

    def contract(self, step: Partition) -> "Overlap":
        ward = super().contract(step)
        return Overlap(ward.candidates, ward.pace, ward.points, ward.mass, self.ports.contract(step))


def pair_siblings(ports: Ports) -> Adjacency:
    """Pairs each node with another that shares its quietest neighbour, which an embedding is too coarse to see."""
    indptr, indices, _ = ports.links
    lengths = np.diff(indptr)
    linked, rank = np.flatnonzero(lengths), inverse_of(stable_order(lengths))
    shared = reduce_runs(np.minimum, rank.take(indices), indptr)[linked]
    order = stable_order(shared)
    node, is_pair = linked[order] // ports.width, np.diff(shared[order]) == 0
    return link_pairs(node[:-1][is_pair], node[1:][is_pair], ones(int(is_pair.sum())), ports.size)
