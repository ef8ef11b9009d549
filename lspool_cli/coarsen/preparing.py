"""Readies a graph for pooling: checks what the options name, and settles each attribute's type and role."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from lspool_cli.cluster.purposes import load_purpose
from lspool_cli.coarsen.aggregate import NUMERIC_RULES
from lspool_cli.core.arrays import Index, Mask, pair_keys
from lspool_cli.core.errors import LspoolError, UsageError
from lspool_cli.core.text import count_of, list_names
from lspool_cli.graph.columns import Columns, as_numbers, codes, coordinates, find, match_column, shares_of
from lspool_cli.graph.graph import Graph, Legend
from lspool_cli.graph.roles import (
    DISTANCE,
    INTERNAL,
    NO_TYPE,
    SIZE,
    SPECTRAL,
    WEIGHT,
    Role,
    blank_missing_class,
    blank_other_types,
    class_names,
    describe_label_copies,
    edge_roles,
    edge_types,
    mark_types_with,
    node_label,
    node_roles,
    node_type,
    node_types,
    read_costs,
    shown_names,
    with_types,
)
from lspool_cli.graph.splits import MASK_NAMES, as_mask, mask_names, split_notes, split_number
from lspool_cli.options.kinds import split_at_commas
from lspool_cli.options.pooling import PoolOptions

NO_OPTIONS = PoolOptions()
# In a log of trips, these shares of the edges repeat an earlier one: in their ends, and also in their type.
# In a road network, one edge in a hundred does. Where buses and trams share roads, the types tell them apart.
REPEATED_ENDS, REPEATED_WITH_TYPE = 1 / 3, 0.1


def prepare_graph(graph: Graph, options: PoolOptions = NO_OPTIONS) -> Graph:
    """Text that is used as numbers becomes numbers, masks become booleans, and histograms get their columns.

    The graph that it returns has a complete legend, and its notes are about these steps.
    """
    is_new_target, purpose = options.target is not None, load_purpose(options.preserve)
    options = match_options(graph, options)
    graph = with_types(graph, options.node_type, options.edge_type)
    notes = [note for note in graph.pyg.notes if note not in graph.notes]
    if WEIGHT in (options.distance_column or ()) and graph.weight is not None:
        graph = _copy_weight_to_distance(graph)
        notes.append(f"the routes are in {DISTANCE}; {WEIGHT} is still the sum of the edges")
    if graph.node_count:
        _check_names(graph, options)
        _check_rules(graph, options)
    if logged := _list_logged_costs(graph, options):
        options = replace(options, aggregate=(options.aggregate or {}) | dict.fromkeys(logged, "mean"))
        notes.append(
            f"many pairs repeat, as in a log of trips, so {logged[0]} is averaged; --distance-column routes by it"
        )
    nodes, (edges, edge_notes) = _convert_node_columns(graph, options), _convert_edge_columns(graph, options)
    _check_totals(graph)
    notes += edge_notes + _missing_class_notes(graph, nodes) + split_notes(nodes)
    nodes, mask_notes = _settle_masks(nodes, node_types(graph))
    notes += mask_notes + _leak_notes(graph, options)
    ready = replace(graph, node_data=nodes, edge_data=edges, notes=tuple(notes))
    roles = node_roles(ready, options.target), edge_roles(ready, options.distance_column)
    types = graph.legend.node_type, graph.legend.edge_type
    cost = options.distance_column[0] if options.distance_column else None
    legend = Legend(*roles, options.target, cost, options.aggregate or {}, *types)
    ready = replace(ready, legend=legend)
    label = node_label(ready)
    classes = graph.pyg.classes if graph.pyg.classes and label == node_label(graph) else ()
    form = graph.pyg._replace(
        place=None if is_new_target and options.target != "label" else graph.pyg.place,
        classes=classes or (class_names(ready, label) if label and nodes[label].dtype == pl.String else ()),
        loops=purpose.is_for_training,
        thins=purpose.is_for_training,
        notes=(),
    )
    return replace(ready, pyg=form)


def weigh_nodes(graph: Graph, name: str) -> Graph:
    """For --node-weight: each node counts for this attribute, as if it stood for that many nodes.

    The nodes of a type that lacks the attribute still count for 1.
    """
    if (name := match_column(graph.node_data, name)) not in graph.node_data:
        raise LspoolError(f"--node-weight {name} is not a node attribute; there are {list_names(graph.node_data)}")
    if (numbers := as_numbers(graph.node_data[name])) is None:
        raise LspoolError(f"--node-weight {name} must name numbers, but it holds text")
    if (types := node_types(graph)) is not None:
        numbers = numbers.set(~mark_types_with(numbers, types, types), 1)
    if (faulty := ~numbers.is_between(0, 1e15, "left").fill_null(False)).any():
        row = faulty.arg_max() or 0
        found = "none" if numbers[row] is None else numbers[row]
        raise LspoolError(
            f"--node-weight needs a number from 0 for each node, but the {name} of {graph.names[row]!r} is {found}"
        )
    return replace(graph, node_data=graph.node_data | {SIZE: numbers})


def match_options(graph: Graph, options: PoolOptions) -> PoolOptions:
    """The options, with each attribute that they name spelt as the graph spells it.

    Where --target, --distance-column or an --aggregate rule is not given, that of the run that made the graph holds.
    """
    nodes, edges, earlier = graph.node_data, graph.edge_columns, graph.legend
    separate_by, costs = _match_repeated(nodes, options.separate_by), _match_repeated(edges, options.distance_column)
    overruled = [*separate_by, *costs]
    if load_purpose(options.preserve).follows_routes:
        overruled += [name for name, role in edge_roles(graph).items() if role == Role.COST]
    rules = {name: rule for name, rule in earlier.rules.items() if name not in overruled or rule == "histogram"}
    if options.node_weight and options.node_weight != SIZE:
        rules[match_column(nodes, options.node_weight)] = "sum"
    if options.node_type == NO_TYPE and (name := node_type(graph)):  # a mixed cluster is named after its centre too
        rules.setdefault(name, "centre")
    rules |= {match_column(nodes | edges, name): rule for name, rule in (options.aggregate or {}).items()}
    return replace(
        options,
        features=tuple(name if name == "structural" else match_column(nodes, name) for name in options.features or ()),
        group_by=_match_repeated(nodes, options.group_by),
        separate_by=separate_by,
        target=match_column(nodes | graph.graph_data, options.target) if options.target else earlier.target,
        aggregate=rules,
        distance_column=costs or ((earlier.cost,) if earlier.cost else None),
    )


def _match_repeated(columns: Columns, names: Sequence[str] | None) -> tuple[str, ...]:
    """The columns that a repeatable option means. A name is cut at its commas, unless a column is called so."""
    cut = ([name] if match_column(columns, name) in columns else split_at_commas([name]) for name in names or ())
    return tuple(dict.fromkeys(match_column(columns, name) for parts in cut for name in parts))


def separating_codes(graph: Graph, options: PoolOptions) -> Index | None:
    """An integer from 0 for each node, equal where --separate-by lets nodes merge; or None if it lets them all.

    A missing value counts as one more value.
    """
    if not options.separate_by:
        return None
    combined: Index = np.zeros(graph.node_count, np.int64)
    for name in (match_options(graph, options).separate_by or ()) if graph.node_count else ():
        combined = codes(pl.Series(combined * (graph.node_count + 1) + codes(graph.node_data[name]))) - 1
    return combined


def kept_nodes(graph: Graph, names: Sequence[str]) -> Mask:
    """The nodes with these keys, or else with these names."""
    kept = graph.names.is_in(list(names))
    if rest := set(names) - set(graph.names.filter(kept)):
        kept |= shown_names(graph).is_in(list(rest))
    return kept.to_numpy().copy()


def _copy_weight_to_distance(graph: Graph) -> Graph:
    """Weights are summed, so under --distance-column weight the routes need an attribute of their own."""
    if graph.legend.cost == WEIGHT:  # an earlier run has made it
        return graph
    if taken := find(graph.edge_data, DISTANCE):
        raise LspoolError(f"--distance-column {WEIGHT} writes its routes as {DISTANCE}, but the edges have a {taken}")
    return replace(graph, edge_data={DISTANCE: pl.Series(graph.weight), **graph.edge_data})


def _convert_node_columns(graph: Graph, options: PoolOptions) -> Columns:
    nodes, rules = dict(graph.node_data), options.aggregate or {}
    roles = node_roles(graph, options.target)
    axes = coordinates({name: nodes[name] for name in roles if roles[name] == Role.COORDINATE})
    nodes |= {name: axis for name, axis in axes.items() if nodes[name].dtype == pl.String}
    for name in options.features or ():
        if name in nodes and name not in (options.separate_by or ()) and nodes[name].dtype == pl.String:
            nodes[name] = nodes[name] if (numbers := as_numbers(nodes[name])) is None else numbers
    for name, role in roles.items():
        if role == Role.LABEL and rules.get(name) not in NUMERIC_RULES and not _is_from_earlier_run(graph, name):
            nodes[name] = blank_missing_class(nodes[name])
    nodes = _ready_for_rules(nodes, rules, node_types(graph))
    return nodes | {
        name: _own_numbers(nodes[name], name, fill) for name, fill in ((SIZE, 1), (INTERNAL, 0.0)) if name in nodes
    }


def _is_from_earlier_run(graph: Graph, label: str) -> bool:
    """A −1 that an earlier run kept is a value, even if the other negative values have been outvoted since."""
    return SIZE in graph.node_data and graph.node_roles.get(label) == Role.LABEL


def _convert_edge_columns(graph: Graph, options: PoolOptions) -> tuple[Columns, list[str]]:
    edges, rules, notes = dict(graph.edge_data), options.aggregate or {}, []
    for name, role in edge_roles(graph, options.distance_column).items():
        if role == Role.COST and name not in rules:
            edges[name], remarks = _close_unmeasured(graph, name)
            notes += remarks
        elif role == Role.COST and rules[name] in NUMERIC_RULES and edges[name].dtype == pl.String:
            edges[name] = read_costs(edges[name])
    edges = _ready_for_rules(edges, rules, edge_types(graph))
    if SPECTRAL in edges:
        edges[SPECTRAL] = _own_numbers(edges[SPECTRAL], SPECTRAL, graph.weights)
    return edges, notes


def _check_totals(graph: Graph) -> None:
    with np.errstate(over="ignore"):
        if graph.weight is not None and not np.isfinite(np.abs(graph.weight).sum()):
            raise LspoolError("the weights add up to more than a float can hold; scale them down")


def _check_names(graph: Graph, options: PoolOptions) -> None:
    nodes = graph.node_data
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
    for name in (options.distance_column or ()) if graph.edge_count else ():
        if edge_roles(graph, [name]).get(DISTANCE if name == WEIGHT else name) != Role.COST:
            known = list_names(graph.edge_columns)
            raise LspoolError(f"--distance-column {name} must name numbers; the edges have {known}")
    if options.keep:
        kept = kept_nodes(graph, options.keep)
        found = {*graph.names.filter(kept), *shown_names(graph).filter(kept)}
        if unknown := [name for name in options.keep if name not in found]:
            raise LspoolError(f"--keep: no node is called {list_names(map(repr, unknown), 3)}")


def _check_rules(graph: Graph, options: PoolOptions) -> None:
    nodes, edges = graph.node_data, graph.edge_data
    for name, rule in (options.aggregate or {}).items():
        if name == WEIGHT and name not in nodes:
            raise UsageError(f"--aggregate cannot change the edges' {WEIGHT}, which is always summed")
        if name not in nodes and name not in edges:
            raise LspoolError(f"--aggregate: no attribute is called {name}; there are {list_names(nodes | edges)}")
        if name in nodes and mask_names({name: nodes[name]}):
            raise LspoolError(f"--aggregate cannot change {name}, because the labels are voted by it")
        if name in (graph.legend.node_type, graph.legend.edge_type) and rule in (*NUMERIC_RULES, "list"):
            raise UsageError(f"--aggregate cannot change {name}, because it holds the types")
        if rule == "list" and edge_roles(graph, options.distance_column).get(name) == Role.COST:
            raise UsageError(f"--aggregate cannot make a list of {name}, because it is a cost of travel")
        if name in (options.separate_by or ()) and rule != "histogram":
            raise UsageError("--aggregate cannot change the --separate-by attribute")


def _ready_for_rules(columns: Columns, rules: Mapping[str, str], types: pl.Series | None) -> Columns:
    """The columns, with the shares of each histogram, and with numbers where a rule needs them."""
    columns = dict(columns)
    for name, rule in rules.items():
        if name in columns and rule == "histogram":
            columns |= blank_other_types(shares_of(columns, name), types, columns[name], types)
        elif name in columns and rule in NUMERIC_RULES:
            if (numbers := as_numbers(columns[name])) is not None:
                columns[name] = numbers
            elif rule in ("sum", "mean", "median"):
                text = columns[name].filter(columns[name].cast(pl.Float64, strict=False).is_null()).drop_nulls()[0]
                raise LspoolError(f"--aggregate {name}={rule} needs numbers, but {name} holds {text!r}")
    return columns


def _settle_masks(nodes: Columns, types: pl.Series | None) -> tuple[Columns, list[str]]:
    """Keeps the first split, as booleans. A cluster's label is voted for one split, and could leak under another."""
    names = mask_names(nodes)
    later = [name for name in names if split_number(name) != min(map(split_number, names))]
    kept = {name: column for name, column in nodes.items() if name not in later}
    for name in names:
        if name in kept and MASK_NAMES.fullmatch(name):
            kept |= blank_other_types({name: as_mask(name, nodes[name])}, types, nodes[name], types)
    note = f"only the first split is kept, and not {list_names(later, 3)}; pool once for each"
    return kept, [note] if later else []


