"""Reads a table as a graph: as a matrix, or by finding its layout and then taking the edges from each of its pieces."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import polars as pl

from lspool_cli.core.errors import LspoolError
from lspool_cli.core.threads import in_parallel
from lspool_cli.graph.columns import Columns
from lspool_cli.graph.graph import Graph, Legend
from lspool_cli.graph.roles import SIDE
from lspool_cli.io import declared
from lspool_cli.io.direction import Direction, settle_direction
from lspool_cli.io.tables.edges import EdgeRows, Tally, take_edges
from lspool_cli.io.tables.layout import Layout, find_layout
from lspool_cli.io.tables.matrices import as_matrix
from lspool_cli.io.tables.molecules import as_molecules
from lspool_cli.io.tables.pairs import pairs_in
from lspool_cli.io.tables.parts import Rows
from lspool_cli.io.tables.table import Answer, Question, join_cells
from lspool_cli.io.values import infer_type, names_of
from lspool_cli.io.ways import orient_by_column
from lspool_cli.io.weights import describe_weights, keep_cost, name_weight, set_rivals_aside
from lspool_cli.options.reading import ReadOptions

NO_EDGE = "no edge was found: a row needs two names, with a blank, tab or comma between"
HINT = "one kind of node (add --bipartite if the columns are two kinds, such as users and items)"
FEWEST_ROWS, SAMPLED_ROWS = 50, 10_000  # that can show two kinds of node, and that are looked at
LEAST_RANGE_RATIO = 1.2  # between the greatest numbers of two columns that are numbered apart


def read_rows(rows: Rows, options: ReadOptions) -> Graph:
    try:
        if graph := as_molecules(rows, options) or as_matrix(rows, options):
            return graph
        layout = find_layout(rows, options)
        return _build_graph(in_parallel(lambda piece: take_edges(piece, layout), list(rows.read())), layout, rows)
    except Question as question:
        raise suggest_options(question, rows, options) from None


def suggest_options(question: Question, rows: Rows, options: ReadOptions) -> LspoolError:
    """The question as an error, with those of its answers under which the first rows would be read."""
    ways = [_spell_options(answer) for answer in _try_answers(question.answers, rows, options, {})]
    lead = ", such as" if question.cause.endswith("--columns") else "; add"
    return LspoolError(question.cause + f"{lead} {' or '.join(ways[:3])}" * bool(ways), question.file, question.line)


def _try_answers(answers: Sequence[Answer], rows: Rows, options: ReadOptions, earlier: Answer) -> Iterator[Answer]:
    """An answer that leads to another question comes with the first answer to that."""
    for answer in ({**earlier, **answer} for answer in answers if not earlier.keys() & answer.keys()):
        tried, top = replace(options, **answer), Rows.of([[rows.top]])
        tried = replace(tried, missing=(*(options.missing or ()), *answer.get("missing", ())) or None)
        try:
            if tried.format == "adjlist":  # it reads any rows, and takes none of a table's options
                answer = {"format": tried.format}
            elif not as_matrix(top, tried):
                take_edges(rows.top, find_layout(top, tried))
        except Question as question:
            is_repeated = any("missing" in answer.keys() & further.keys() for further in question.answers)
            yield from [answer] if is_repeated else islice(_try_answers(question.answers, rows, options, answer), 1)
        except LspoolError:
            continue
        else:
            yield answer


def _spell_options(answer: Answer) -> str:
    words = []
    for name, value in answer.items():
        flag = ReadOptions.flag(name).split("/")[value is False]
        words += [flag] if isinstance(value, bool) else [flag, value if isinstance(value, str) else ",".join(value)]
    return " ".join(word if word.replace(",", "").isalnum() else shlex.quote(word) for word in words)


def _build_graph(pieces: list[EdgeRows], layout: Layout, rows: Rows) -> Graph:
    starts, stops = join_cells([piece.starts for piece in pieces]), join_cells([piece.stops for piece in pieces])
    tally, columns = Tally.add_up([piece.tally for piece in pieces]), _join_columns(pieces)
    if not stops.count() and not layout.is_own and layout.direction.recorded is None:
        raise LspoolError(NO_EDGE, rows.top.name)
    weights = [piece.weight for piece in pieces if piece.weight is not None and tally.weightless < stops.count()]
    two_way = np.concatenate([piece.two_way for piece in pieces]) if layout.ways else None
    owner = names_of(columns.pop(layout.owner)) if layout.owner else None
    if owner is not None and owner.has_nulls():
        raise LspoolError("the graph column is empty in some rows; fill it in or remove them", rows.top.name)
    if not (rows.top.is_typed or rows.top.has_dicts):
        columns = {
            name: infer_type(cells, layout.decimal, layout.options.missing or ()) for name, cells in columns.items()
        }
    columns |= {name: infer_type(columns[name]) for name in rows.top.constants if name in columns}
    pieces.clear()

    weight = None if not weights else weights[0] if len(weights) == 1 else np.concatenate(weights)
    graph = declared.graph_of_rows(starts, stops, weight, set_rivals_aside(columns), owner)
    graph = _take_node_names(finish_nodes(graph, layout, tally, weight is not None), layout)
    graph = keep_cost(graph, layout.cost, graph.edge_data[layout.cost]) if layout.cost else graph
    if _may_have_sides(layout) and _look_like_two_kinds(starts, stops, graph):
        graph = graph.with_notes(HINT)
    wanted = layout.options.directed
    if two_way is None or layout.ways is None:
        return settle_direction(graph, layout.direction, wanted)
    if owner is not None and wanted is None:  # a graph is directed if any of its rows is
        flags = (
            pl.DataFrame({"owner": owner, "flag": ~two_way}).group_by("owner", maintain_order=True).agg(pl.any("flag"))
        )
        return replace(graph, directed=flags["flag"].to_numpy()).with_notes(
            "several graphs, told apart by the column graph"
        )
    if layout.is_own and (wanted is not None or two_way.all() or not two_way.any()):
        return settle_direction(graph, Direction(recorded=not two_way.all()), wanted)
    return orient_by_column(graph, layout.ways, two_way[stops.is_not_null().to_numpy()], layout.direction)


def _join_columns(pieces: list[EdgeRows]) -> Columns:
    """Dictionaries may have other entries from piece to piece. A column without a name or a value is none."""
    names = dict.fromkeys(name for piece in pieces for name in piece.columns)

    def take(piece: EdgeRows, name: str) -> pl.Series:
        return piece.columns[name] if name in piece.columns else piece.starts.cast(pl.String).clear(len(piece.starts))

    columns = {name: join_cells([take(piece, name) for piece in pieces]) for name in names}
    return {name: cells for name, cells in columns.items() if cells.count() or not name.startswith("column_")}


def finish_nodes(graph: Graph, layout: Layout, tally: Tally, is_weighted: bool) -> Graph:
    """Adds the notes, the nodes' sides, and the nodes that a line of counts declares. It needs no edges."""
    weight_notes = describe_weights(layout.weight if is_weighted else None, tally.weightless, graph.edge_data)
    terms = name_weight(layout.terms, layout.weight if is_weighted else None)
    graph = replace(graph, terms=terms).with_notes(*layout.notes, *tally.describe(), *weight_notes)
    if not (sides := layout.sides):
        counted = declared.number_nodes(len(layout.opening.nodes), layout.opening.nodes.start)
        return (
            declared.with_nodes(graph, counted.filter(~counted.is_in(graph.names.implode()))) if len(counted) else graph
        )
    # The names came with their sides as prefixes, which they keep only if some name is on both sides.
    is_second = graph.names.str.starts_with(f"{sides[1]}:")
    first, second = (graph.names.str.strip_prefix(f"{side}:") for side in sides)
    bare = second.zip_with(is_second, first)
    return replace(
        graph,
        names=graph.names if bare.is_duplicated().any() else bare,
        node_data={SIDE: pl.Series(sides).gather(is_second.cast(pl.UInt32))},
        legend=Legend(node_type=SIDE),
    ).with_notes(f"two kinds of node ({sides[0]} and {sides[1]})")


