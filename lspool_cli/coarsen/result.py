"""The result of pooling: coarse graphs, their reports, and the way back to the input."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate, count, repeat
from typing import Any

import polars as pl

from lspool_cli.cluster.adjacency import order_graph
from lspool_cli.cluster.routes import Roads
from lspool_cli.coarsen import tables
from lspool_cli.coarsen.aggregate import aggregate_column
from lspool_cli.coarsen.carry import members_of
from lspool_cli.coarsen.given import Changes, Earlier
from lspool_cli.coarsen.level import Legs, Level
from lspool_cli.coarsen.lift import lift_mapping, lift_rows, portions
from lspool_cli.coarsen.rules import Rules
from lspool_cli.coarsen.settings import Settings
from lspool_cli.coarsen.travel import add_up_trips, find_nodes, measure_legs
from lspool_cli.core.arrays import Floats
from lspool_cli.core.errors import LspoolError, UsageError
from lspool_cli.graph.assignment import Assignment, largest_in_rows
from lspool_cli.graph.columns import Columns, decode_lists, gather_or_null, shares_of
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.prefixes import list_shown_names
from lspool_cli.graph.roles import categories, name_attribute
from lspool_cli.graph.sparse import Csr
from lspool_cli.graph.sums import mass_of
from lspool_cli.io.interop import convert


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    source: Graph
    prepared: Graph  # the source as `prepare_graph` returned it
    levels: tuple[Level, ...]
    settings: Settings
    rules: Rules
    notes: tuple[str, ...] = ()
    earlier: Earlier | None = None  # the run of --start-from
    labels: list[Any] | None = None  # the input's own node labels, if it came from NetworkX

    @property
    def graph(self) -> Graph:
        """The coarse graph of the last level."""
        return self.levels[-1].graph

    @cached_property
    def assignments(self) -> list[Assignment]:
        """The assignment of the input's nodes to each level's clusters."""
        return list(accumulate((level.assignment for level in self.levels), Assignment.then))

    @property
    def assignment(self) -> Csr:
        """The sparse input nodes × clusters matrix of the last level."""
        return self.assignments[-1].shares

    @property
    def graphs(self) -> list[Graph]:
        """The coarse graph of every level."""
        return [level.graph for level in self.levels]

    @cached_property
    def legs(self) -> list[Legs]:
        """Between the input's nodes and their centres at each level, or nothing without a cost of travel.

        The way over the centres of finer levels would be a detour, so later levels search the input again.
        """
        if (first := self.levels[0].legs) is None:
            return []
        if len(self.levels) == 1 and self.assignments[0].is_partition:
            return [first]
        ordered = order_graph(self.prepared, None)
        roads = Roads.of(ordered, self.prepared.edge_data[self.rules.routed[0]].to_numpy())
        return [
            measure_legs(ordered, roads, largest_in_rows(assignment.shares), assignment.centres)
            for assignment in self.assignments
            if assignment.centres is not None
        ]

    def trip_costs(self, origins: Iterable[Any], destinations: Iterable[Any], level: int | None = None) -> Floats:
        """A table of the cost of travel between input nodes, with a row for each origin, over a level's coarse graph.

        Each cost is that of a real route by way of both nodes' centres, so it is never under the least one. It is
        infinite where the coarse graph has no such route.
        """
        index = self._index(level)
        if not self.legs:
            raise LspoolError(
                "trips need routes: pool with a cost of travel, such as length or a distance_column, "
                "by a method whose clusters do not overlap"
            )
        if self.source.graph_count > 1:
            raise LspoolError("a dataset's node names repeat from graph to graph; pool one graph for its trips")
        coarse, cluster = self.graphs[index], largest_in_rows(self.assignments[index].shares)
        ends = find_nodes(self.source, origins), find_nodes(self.source, destinations)
        return add_up_trips(coarse, coarse.edge_data[self.rules.routed[0]].to_numpy(), cluster, self.legs[index], *ends)

    def assignment_table(self) -> pl.DataFrame:
        """`graph, level, node, cluster, share, role` for every input node at every level, and any legs."""
        levels = count(1), self.graphs, self.assignments, self.legs or repeat(None)
        return pl.concat(map(partial(tables.assignment_table, self.source), *levels))

    def scores_table(self) -> pl.DataFrame:
        """For each node that enters a level: LSSMP's terms, score and rank, or the top share and entropy."""
        if self.source.node_count and not self.levels[0].scores:
            raise UsageError("these clusters were not chosen by scores, so there are none to write")
        return pl.concat(map(tables.scores_table, [self.source, *self.graphs], count(1), self.levels))

    def clusters_table(self) -> pl.DataFrame:
        """A row for each node of every level: its size, top members, attributes, parent and what sets it apart."""
        return decode_lists(tables.hierarchy_table(self.source, self.graphs, self.assignments), self.graph.legend.lists)

    def members_table(self) -> pl.DataFrame:
        """`graph, node`, the attributes, `cluster_1`, `cluster_2`, …, any legs, and under --start-from `previous`.

        The legs of the last level are `to_centre` and `from_centre`. Those of the others end in their level's number.
        """
        further = Columns()
        for number, legs in enumerate(self.legs, 1):
            further |= legs.to_columns(f"_{number}" if number < len(self.levels) else "")
        further |= {"previous": self.earlier.clusters[-1]} if self.earlier else {}
        return tables.members_table(self.source, self.graphs, self.assignments, further)

    @property
    def changes(self) -> Changes | None:
        """Under --start-from, how many nodes are new, gone and moved."""
        if self.earlier is None:
            return None
        return self.earlier.count_changes(gather_or_null(self.graph.names, largest_in_rows(self.assignment)))

    def shown_names(self) -> pl.Series:
        """What people call the coarse nodes: one that is named after its centre goes by the centre's name attribute."""
        centres = self.assignments[-1].centres
        if centres is None or name_attribute(self.graph) is None:
            return self.graph.names
        return list_shown_names(self.graph).zip_with(
            self.graph.names == self.source.names.gather(centres), self.graph.names
        )

    def for_training(self, level: int | None = None) -> Graph:
        """A coarse graph in which each kind of node, such as an atom's type, also has its share of every cluster."""
        index = self._index(level)
        graph, data = self.levels[index].graph, dict[str, pl.Series]()
        kinds = [name for name in categories(graph) if name not in graph.legend.rules]
        if self.settings.model or not kinds:
            return graph
        members = members_of(self.assignments[index], mass_of(self.prepared))
        for name in kinds:
            data |= {
                key: aggregate_column(part, members, "mean")
                for key, part in shares_of(self.source.node_data, name).items()
            }
        return replace(graph, node_data=graph.node_data | data)

    def _index(self, level: int | None) -> int:
        if level is not None and level not in range(1, len(self.levels) + 1):
            raise LspoolError(f"level must be from 1 to {len(self.levels)}, not {level!r}")
        return -1 if level is None else int(level) - 1

    def lift(self, values: Any, level: int | None = None, divide: bool = False) -> Any:
        """Values per coarse node as values per input node. Floats are mixed by share; others come from the largest.

        An array or tensor with a row for each coarse node gives one with a row for each input node. A mapping from
        coarse nodes gives a mapping from input nodes. A node without a cluster gets NaN or None. With `divide`, the
        values are totals, which are split among the members by size. A tensor keeps its gradient and its device.
        """
        index = self._index(level)
        shares = self.assignments[index].shares
        shares = portions(shares, mass_of(self.prepared)) if divide else shares
        if not isinstance(values, Mapping):
            return lift_rows(values, shares, divide)
        if self.source.graph_count > 1:
            raise LspoolError("a dataset's node names repeat from graph to graph; lift an array instead")
        lifted = lift_mapping(values, shares, self._labels(index), divide)
        return dict(zip(self.labels or self.source.names.to_list(), lifted, strict=True))

    def _labels(self, index: int) -> list[Any]:
        centres = self.assignments[index].centres
        if self.labels is None or centres is None:
            return self.levels[index].graph.names.to_list()
        names = zip(self.levels[index].graph.names, centres.tolist(), strict=True)
        return [self.labels[centre] if name == str(self.labels[centre]) else name for name, centre in names]

    def to_networkx(self, level: int | None = None) -> Any:
        """A level's coarse graph for NetworkX, by default the last; or a list of them for a dataset."""
        return convert.to_networkx(self.graphs[self._index(level)], self._labels(self._index(level)))

    def to_scipy(self, level: int | None = None) -> Csr:
        """A level's weighted adjacency matrix."""
        return convert.to_scipy(self.graphs[self._index(level)])

    def to_pyg(self, level: int | None = None) -> Any:
        """A level's coarse graph as a PyG `Data`, or a list of them for a dataset."""
        from lspool_cli.io.interop import pyg

        return pyg.to_pyg(self.for_training(level))

    def __repr__(self) -> str:
        return f"Result({self.settings.method.name}, {self.source!r} -> {self.graph!r})"