def _missing_class_notes(graph: Graph, converted: Columns) -> list[str]:
    blanked = [name for name, column in graph.node_data.items() if converted[name].null_count() > column.null_count()]
    return [f"a label of -1 counts as missing, in {list_names(blanked, 3)}"] if blanked else []


def _leak_notes(graph: Graph, options: PoolOptions) -> list[str]:
    names, label = options.separate_by or options.group_by, node_label(graph, options.target)
    notes = describe_label_copies(graph, options.target)
    if names and mask_names(graph.node_data) and label in names:
        notes.append(f"these clusters follow the {label} of validation and test nodes too, so do not evaluate on them")
    return notes


def _own_numbers(column: pl.Series, name: str, absent: float | np.ndarray) -> pl.Series:
    """One of lspool's own attributes, from an earlier run."""
    numbers = as_numbers(column)
    values = (
        None if numbers is None else np.where(numbers.is_null().to_numpy(), absent, numbers.fill_null(0).to_numpy())
    )
    if (
        values is None
        or not np.isfinite(values).all()
        or (name == SIZE and not ((values >= 0) & (values < 1e15)).all())
    ):
        raise LspoolError(
            f"{name} must hold numbers{' from 0' if name == SIZE else ''}, because lspool builds on it; rename it"
        )
    return pl.Series(values)