def _take_node_names(graph: Graph, layout: Layout) -> Graph:
    """Turns two columns that name the ends into the nodes' `name`, if each node has just one."""
    if not layout.node_names or not set(layout.node_names) <= graph.edge_data.keys():
        return graph
    names = pl.concat([graph.edge_data[key].cast(pl.String) for key in layout.node_names])
    nodes = pl.DataFrame({"node": np.append(graph.source, graph.target), "name": names}).unique().sort("node")
    if nodes.height != graph.node_count or not nodes["node"].is_unique().all():
        return graph
    rest = {key: column for key, column in graph.edge_data.items() if key not in layout.node_names}
    return replace(graph, node_data=graph.node_data | {"name": nodes["name"]}, edge_data=rest)


def _may_have_sides(layout: Layout) -> bool:
    """Whether nothing has said how many kinds of node there are."""
    is_told = (layout.options.bipartite, layout.options.directed, layout.direction.recorded) != (None, None, None)
    return layout.ids.are_numbers and not (is_told or layout.sides or pairs_in(layout.opening.header.names))


def _look_like_two_kinds(first: pl.Series, second: pl.Series, graph: Graph) -> bool:
    """Two columns of numbers that share none, or that are numbered apart and have loops by chance.

    User 7 rates film 7 as often as any other film, while real self-loops are far rarer or far commoner than that.
    """
    step, source, target = -(-len(first) // SAMPLED_ROWS), graph.source, graph.target
    starts, stops = (column[::step].cast(pl.Int64, strict=False) for column in (first, second))
    if graph.edge_count < max(FEWEST_ROWS, graph.node_count) or starts.has_nulls() or stops.has_nulls():
        return False
    if not np.isin(starts.to_numpy(), stops.to_numpy()).any():
        return not np.isin(source, target, kind="table").any()
    low, high = sorted(int(column.to_numpy().max()) for column in (starts, stops))
    if high <= LEAST_RANGE_RATIO * low or (loops := np.count_nonzero(source == target)) < 3:
        return False
    expected = (
        np.bincount(source, minlength=graph.node_count) @ np.bincount(target, minlength=graph.node_count) / len(source)
    )
    return bool(expected / 2 <= loops <= 2 * expected)
