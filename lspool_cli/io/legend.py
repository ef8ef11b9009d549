"""The legend as text, so that what lspool has written is read back without guessing types and roles.

It is a small JSON object, which travels as the graph attribute `lspool` or in a format's own metadata:

    {"node": {"topic": "text label"}, "edge": {"km": "float cost"}, "graph": {"year": "integer"},
     "target": "topic", "cost": "km", "aggregate": {"people": "sum"}, "node_type": "side", "edge_type": "verb"}

People edit files, so an entry whose attribute is gone, or whose values no longer fit its type, is passed over.
"""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import polars as pl

from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import Columns, as_numbers, value_names
from lspool_cli.graph.graph import Graph, Legend
from lspool_cli.graph.roles import DISTANCE, RULES, WEIGHT, Role, edge_roles, edge_type, node_roles, node_type
from lspool_cli.io.declared import TRUTH

LEGEND = "lspool"
PLACES = ("node", "edge", "graph")
NAMING_KEYS = ("target", "cost", "node_type", "edge_type")  # whose values are the names of attributes
TYPES = {"integer": pl.Int64, "float": pl.Float64, "boolean": pl.Boolean, "text": pl.String}
MATRIX_COLUMN = re.compile(r"(?:x_|pos_|edge_attr_|attribute_|pool_x)\d+")  # of which there may be thousands

Respell = Callable[[str, str], str]  # from a place and an attribute's name in the legend to its name in the graph


class ColumnRecord(NamedTuple):
    type: str
    role: Role | None = None  # graph attributes have none


class LegendRecord(NamedTuple):
    """All that a legend's text says."""

    entries: dict[tuple[str, str], ColumnRecord]  # by place and name
    legend: Legend
    classes: tuple[str, ...]

    def lists(self, name: str) -> bool:
        """Whether the nodes, the edges or the graphs had this attribute when they were written."""
        return any((place, name) in self.entries for place in PLACES)


def legend_text(graph: Graph, lists_integer_matrices: bool = False, classes: Sequence[str] = ()) -> str:
    """The columns of a feature matrix go unlisted, unless they are integers that will be stored as floats.

    `classes` are what the numbers of a `y` stand for. Pooling may have left some of them without a node.
    """

    def describe(columns: Columns, roles: Mapping[str, Role]) -> dict[str, str]:
        return {
            name: f"{_type_name(column)} {roles.get(name, '')}".strip()
            for name, column in columns.items()
            if not (MATRIX_COLUMN.fullmatch(name) and roles.get(name) in (Role.FEATURE, Role.OWN))
            or not (
                column.dtype.is_float()
                or (column.dtype.is_integer() and not (lists_integer_matrices or column.has_nulls()))
            )
        }

    record: dict[str, Any] = {
        "node": describe(graph.node_data, node_roles(graph)),
        "edge": describe(graph.edge_data, edge_roles(graph)),
        "graph": describe(graph.graph_data, {}),
        "target": graph.legend.target,
        "cost": graph.legend.cost,
        "aggregate": dict(graph.legend.rules),
        "node_type": node_type(graph),
        "edge_type": edge_type(graph),
        "classes": list(classes),
    }
    return json.dumps({key: value for key, value in record.items() if value}, separators=(",", ":"))


def _type_name(column: pl.Series) -> str:
    if column.dtype.is_numeric():
        return "float" if column.dtype.is_float() else "integer"
    return "boolean" if column.dtype == pl.Boolean else "text"


def attach_legend(graph: Graph, text: str) -> Graph:
    """Adds a legend's text to every graph of a dataset as an attribute."""
    return replace(graph, graph_data=graph.graph_data | {LEGEND: pl.repeat(text, graph.graph_count, eager=True)})


