"""Reads GML, a list of keys whose values are numbers, text or lists.

NetworkX's parser refuses the repeated edges of well-known files.
"""

import html
import re
from dataclasses import replace

import numpy as np
import polars as pl

from lspool_cli.core import limits
from lspool_cli.core.arrays import Index, Mask
from lspool_cli.graph.columns import Columns, as_numbers, gather_or_null
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files import spans
from lspool_cli.io.files.source import Source
from lspool_cli.io.tables import declared
from lspool_cli.io.tables.edgerows import Direction
from lspool_cli.io.tables.keyed import groups
from lspool_cli.io.tables.words import QUOTE, Words, strip_quotes

OPEN, CLOSE = b"[]"


class Pairs:
    """Every key and its value, in order."""

    def __init__(self, source: Source) -> None:
        self.words = words = Words.of(source, "#", quotes=True, alone=b"[]")
        tokens = words.after(0)[0]
        initials = np.frombuffer(words.data, np.uint8)[words.starts[tokens]]
        is_close = initials == CLOSE
        depths = np.cumsum((initials == OPEN).view(np.int8) - is_close, dtype=np.int32)
        if len(depths) and (depths[-1] or depths.min() < 0):
            raise source.error("the brackets do not match; is the file cut short, and is it GML?")
        if depths.max(initial=0) > limits.NESTING:
            raise source.error(f"the nesting is past the limit of {limits.NESTING} levels")
        places = np.flatnonzero(~is_close)
        keys, values = places[::2], places[1::2]
        self.names, self.numbers = spans.distinct(words.data, words.starts[tokens[keys]], words.stops[tokens[keys]])
        is_sound = np.array([re.fullmatch(r"[^\W\d][\w.-]*", name) is not None for name in self.names], bool)[
            self.numbers
        ]
        for key in tokens[keys[~is_sound | (np.append(values, -1)[: len(keys)] != keys + 1)]][:1]:
            raise words.error("expected a key and its value, as in GML; name any other format with --from", key)
        self.depths, self.values, self.initials = depths[keys], tokens[values], initials[values]

    def are(self, name: str) -> Mask:
        return self.numbers == (self.names.index(name) if name in self.names else -1)

    def rows(self, lists: Mask, depth: int) -> Index:
        """For each pair, which of these lists it is within, or −1. They all stand at `depth`."""
        latest = np.maximum.accumulate(np.where(self.depths <= depth, np.arange(len(lists), dtype=np.int32), 0))
        return np.where(lists[latest] & (self.depths > depth), np.cumsum(lists, dtype=np.int32) - 1, -1)

    def columns(self, chosen: Mask, rows: Index, count: int) -> Columns:
        pairs, columns = np.flatnonzero(chosen & (rows >= 0) & (self.initials != OPEN)), {}
        found = groups(self.names, self.numbers[pairs])
        if len(found) * count > limits.TABLE_CELLS:
            raise self.words.error(f"{len(found):,} attributes are past the limit of {limits.TABLE_CELLS:,} values", 0)
        for name, places in found.items():
            position = np.full(count, -1)
            position[rows[pairs[places]]] = np.arange(len(places))
            columns[name] = gather_or_null(self._typed(pairs[places]), position)
        return columns

    def _typed(self, pairs: Index) -> pl.Series:
        texts = self.words.texts(self.values[pairs])
        if not (self.initials[pairs] == QUOTE).any() and (numbers := as_numbers(texts)) is not None:
            return numbers
        entities = texts.str.extract_all(r"&#?\w+;").explode().drop_nulls().unique()
        return (
            strip_quotes(texts).str.replace_many({e: _character(e) for e in entities})
            if len(entities)
            else strip_quotes(texts)
        )


def _character(entity: str) -> str:
    """HTML would take the numbers of control characters as Windows letters."""
    return chr(int(entity[2:-1])) if re.fullmatch(r"&#[0-9]{1,3};", entity) else html.unescape(entity)


def read(source: Source) -> Graph:
    pairs = Pairs(source)
    is_list = pairs.initials == OPEN
    graphs = pairs.are("graph") & is_list & (pairs.depths == 0)
    if graphs.sum() != 1:
        raise source.error(f"expected one graph [ … ], and found {graphs.sum()}")
    inside = pairs.rows(graphs, 0)
    is_part = (inside >= 0) & (pairs.depths == 1)
    whole = pairs.columns(is_part, inside, 1)
    is_node, is_edge = (is_part & is_list & pairs.are(name) for name in ("node", "edge"))
    node_rows, node_count, edge_count = pairs.rows(is_node, 1), int(is_node.sum()), int(is_edge.sum())
    nodes = pairs.columns(pairs.depths == 2, node_rows, node_count)
    edges = pairs.columns(pairs.depths == 2, pairs.rows(is_edge, 1), edge_count)
    if (is_drawing := pairs.are("graphics") & is_list & (pairs.depths == 2)).any():
        is_axis = (pairs.are("x") | pairs.are("y")) & (pairs.depths == 3) & (pairs.rows(is_drawing, 2) >= 0)
        nodes |= {
            axis: values for axis, values in pairs.columns(is_axis, node_rows, node_count).items() if axis not in nodes
        }

    ids = nodes.pop("id", pl.Series([None] * node_count))
    starts, stops = (edges.pop(end, pl.Series([None] * edge_count)) for end in ("source", "target"))
    graph = declared.build_from_ids(source.name, ids, starts, stops, nodes, edges)
    if declared.are_names(labels := graph.node_data.get("label")) and labels is not None and labels.dtype == pl.String:
        graph = replace(graph, names=graph.node_data.pop("label"))
    is_directed = whole.pop("directed", [0])[0] in (1, "1")
    whole.pop("multigraph", None)
    graph = replace(graph, graph_data=whole, notes=("GML", *graph.notes))
    return declared.finish_graph(graph, source.name, source.options, Direction(is_directed), weights=["value"])
