"""What the network sees of a batch at one level, and what a pooling layer hands to the next."""

from functools import cached_property
from typing import NamedTuple, Protocol

from torch import Tensor

from lspool_cli.core.arrays import Csr, Index, run_members
from lspool_cli.models.forward import Function
from lspool_cli.pooling.ops import Ops
from lspool_cli.pooling.topology import Topology


class View(Protocol):
    ops: Ops
    sizes: Index

    @property
    def members(self) -> Csr:
        """Graphs × nodes."""

    def convolved(self, x: Tensor) -> Tensor:
        """The encoder's propagation."""


class SetView:
    """A sparse batch for GIN, which sums over each local set."""

    def __init__(self, ops: Ops, topology: Topology, edge_mean: Tensor | None) -> None:
        self.ops, self.topology, self.edge_mean, self.sizes = ops, topology, edge_mean, topology.sizes

    @cached_property
    def members(self) -> Csr:
        return run_members(self.sizes)

    def convolved(self, x: Tensor) -> Tensor:
        return self.ops.product(self.topology.local_sets, x, symmetric=True)


class Step(NamedTuple):
    x: Tensor
    view: View
    unpool: Function
    link_loss: Tensor | None = None  # of each graph
    entropy_loss: Tensor | None = None
