"""Builds a graph from what a file or a library declares: its nodes, its edges, their weights and their direction."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import IO

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats, Index, Mask, offsets_of, stable_order
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import Columns, avoid_reserved_names, free_name, gather_rows
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import INTERNAL, SIDE, SIZE
from lspool_cli.io.direction import Direction, settle_direction
from lspool_cli.io.files.render import Field, json_text, write_lines
from lspool_cli.io.files.source import Source
from lspool_cli.io.numbering import number_ends, number_names
from lspool_cli.io.weights import RowError, find_weight, take_weight

ADDED_NODES = "nodes added for edges whose ends the file does not list"
NAME_COMMENT = "% node "
TRUTH = {"true": True, "1": True, "false": False, "0": False}

Originals = dict[str, dict[str, str]]  # for node, edge or graph: the name that each renamed attribute had


def number_nodes(count: int, first: int = 1) -> pl.Series:
    return pl.int_range(first, first + count, eager=True).cast(pl.String)


def write_names(graph: Graph, file: IO[bytes]) -> None:
    """Keeps the names in comments, for a format that numbers its nodes from 1."""
    if not graph.names.equals(number_nodes(graph.node_count)):
        write_lines(file, graph.node_count, [Field(NAME_COMMENT, json_text(graph.names))])


def written_names(comments: bytes, count: int) -> pl.Series:
    """The names that `write_names` kept, or else the numbers."""
    try:
        listed = json.loads(b"[%s]" % b",".join(re.findall(f"(?m)^{NAME_COMMENT}(.*)".encode(), comments)))
        names = pl.Series(listed, dtype=pl.String)
    except (ValueError, TypeError, RecursionError):  # someone else's comments
        return number_nodes(count)
    return names if len(names) == count and are_names(names) else number_nodes(count)


def are_names(labels: pl.Series | None) -> bool:
    """Whether labels can stand in for a file's node numbers."""
    return (
        labels is not None
        and not labels.has_nulls()
        and labels.is_unique().all()
        and (labels.cast(pl.String) != "").all()
    )


def rename_reserved(
    places: Mapping[str, Columns],
    reserved: Mapping[str, Sequence[str]],
    spell: Callable[[str], str] = str,
    in_any_case: bool = True,
) -> tuple[dict[str, Columns], Originals]:
    """The attributes of each place under names that a format allows, and the record that `restore_names` takes."""
    renamed = {
        place: avoid_reserved_names(columns, reserved[place], spell, in_any_case) for place, columns in places.items()
    }
    pairs = {place: zip(renamed[place], columns, strict=True) for place, columns in places.items()}
    return renamed, {place: {key: name for key, name in pairs[place] if key != name} for place in places}


def restore_names(graph: Graph, originals: object) -> Graph:
    """Undoes a writer's renaming. `originals` comes from the file, and is like `{"node": {"id_": "id"}}`."""

    def restore(place: str, columns: Columns) -> Columns:
        names = originals.get(place) if isinstance(originals, dict) else None
        restored: Columns = {}
        for key, column in columns.items():
            restored[free_name(str(names.get(key, key)) if isinstance(names, dict) else key, restored)] = column
        return restored

    return replace(
        graph,
        graph_data=restore("graph", graph.graph_data),
        node_data=restore("node", graph.node_data),
        edge_data=restore("edge", graph.edge_data),
    )


def read_flags(column: pl.Series, default: bool, name: str, file: str) -> Mask:
    """A column of true and false, or of 1 and 0, with `default` where a value is missing."""
    words = column.cast(pl.String).str.to_lowercase().str.strip_suffix(".0")
    if len(odd := column.filter(~words.is_in(list(TRUTH)))):
        raise LspoolError(f"{name} is {odd[0]!r}; write true or false, or 1 or 0", file)
    return words.is_in(["true", "1"]).fill_null(default).to_numpy()


def build_from_positions(file: str, names: pl.Series, source: Index, target: Index, edge_data: Columns) -> Graph:
    """For ends that are positions among `names`."""
    if names.has_nulls() or (names == "").any():
        raise LspoolError("a node has no name; give it one", file)
    if names.n_unique() < len(names):
        raise LspoolError(f"two nodes are called {names.filter(names.is_duplicated())[0]!r}; rename one", file)
    return Graph.single(names, source.astype(np.int32), target.astype(np.int32), None, False, edge_data=edge_data)


def build_from_ids(
    file: str, ids: pl.Series, starts: pl.Series, stops: pl.Series, nodes: Columns, edges: Columns
) -> Graph:
    """For ends that are among `ids`, or else new nodes."""
    if (lacking := starts.is_null() | stops.is_null()).any():
        raise LspoolError(f"edge {(lacking.arg_max() or 0) + 1} lacks its source or its target", file)
    graph = build_from_positions(file, ids.cast(pl.String), np.zeros(0, np.int32), np.zeros(0, np.int32), {})
    names, (_, source, target) = number_names([ids, starts, stops])
    graph = with_nodes(replace(graph, node_data=nodes), names.slice(len(ids)))
    graph = replace(graph, source=source, target=target, edge_data=edges, edge_offsets=offsets_of([len(source)]))
    if (graph.names == "").any():
        raise LspoolError("an edge's source or target has an empty name; fill it in", file)
    return graph.with_notes(ADDED_NODES) if 0 < len(ids) < len(names) else graph


