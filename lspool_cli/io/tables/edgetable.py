"""Reads a table as a graph, whatever file it came from: as a matrix, or with an edge to a row."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import Columns, find, list_names
from lspool_cli.graph.graph import Graph
from lspool_cli.io.tables import declared, edgerows
from lspool_cli.io.tables.cells import floats, infer_type, names_of, without_points
from lspool_cli.io.tables.counts import without_counts
from lspool_cli.io.tables.edgerows import Direction
from lspool_cli.io.tables.ends import MUCH, TELLING_ROWS, Ends, find_ends, is_row_index, likeness, spread
from lspool_cli.io.tables.headers import split_header
from lspool_cli.io.tables.matrices import as_matrix
from lspool_cli.io.tables.table import Header, Table
from lspool_cli.options.reading import ReadOptions

DIRECTED_BANNER = re.compile(r"(?i)[#%]\s*(?:directed\b|asym\b|kind: directed)")
TIMESTAMP_RANGES = [(3e8 * unit, 4.2e9 * unit) for unit in (1, 1e3, 1e6, 1e9)]  # 1979 to 2103, from s to ns
READINGS = "--from adjlist if each row is a node and its neighbours, or --columns 1,2 if it is one edge"
STRING_WEIGHT = "combined_score"
TWO_KINDS = re.compile(
    r"(?i)(?:user|customer)[ _]?(?:id)?,(?:item|movie|product|book|song|artist|business)[ _]?(?:id)?"
    r"|:START_ID\((.+)\),:END_ID\((?!\1\)).+\)"  # Neo4j's two spaces of ids
)


def graph_of_table(table: Table, options: ReadOptions, dicts: Columns | None = None) -> Graph:
    """`dicts` are further attributes, with a value for every line of the file."""
    direction = direction_of(table)
    if not dicts and (graph := as_matrix(table, options)):
        return graph
    counted = None
    if not table.names and direction.recorded is None:
        below, counted = without_counts(table, options.header)
        table = table if counted is None else replace(below, header=Header())
    table = split_header(table, options)
    if dicts:
        table.check_width(2, "two names come before the dictionary")
    elif not (table.names or options.columns or options.weight_column):
        _check_ragged_rows(table)
    ends = find_ends(table, options.columns)
    if len(table) and table.column(ends[1])[-1] is None:
        table = table.without_total()
    graph = _graph(table, ends, options, direction, dicts or {})
    if counted is not None and not options.bipartite:
        graph = declared.with_nodes(graph, counted.filter(~counted.is_in(graph.names.implode())))
    return graph


def _graph(table: Table, ends: Ends, options: ReadOptions, direction: Direction, dicts: Columns) -> Graph:
    places = table.keys()
    columns = {
        name: column
        for name, column in table.columns(ends).items()
        if places[name] not in ends and not is_row_index(table, places[name])
    }
    columns |= {name: column.gather(np.asarray(table.lines) - 1) for name, column in dicts.items()}
    flags = edgerows.recorded_direction(columns)
    is_own = flags is not None or direction.recorded is not None
    owner = names_of(columns.pop("graph")) if flags is not None and places.get("graph") == 0 and 0 not in ends else None
    starts, stops = _end_names(table, ends, is_own)
    _check_rows(table, starts, stops, owner, columns)
    if not is_own and not stops.count():
        raise LspoolError("no edge was found: a row needs two names, with a blank, tab or comma between", table.name)
    if sides := _sides(table, ends, options):
        starts, stops = edgerows.kept_apart(starts, stops, sides)

    name = _weight_name(table, ends, columns, options)
    weight = edgerows.take_weight(columns, name, table.error)
    direction.unmirrored = _about_the_row(columns, table, ends)
    two_way, remarks = _gephi_types(columns, direction) if flags is None else (None, [])
    columns = {key: column if key in dicts or table.is_typed else infer_type(column) for key, column in columns.items()}
    graph = edgerows.graph_of_rows(starts, stops, weight, columns, owner)
    graph = graph.with_notes(*_notes(table, ends), edgerows.weight_note(graph, name), *remarks)
    graph = edgerows.with_sides(graph, sides) if sides else graph

    if flags is not None and len(flags) and options.directed is None:
        return edgerows.with_recorded_direction(graph, flags, stops.is_not_null(), owner)
    if two_way is not None and options.directed is None:
        return edgerows.settle_mixed_direction(graph, two_way.filter(stops.is_not_null()).to_numpy())
    return edgerows.settle_direction(graph, direction, options.directed)


def direction_of(table: Table) -> Direction:
    return Direction(edgerows.marked_direction(table.comments), any(map(DIRECTED_BANNER.match, table.comments)))


def _end_names(table: Table, ends: Ends, is_own: bool) -> tuple[pl.Series, pl.Series]:
    starts, stops = (table.column(end) for end in ends)
    if any(re.match(r"%\s*bip\b", comment) for comment in table.comments[:1]):  # KONECT numbers both sides from 1
        return "a" + names_of(starts), "b" + names_of(stops)
    if starts.dtype.is_integer() and stops.dtype.is_integer():
        return starts, stops
    starts, stops = names_of(starts), names_of(stops)
    return (starts, stops) if is_own else (without_points(starts, stops), without_points(stops, starts))


def _check_rows(table: Table, starts: pl.Series, stops: pl.Series, owner: pl.Series | None, columns: Columns) -> None:
    if starts.has_nulls() and (owner is None or (starts.is_null() & stops.is_not_null()).any()):
        raise table.error("the source node is missing; fill it in or remove the row", starts.is_null().arg_max())
    if owner is not None and owner.has_nulls():
        raise table.error("the graph is missing; fill it in or remove the row", owner.is_null().arg_max())
    for column in columns.values() if stops.has_nulls() else ():
        if (broken := stops.is_null() & column.is_not_null()).any():
            raise table.error("the target node is missing; fill it in or remove the row", broken.arg_max())


def _check_ragged_rows(table: Table) -> None:
    """Rows of uneven length are more likely an adjacency list, or names with spaces, than optional attributes."""
    counts = [column.count() for column in table.cells[1:]]
    if len(set(counts) - {0}) < 2:
        _check_neighbour_rows(table)
        return
    first, third = table.cells[0], table.cells[2].drop_nulls()
    is_listing = first.is_unique().all() and 2 * third.is_in(pl.concat(table.cells[:2]).implode()).sum() > len(third)
    is_uneven = len(set(counts) - {0}) > 2 or (counts[1] < counts[0] and not floats(third).count())
    if is_listing or (is_uneven and table.separator == " "):
        advice = f"add {READINGS}" if is_listing else f"quote names that hold a space; if none does, add {READINGS}"
        raise table.error(f"the rows are of uneven length; {advice}", table.cells[2].is_not_null().arg_max())


def _check_neighbour_rows(table: Table) -> None:
    """A list of each node's nearest neighbours has rows of one length."""
    if table.width > 3 and len(table) > TELLING_ROWS and table.cells[0].is_unique().all():
        nodes = spread(table.cells[0])
        if all(likeness(nodes, spread(table.cells[number])) > MUCH for number in (1, 2, 3)):
            raise table.error(f"every column seems to name nodes; add {READINGS}", 0)


