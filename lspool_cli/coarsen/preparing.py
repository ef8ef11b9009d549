"""Readies a graph for pooling: checks what the options name, and settles each attribute's type and role."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from lspool_cli.coarsen.aggregate import NUMERIC_RULES
from lspool_cli.core.arrays import Index, Mask
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import Columns, as_numbers, codes, coordinates, find, list_names, match_column, shares_of
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import (
    INTERNAL,
    MASK_NAMES,
    SIZE,
    SPECTRAL,
    Role,
    as_mask,
    class_names,
    edge_roles,
    mask_names,
    name_attribute,
    node_label,
    node_roles,
    split_number,
)
from lspool_cli.options.kinds import split_at_commas
from lspool_cli.options.pooling import PoolOptions

NO_OPTIONS = PoolOptions()
WEIGHT, DISTANCE = "weight", "distance"
GROUP = "\0group"  # holds what --group-by or --partition says of each node, and is never carried over


def prepare_graph(graph: Graph, options: PoolOptions = NO_OPTIONS) -> Graph:
    """Text that is used as numbers becomes numbers, masks become booleans, and histograms get their columns.

    The notes of the graph that it returns are about these steps.
    """
    options = match_options(graph, options)
    graph, notes = _with_weight_as_cost(graph, options)
    nodes, edges = dict(graph.node_data), dict(graph.edge_data)
    if graph.node_count:
        _check_names(graph, options)
    nodes |= {name: axis for name, axis in coordinates(nodes).items() if nodes[name].dtype == pl.String}
    for name in options.features or ():
        if name in nodes and name not in (options.separate_by or ()) and nodes[name].dtype == pl.String:
            nodes[name] = nodes[name] if (numbers := as_numbers(nodes[name])) is None else numbers
    for name, role in edge_roles(graph, options.distance_column).items():
        if role == Role.COST and name not in (options.aggregate or {}):
            cost = edges[name].str.strip_chars() if edges[name].dtype == pl.String else edges[name]
            edges[name] = cost.cast(pl.Float64).fill_nan(None)
    for columns in (nodes, edges):
        _ready_for_rules(columns, options.aggregate or {})
    for columns, name, absent in ((nodes, SIZE, 1), (nodes, INTERNAL, 0.0), (edges, SPECTRAL, graph.weights)):
        if name in columns:
            columns[name] = _own_numbers(columns[name], name, absent)
    with np.errstate(over="ignore"):
        if graph.weight is not None and not np.isfinite(np.abs(graph.weight).sum()):
            raise LspoolError("the weights add up to more than a float can hold; scale them down")
    if options.max_size and SIZE in nodes and (nodes[SIZE] > options.max_size).any():
        raise LspoolError(f"some nodes already stand for more than --max-size {options.max_size:,}; raise it")
    notes += _settle_masks(nodes) + _leak_notes(graph, options)
    if (options.group_by and set(options.group_by) <= nodes.keys()) or options.partition is not None:
        from lspool_cli.coarsen.given import groups_of

        nodes[GROUP] = groups_of(graph, options, notes)
    ready = replace(graph, node_data=nodes, edge_data=edges, notes=tuple(notes))
    ready = replace(ready, node_roles=node_roles(ready, options.target))
    label = node_label(ready, options.target)
    classes = graph.pyg.classes or (class_names(ready, label) if label and nodes[label].dtype == pl.String else ())
    place = graph.pyg.place if options.target in (None, "label") else None
    return replace(ready, pyg=graph.pyg._replace(place=place, classes=classes, loops=options.preserve == "features"))


def match_options(graph: Graph, options: PoolOptions) -> PoolOptions:
    """The options, with each attribute that they name spelt as the graph spells it."""
    nodes, edges = graph.node_data, graph.edge_columns

    def match_attributes(names: Sequence[str] | None) -> tuple[str, ...]:
        cut = ([name] if match_column(nodes, name) in nodes else split_at_commas([name]) for name in names or ())
        return tuple(match_column(nodes, name) for parts in cut for name in parts)

    return replace(
        options,
        features=tuple(name if name == "structural" else match_column(nodes, name) for name in options.features or ()),
        group_by=match_attributes(options.group_by),
        separate_by=match_attributes(options.separate_by),
        target=options.target and match_column(nodes | graph.graph_data, options.target),
        aggregate={match_column(nodes | edges, name): rule for name, rule in (options.aggregate or {}).items()},
        distance_column=options.distance_column and match_column(edges, options.distance_column),
    )


def separating_codes(graph: Graph, options: PoolOptions) -> Index | None:
    """An integer from 0 for each node, equal where --separate-by lets nodes merge; or None if it lets them all.

    A missing value counts as one more value.
    """
    if not options.separate_by:
        return None
    combined = np.zeros(graph.node_count, np.int64)
    for name in (match_options(graph, options).separate_by or ()) if graph.node_count else ():
        combined = codes(pl.Series(combined * (graph.node_count + 1) + codes(graph.node_data[name]))) - 1
    return combined


def kept_nodes(graph: Graph, names: Sequence[str]) -> Mask:
    """The nodes with these keys, or else with these names."""
    kept, shown = graph.names.is_in(list(names)), name_attribute(graph)
    if shown and (rest := set(names) - set(graph.names.filter(kept))):
        kept |= graph.node_data[shown].is_in(list(rest)).fill_null(False)
    return kept.to_numpy().copy()


def _with_weight_as_cost(graph: Graph, options: PoolOptions) -> tuple[Graph, list[str]]:
    """Weights are summed, so under --distance-column weight the routes need an attribute of their own."""
    if options.distance_column != WEIGHT or graph.weight is None:
        return graph, []
    if taken := find(graph.edge_data, DISTANCE):
        raise LspoolError(f"--distance-column {WEIGHT} writes its routes as {DISTANCE}, but the edges have a {taken}")
    edges = {DISTANCE: pl.Series(graph.weight), **graph.edge_data}
    return replace(graph, edge_data=edges), [f"the routes are in {DISTANCE}; {WEIGHT} is still the sum of the edges"]


def _check_names(graph: Graph, options: PoolOptions) -> None:
    nodes, edges = graph.node_data, graph.edge_data
    features = [name for name in options.features or () if name != "structural"]
    for name in (*features, *(options.separate_by or ()), *(options.group_by or ())):
        if name not in nodes:
            raise LspoolError(f"no node attribute is called {name}; the nodes have {list_names(nodes)}")
    if options.target and options.target not in nodes | graph.graph_data:
        raise LspoolError(f"--target {options.target} is not a node attribute; there are {list_names(nodes)}")
    roles = node_roles(graph, options.target) if features else {}
    for name in features:
        if roles[name] in (Role.LABEL, Role.MASK):
            raise LspoolError(
                f"{name} is a {roles[name]}, and as a feature it would leak into the clusters; leave it out"
            )
    for name in options.aggregate or ():
        if name not in nodes and name not in edges:
            raise LspoolError(f"--aggregate: no attribute is called {name}; there are {list_names(nodes | edges)}")
        if name in mask_names(nodes):
            raise LspoolError(f"--aggregate cannot change {name}, because the labels are voted by it")
    cost = DISTANCE if options.distance_column == WEIGHT else options.distance_column
    if cost and graph.edge_count and edge_roles(graph, cost).get(cost) != Role.COST:
        known = list_names(graph.edge_columns)
        raise LspoolError(f"--distance-column {options.distance_column} must name numbers; the edges have {known}")
    if options.keep:
        kept, shown = kept_nodes(graph, options.keep), name_attribute(graph)
        found = {*graph.names.filter(kept), *(nodes[shown].filter(kept) if shown else ())}
        if unknown := [name for name in options.keep if name not in found]:
            raise LspoolError(f"--keep: no node is called {list_names(map(repr, unknown), 3)}")


def _ready_for_rules(columns: Columns, rules: Mapping[str, str]) -> None:
    for name, rule in rules.items():
        if name in columns and rule == "histogram":
            columns |= shares_of(columns, name)
        elif name in columns and rule in NUMERIC_RULES:
            if (numbers := as_numbers(columns[name])) is not None:
                columns[name] = numbers
            elif rule in ("sum", "mean"):
                text = columns[name].filter(columns[name].cast(pl.Float64, strict=False).is_null()).drop_nulls()[0]
                raise LspoolError(f"--aggregate {name}={rule} needs numbers, but {name} holds {text!r}")


def _settle_masks(nodes: Columns) -> list[str]:
    """A cluster has one label, voted for one split. Under another split it could be a test node's."""
    names = mask_names(nodes)
    later = [name for name in names if split_number(name) != min(map(split_number, names))]
    for name in names:
        if name in later:
            del nodes[name]
        elif MASK_NAMES.fullmatch(name):
            nodes[name] = as_mask(name, nodes[name])
    return [f"only the first split is kept, and not {list_names(later, 3)}; pool once for each"] if later else []


def _leak_notes(graph: Graph, options: PoolOptions) -> list[str]:
    names = options.separate_by or options.group_by
    if names and mask_names(graph.node_data) and (name := node_label(graph, options.target)) in names:
        return [f"these clusters follow the {name} of validation and test nodes too, so do not evaluate on them"]
    return []


def _own_numbers(column: pl.Series, name: str, absent: float | np.ndarray) -> pl.Series:
    """One of lspool's own attributes, from an earlier run."""
    numbers = as_numbers(column)
    values = (
        None if numbers is None else np.where(numbers.is_null().to_numpy(), absent, numbers.fill_null(0).to_numpy())
    )
    if values is None or not np.isfinite(values).all() or (name == SIZE and not ((values > 0) & (values < 1e15)).all()):
        raise LspoolError(
            f"{name} must hold {'positive ' if name == SIZE else ''}numbers, because lspool builds on it; rename it"
        )
    return pl.Series(values)