def take_legend(graph: Graph, respell: Respell = lambda _, name: name) -> Graph:
    """Removes the attribute that `attach_legend` added, and gives the other attributes their types and roles back."""
    if LEGEND not in graph.graph_data:
        return graph
    texts = graph.graph_data[LEGEND].drop_nulls().unique(maintain_order=True)
    graph = replace(graph, graph_data={name: column for name, column in graph.graph_data.items() if name != LEGEND})
    data = {place: dict(getattr(graph, f"{place}_data")) for place in PLACES}
    legends, types = [graph.legend], dict[tuple[str, str], set[str]]()
    for text in texts:  # the graphs of a dataset may have been written one by one
        entries, legend, _ = parse_legend(text, respell)
        legends.append(_restrict_legend(legend, data))
        for key, entry in entries.items():
            types.setdefault(key, set()).add(entry.type)
    for (place, name), (kind, *others) in types.items():
        if name in data[place] and not others:
            data[place][name] = _restore_type(data[place][name], TYPES[kind])
    return replace(
        graph, node_data=data["node"], edge_data=data["edge"], graph_data=data["graph"], legend=Legend.join(legends)
    )


def parse_legend(text: str, respell: Respell = lambda _, name: name) -> LegendRecord:
    try:
        record = json.loads(text)
        entries = {
            (place, respell(place, name)): _parse_entry(words)
            for place in PLACES
            for name, words in record.get(place, {}).items()
        }
        target, cost, of_nodes, of_edges = named = [record.get(key, "") for key in NAMING_KEYS]
        rules, classes = record.get("aggregate", {}), tuple(record.get("classes", ()))
        if not (all(isinstance(name, str) for name in (*named, *classes)) and set(rules.values()) <= set(RULES)):
            raise ValueError
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise LspoolError(
            f"its record of types and roles, called {LEGEND}, is damaged; delete that record or write the file again"
        ) from None
    nodes, edges = (
        {name: entry.role for (where, name), entry in entries.items() if where == place and entry.role}
        for place in ("node", "edge")
    )
    rules = {respell("edge" if respell("edge", name) in edges else "node", name): rule for name, rule in rules.items()}
    cost = cost if cost == WEIGHT and DISTANCE in edges else respell("edge", DISTANCE if cost == WEIGHT else cost)
    types = respell("node", of_nodes), respell("edge", of_edges)
    return LegendRecord(entries, Legend(nodes, edges, respell("node", target), cost, rules, *types), classes)


def _parse_entry(words: str) -> ColumnRecord:
    kind, _, role = words.partition(" ")
    if kind not in TYPES:
        raise ValueError
    return ColumnRecord(kind, Role(role) if role else None)


def _restrict_legend(legend: Legend, data: Mapping[str, Columns]) -> Legend:
    """Forgets the attributes that are no longer there."""
    nodes, edges = data["node"], data["edge"]
    return Legend(
        {name: role for name, role in legend.node_roles.items() if name in nodes},
        {name: role for name, role in legend.edge_roles.items() if name in edges},
        legend.target if legend.target in nodes or legend.target in data["graph"] else None,
        legend.cost if (DISTANCE if legend.cost == WEIGHT else legend.cost) in edges else None,
        {name: rule for name, rule in legend.rules.items() if name in nodes or name in edges},
        legend.node_type if legend.node_type in nodes else None,
        legend.edge_type if legend.edge_type in edges else None,
    )


def _restore_type(column: pl.Series, dtype: type[pl.DataType]) -> pl.Series:
    """The column in the type that it was written from, if that changes none of its values."""
    if TYPES[_type_name(column)] == dtype:
        return column
    known = column.fill_nan(None) if column.dtype.is_float() else column
    if not known.count():
        return known.cast(pl.String).cast(pl.Float64).cast(dtype)
    if dtype == pl.Boolean:
        restored = value_names(known).str.to_lowercase().replace_strict(TRUTH, default=None)
        return restored if restored.count() == known.count() else column
    if dtype == pl.String or known.dtype == pl.Boolean or (numbers := as_numbers(known)) is None:
        return column
    restored = numbers.cast(dtype, strict=False)
    return restored if restored.cast(numbers.dtype, strict=False).equals(numbers) else column