def _sides(table: Table, ends: Ends, options: ReadOptions) -> tuple[str, str] | None:
    """What to call the two kinds of node, if there are two."""
    first, second = map(table.title, ends)
    if not (TWO_KINDS.fullmatch(f"{first},{second}") if options.bipartite is None else options.bipartite):
        return None
    return (first, second) if table.names and first != second else ("source", "target")


def _weight_name(table: Table, ends: Ends, columns: Columns, options: ReadOptions) -> str | None:
    asked = options.weight_column
    if asked and asked.isdecimal() and asked not in columns:
        numbers = {str(place + 1): name for name, place in table.keys().items() if name in columns}
        if asked not in numbers:
            raise LspoolError(
                f"--weight-column {asked} is not a column of edge values ({list_names(numbers)})", table.name
            )
        return numbers[asked]
    if asked or "column_3" not in columns or ends != (0, 1) or table.has_header_row:
        return edgerows.weight_name(columns, options, table.name, [STRING_WEIGHT])
    cells = columns["column_3"]
    values = floats(cells).drop_nulls()
    if not len(values) and not cells.str.contains(r"^[-+]?\d[\d,.]*,\d+$").any():
        return None
    low, high = np.min(values.to_numpy(), initial=np.inf), np.max(values.to_numpy(), initial=-np.inf)
    if any(start <= low <= high <= stop for start, stop in TIMESTAMP_RANGES):
        advice = "use --weight-column none to keep it as an attribute, or --weight-column 3 if it is the weight"
        raise table.error(f"column 3 looks like timestamps; {advice}", cells.is_not_null().arg_max())
    return "column_3"


def _about_the_row(columns: Columns, table: Table, ends: Ends) -> list[str]:
    """Columns that identify a row or describe one of its ends, such as STRING's node1_string_id."""
    prefixes = tuple(f"{table.title(end).lower()}_" for end in ends)
    return [name for name in columns if name.lower() == "id" or name.lower().startswith(prefixes)]


def _gephi_types(columns: Columns, direction: Direction) -> tuple[pl.Series | None, list[str]]:
    """Takes Gephi's Type column as a banner. Returns the undirected rows if it holds both kinds, and any remark."""
    name = find(columns, "type")
    if name is None or not columns[name].count():
        return None, []
    kinds = columns[name].cast(pl.String).str.to_lowercase()
    if len(others := columns[name].filter(~kinds.is_in(["directed", "undirected"]))):
        remark = f"{name} {others[0]!r} was not understood as a direction, so it is an attribute (see --directed)"
        return None, [remark] if kinds.n_unique() <= 3 else []
    del columns[name]
    direction.banner = bool((kinds == "directed").any())
    is_mixed = direction.banner and (kinds == "undirected").any()
    return (kinds == "undirected").fill_null(False) if is_mixed else None, []


def _notes(table: Table, ends: Ends) -> list[str]:
    notes, shown = [f"{table.kind} edge list"], ", ".join(map(table.title, ends))
    if table.header and table.names:
        return [*notes, f"header ({shown})" + (" below a title" if table.header.rows > 1 else "")]
    return notes if ends == (0, 1) else [*notes, f"ends in columns {shown}"]