def graph_of_rows(
    source: pl.Series, target: pl.Series, weight: Floats | None, columns: Columns, owner: pl.Series | None = None
) -> Graph:
    """A row without a target is just a node. `owner` names each row's graph in a dataset."""
    if owner is None or not len(owner):
        names, starts, stops = number_ends(source, target)
        if target.has_nulls():
            edges = np.flatnonzero(stops >= 0)
            starts, stops, columns = starts[edges], stops[edges], gather_rows(columns, edges)
            weight = None if weight is None else weight[edges]
        return Graph.single(names, starts, stops, weight, False, edge_data=columns)
    graph_names, number, _ = number_ends(owner, owner)
    rows = stable_order(number)
    rows = rows[source.is_not_null().to_numpy()[rows]]  # a row without a source is an empty graph
    prefix = pl.Series(number[rows]).cast(pl.String) + "/"
    keys, starts, stops = number_ends(*(prefix + end.cast(pl.String).gather(rows) for end in (source, target)))
    parts = keys.str.splitn("/", 2).struct.unnest()
    edges, count = rows[stops >= 0], len(graph_names)
    return Graph(
        names=parts.to_series(1),
        source=starts[stops >= 0],
        target=stops[stops >= 0],
        weight=None if weight is None else weight[edges],
        directed=np.zeros(count, bool),
        graph_names=graph_names,
        node_offsets=offsets_of(np.bincount(parts.to_series(0).cast(pl.Int64).to_numpy(), minlength=count)),
        edge_offsets=offsets_of(np.bincount(number[edges], minlength=count)),
        edge_data=gather_rows(columns, edges),
    )


def with_nodes(graph: Graph, names: pl.Series) -> Graph:
    """Adds nodes without attributes to a single graph."""
    return replace(
        graph,
        names=pl.concat([graph.names, names], rechunk=True),
        node_offsets=offsets_of([graph.node_count + len(names)]),
        node_data={name: column.extend_constant(None, len(names)) for name, column in graph.node_data.items()},
    )


def two_kinds(file: str, rows: pl.Series, columns: pl.Series, source: Index, target: Index, edges: Columns) -> Graph:
    """Builds the graph of a matrix whose rows and columns are different nodes."""
    sides = ("row", "column")
    is_shared = rows.is_in(columns.implode()).any()
    names = pl.concat([f"{side}:" * is_shared + names for side, names in zip(sides, (rows, columns), strict=True)])
    side = pl.Series(sides).gather(np.repeat([0, 1], [len(rows), len(columns)]))
    return replace(build_from_positions(file, names, source, target + len(rows), edges), node_data={SIDE: side})


def finish_graph(
    graph: Graph,
    source: Source,
    direction: Direction | Mask,
    error: RowError | None = None,
    other_weights: Sequence[str] = (),
) -> Graph:
    """Takes the weight from the edge attributes, and gives the edges their direction."""
    return settle_direction(take_file_weight(graph, source, error, other_weights), direction, source.options.directed)


def take_file_weight(graph: Graph, source: Source, error: RowError | None, other_weights: Sequence[str] = ()) -> Graph:
    """`other_weights` name the weight if nothing is called weight. NaN is how R and NumPy write a missing value."""
    name = find_weight(graph.edge_data, source.options.weight_column, source.name, other_weights)
    node_data, edge_data, graph_data = (
        {key: column.fill_nan(None) if _has_nan(column) else column for key, column in columns.items()}
        for columns in (graph.node_data, graph.edge_data, graph.graph_data)
    )
    graph = replace(graph, node_data=node_data, edge_data=edge_data, graph_data=graph_data)
    return take_weight(graph, name, error or (lambda cause, row: source.error(f"edge {row + 1}: {cause}")))


def _has_nan(column: pl.Series) -> bool:
    return column.dtype == pl.Float64 and int(np.isnan(column.to_numpy()).sum()) > column.null_count()


def take_library_weight(graph: Graph) -> Graph:
    """Another library's graph has no notes on how it was read."""

    def error(cause: str, row: int) -> LspoolError:
        return LspoolError(f"edge {row}: {cause.partition(';')[0]}")

    return replace(take_weight(graph, "weight" if "weight" in graph.edge_data else None, error), notes=graph.notes)


def merge_mirrored_arcs(graph: Graph) -> Graph:
    """SciPy and PyG have no undirected edges, so each graph is undirected if every arc has an equal mirror.

    The arcs' weight must still be among their attributes.
    """
    graph = take_library_weight(graph)
    whole = _judge_by_mirrors(graph)
    if whole.directed.any() and graph.graph_count > 1:
        whole = Graph.join([_judge_by_mirrors(graph.subset(np.array([number]))) for number in range(graph.graph_count)])
    return _without_added_loops(whole)


def _judge_by_mirrors(graph: Graph) -> Graph:
    return settle_direction(graph, Direction(banner=bool((graph.source != graph.target).any())), None)


def _without_added_loops(graph: Graph) -> Graph:
    """A pooled graph has no loops, apart from those that --preserve features gives PyG to restate these attributes."""
    loops = graph.source == graph.target
    if {SIZE, INTERNAL} <= graph.node_data.keys() and loops.sum() == graph.node_count:
        return replace(graph.with_edges(np.flatnonzero(~loops)), pyg=graph.pyg._replace(loops=True))
    return graph
