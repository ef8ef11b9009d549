"""The one graph type: columnar, and able to hold a whole dataset."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core import limits
from lspool_cli.core.arrays import (
    Floats,
    Index,
    Mask,
    check_positions,
    offsets_of,
    owners_of,
    pair_keys,
    ranges,
    reduce_runs,
    run_starts,
)
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.text import list_names
from lspool_cli.graph.columns import Columns, gather_rows, stack_tables


class PygForm(NamedTuple):
    """What a graph needs to go to PyG in the form of its original."""

    place: str | None = None  # node, edge or graph, if its label came as `y`
    shape: tuple[int, ...] = ()
    dtype: str = ""
    classes: tuple[str, ...] = ()  # the values of a label of text, in the order of their numbers
    loops: bool = False  # whether each cluster gets the self-loop that a GCN needs
    thins: bool = False  # whether faint edges are left out; a graph that was read from PyG has lost them already
    vectors: tuple[str, ...] = ()  # which of `x` and `edge_attr` came as a vector of categories, and not as a matrix
    notes: tuple[str, ...] = ()  # on the fields of the `Data` that were changed or left out
    stores: tuple[Any, ...] = ()  # of a `HeteroData`: a `Store` for each type of node and each relation


class EdgeTotals(NamedTuple):
    """What is known of the edges of a graph that was pooled on disk. Such a `Graph` holds only the nodes."""

    edge_count: int
    degree: Floats  # the weight at each node


class Terms(NamedTuple):
    """What the input calls the ends and the weight of an edge, for pictures."""

    source: str = "From"
    target: str = "To"
    weight: str = "weight"


@dataclass(frozen=True)
class Legend:
    """What is settled about the attributes. A coarse graph and its files keep it, so a later run need not guess."""

    node_roles: Mapping[str, str] = field(default_factory=dict)  # see `roles`
    edge_roles: Mapping[str, str] = field(default_factory=dict)
    target: str | None = None  # from --target
    cost: str | None = None  # from --distance-column
    rules: Mapping[str, str] = field(default_factory=dict)  # from --aggregate
    node_type: str | None = None  # the attribute that holds each node's type; ask `roles.node_type`
    edge_type: str | None = None

    @property
    def lists(self) -> list[str]:
        """The attributes whose cells are lists, as JSON text."""
        return [name for name, rule in self.rules.items() if rule == "list"]

    @classmethod
    def join(cls, parts: Sequence["Legend"]) -> "Legend":
        """Where the parts disagree, the first counts, except that any other role goes before that of a feature."""

        def merge(mappings: Iterable[Mapping[str, str]]) -> dict[str, str]:
            merged: dict[str, str] = {}
            for mapping in mappings:
                merged |= {name: value for name, value in mapping.items() if merged.get(name, "feature") == "feature"}
            return merged

        return cls(
            merge(part.node_roles for part in parts),
            merge(part.edge_roles for part in parts),
            next((part.target for part in parts if part.target), None),
            next((part.cost for part in parts if part.cost), None),
            merge(part.rules for part in parts),
            next((part.node_type for part in parts if part.node_type), None),
            next((part.edge_type for part in parts if part.edge_type), None),
        )


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """One graph, or several side by side.

    Graph g owns the nodes from `node_offsets[g]` up to `node_offsets[g + 1]`, and likewise its edges. Edges are
    positions in `names`. An undirected edge is stored once; parallel edges and self-loops are allowed.
    """

    names: pl.Series  # text, unique within each graph
    source: Index
    target: Index
    weight: Floats | None
    directed: Mask  # for each graph
    graph_names: pl.Series
    node_offsets: Index
    edge_offsets: Index
    node_data: Columns = field(default_factory=dict)
    edge_data: Columns = field(default_factory=dict)
    graph_data: Columns = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # how the input was read
    format: str | None = None  # that it was read from
    legend: Legend = field(default_factory=Legend)
    pyg: PygForm = field(default_factory=PygForm)
    on_disk: EdgeTotals | None = None
    terms: Terms = field(default_factory=Terms)
    may_be_directed: bool = False  # whether its file leaves the direction open, and its edges are as they were listed

    def __post_init__(self) -> None:
        for what, count in (("nodes", self.node_count), ("edges", self.edge_count)):
            if count > limits.GRAPH_ITEMS:
                raise LspoolError(
                    f"{count:,} {what} are past the limit of {limits.GRAPH_ITEMS:,}; split the graph first"
                )
        by_edge: list[Sized] = [self.target, *self.edge_data.values(), *([] if self.weight is None else [self.weight])]
        for offsets, count, arrays in (
            (self.node_offsets, self.node_count, self.node_data.values()),
            (self.edge_offsets, self.edge_count, by_edge),
        ):
            is_sound = len(offsets) == self.graph_count + 1 and (offsets[0], offsets[-1]) == (0, count)
            if (
                not is_sound
                or (len(offsets) > 2 and (np.diff(offsets) < 0).any())
                or any(len(a) != count for a in arrays)
            ):
                raise LspoolError(
                    "a Graph's arrays, attributes and offsets must agree on its counts of nodes and edges"
                )
        for ends in self.source, self.target:
            self._check_ends(ends)

    def _check_ends(self, ends: Index) -> None:
        check_positions(ends, self.node_count, "the ends of a Graph's edges")
        if self.graph_count > 1:
            has_edges = np.diff(self.edge_offsets) > 0
            low, high = (reduce_runs(extreme, ends, self.edge_offsets) for extreme in (np.minimum, np.maximum))
            if (has_edges & ((low < self.node_offsets[:-1]) | (high >= self.node_offsets[1:]))).any():
                raise LspoolError("an edge of a dataset must join two nodes of its own graph")

    @classmethod
    def single(
        cls, names: pl.Series, source: Index, target: Index, weight: Floats | None, directed: bool, **rest: Any
    ) -> "Graph":
        offsets = offsets_of([len(names)]), offsets_of([len(source)])
        return cls(names, source, target, weight, np.array([directed]), pl.Series(["1"]), *offsets, **rest)

    @classmethod
    def join(cls, parts: Sequence["Graph"]) -> "Graph":
        """The graphs of all the parts as one dataset."""
        if len(parts) == 1:
            return parts[0]
        starts = offsets_of([part.node_count for part in parts]).tolist()
        weighted = any(part.weight is not None for part in parts)
        return cls(
            names=pl.concat([part.names for part in parts], rechunk=True),
            source=np.concatenate([part.source + start for part, start in zip(parts, starts, strict=False)]),
            target=np.concatenate([part.target + start for part, start in zip(parts, starts, strict=False)]),
            weight=np.concatenate([part.weights for part in parts]) if weighted else None,
            directed=np.concatenate([part.directed for part in parts]),
            graph_names=pl.concat([part.graph_names for part in parts], rechunk=True),
            node_offsets=offsets_of(np.concatenate([part.sizes for part in parts])),
            edge_offsets=offsets_of(np.concatenate([np.diff(part.edge_offsets) for part in parts])),
            node_data=stack_tables([part.node_data for part in parts], [part.node_count for part in parts]),
            edge_data=stack_tables([part.edge_data for part in parts], [part.edge_count for part in parts]),
            graph_data=stack_tables([part.graph_data for part in parts], [part.graph_count for part in parts]),
            notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
            legend=Legend.join([part.legend for part in parts]),
            pyg=parts[0].pyg if len({part.pyg for part in parts}) == 1 else PygForm(),
            may_be_directed=all(part.may_be_directed or part.directed.all() for part in parts),
        )

    @property
    def node_roles(self) -> Mapping[str, str]:
        """The roles that are settled, which in a graph that is ready for pooling are those of all its attributes."""
        return self.legend.node_roles

    @property
    def node_count(self) -> int:
        return len(self.names)

    @property
    def edge_count(self) -> int:
        return len(self.source)

    @property
    def graph_count(self) -> int:
        return len(self.directed)

    @property
    def sizes(self) -> Index:
        """The node count of each graph."""
        return np.diff(self.node_offsets)

    @property
    def weights(self) -> Floats:
        """The edge weights, which are 1 in an unweighted graph."""
        return np.broadcast_to(1.0, self.edge_count) if self.weight is None else self.weight

    @property
    def edge_columns(self) -> Columns:
        """The edge attributes, led by the weight if there is one."""
        return self.edge_data if self.weight is None else {"weight": pl.Series(self.weight), **self.edge_data}

    @cached_property
    def node_graph(self) -> Index:
        """The graph that each node is in."""
        return owners_of(self.node_offsets)

    @property
    def edge_graph(self) -> Index:
        return owners_of(self.edge_offsets)

    @property
    def has_parallel_edges(self) -> bool:
        return not run_starts(np.sort(pair_keys(self.source, self.target, self.node_count, self.edge_directed))).all()

    @property
    def edge_directed(self) -> Mask | bool:
        """Whether each edge is directed, or one answer for them all."""
        return bool(self.directed[0]) if self.directed.all() == self.directed.any() else self.directed[self.edge_graph]

    def number_of(self, name: str) -> int:
        """The place of the graph that is called so."""
        if (number := self.graph_names.index_of(name)) is None:
            raise LspoolError(f"no graph is called {name}; there are {list_names(self.graph_names)}")
        return number

    def with_notes(self, *notes: str) -> "Graph":
        return replace(self, notes=self.notes + notes)

    def in_double_precision(self) -> "Graph":
        """Returns the graph with only the four types of attribute that files hold."""
        nodes, edges = (
            {name: column.cast(pl.Float64) if column.dtype == pl.Float32 else column for name, column in data.items()}
            for data in (self.node_data, self.edge_data)
        )
        return replace(self, node_data=nodes, edge_data=edges)

    def subset(self, graphs: Index) -> "Graph":
        """The dataset of just these graphs."""
        sizes, edge_counts = self.sizes[graphs], np.diff(self.edge_offsets)[graphs]
        nodes, edges = ranges(self.node_offsets[graphs], sizes), ranges(self.edge_offsets[graphs], edge_counts)
        node_offsets = offsets_of(sizes)
        shift = np.repeat(node_offsets[:-1] - self.node_offsets[graphs], edge_counts).astype(np.int32)
        return Graph(
            names=gather_rows({"": self.names}, nodes)[""],
            source=self.source[edges] + shift,
            target=self.target[edges] + shift,
            weight=None if self.weight is None else self.weight[edges],
            directed=self.directed[graphs],
            graph_names=gather_rows({"": self.graph_names}, graphs)[""],
            node_offsets=node_offsets,
            edge_offsets=offsets_of(edge_counts),
            node_data=gather_rows(self.node_data, nodes),
            edge_data=gather_rows(self.edge_data, edges),
            graph_data=gather_rows(self.graph_data, graphs),
            notes=self.notes,
            legend=self.legend,
            pyg=self.pyg,
            terms=self.terms,
            may_be_directed=self.may_be_directed,
        )

    def with_edges(self, edges: Index, flipped: Mask | bool = False) -> "Graph":
        """Keeps these edges, which are in graph order and may repeat, turning the flipped ones around."""
        source, target = self.source[edges], self.target[edges]
        return replace(
            self,
            source=np.where(flipped, target, source),
            target=np.where(flipped, source, target),
            weight=None if self.weight is None else self.weight[edges],
            edge_data=gather_rows(self.edge_data, edges),
            edge_offsets=offsets_of(np.bincount(self.edge_graph[edges], minlength=self.graph_count)),
        )

    def with_nodes(self, kept: Mask) -> "Graph":
        """Keeps the marked nodes, and the edges among them."""
        number, stays = offsets_of(kept).astype(np.int32), kept[self.source] & kept[self.target]
        graph = self if stays.all() else self.with_edges(np.flatnonzero(stays))
        return replace(
            graph,
            names=self.names.filter(kept),
            source=number[graph.source],
            target=number[graph.target],
            node_offsets=number[self.node_offsets].astype(np.int64),
            node_data=gather_rows(self.node_data, np.flatnonzero(kept)),
        )

    def as_arcs(self, two_way: Mask | None = None) -> "Graph":
        """Follows each undirected edge, or each edge marked `two_way`, with its mirror. Self-loops stay single."""
        two_way = ~self.directed[self.edge_graph] if two_way is None else two_way
        edges = np.repeat(np.arange(self.edge_count), 1 + (two_way & (self.source != self.target)))
        return self.with_edges(edges, np.diff(edges, prepend=-1) == 0)

    def flatten(self) -> "Graph":
        """A dataset as one graph, with nodes named `graph/node` and a `graph` attribute."""
        if self.graph_count == 1:
            return self
        owner = self.graph_names.gather(self.node_graph)
        edges = self.as_arcs() if self.directed.any() else self
        return Graph.single(
            owner + "/" + self.names,
            edges.source,
            edges.target,
            edges.weight,
            bool(self.directed.any()),
            node_data={"graph": owner, **self.node_data},
            edge_data=edges.edge_data,
            legend=self.legend,
        )

    def __repr__(self) -> str:
        return f"Graph(graphs={self.graph_count}, nodes={self.node_count}, edges={self.edge_count})"