def _list_logged_costs(graph: Graph, options: PoolOptions) -> list[str]:
    """Where many edges repeat another's ends and type, they are a log of trips, and no roads to route along."""
    wants_routes = options.distance_column or load_purpose(options.preserve).follows_routes
    if wants_routes or options.edge_type == NO_TYPE:  # edges whose types are set aside repeat anyway
        return []
    rules = options.aggregate or {}
    names = [name for name, role in edge_roles(graph).items() if role == Role.COST and name not in rules]
    if not names:
        return []
    rows = pl.DataFrame(
        {"ends": pair_keys(graph.source, graph.target, graph.node_count, True), "type": edge_types(graph)}
    )
    is_log = rows.height - rows["ends"].n_unique() > REPEATED_ENDS * rows.height
    return names if is_log and rows.height - rows.n_unique() > REPEATED_WITH_TYPE * rows.height else []


def _close_unmeasured(graph: Graph, name: str) -> tuple[pl.Series, list[str]]:
    """A cost as floats. An edge without one is closed to routes, unless most edges or a whole type of them lack it."""
    cost, types = read_costs(graph.edge_data[name]), edge_types(graph)
    if not 0 < cost.null_count() <= cost.count() or (
        types is not None and not mark_types_with(cost, types, types).all()
    ):
        return cost, []
    return cost.fill_null(np.inf), [f"routes avoid {count_of(cost.null_count(), 'edge')} without a {name}"]
