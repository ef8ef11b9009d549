"""Edge lists: one edge to a row, separated by blanks, tabs, commas, semicolons or bars.

A written .csv or .tsv holds the edge attributes and a dataset's graphs. The space-separated form holds source,
target and weight. None holds node attributes.
"""

import re
from dataclasses import replace
from typing import IO

import numpy as np
import polars as pl

from lspool_cli.core.columns import Columns, find, listing
from lspool_cli.core.graph import Graph
from lspool_cli.files.source import Source
from lspool_cli.tables import edgerows
from lspool_cli.tables.cells import escaped, floats, typed, write_header, write_rows
from lspool_cli.tables.delimited import SEPARATORS, Table, read_table
from lspool_cli.tables.dictform import split_dicts
from lspool_cli.tables.edgerows import Direction
from lspool_cli.tables.headers import Header, find_header

MARKER = "lspool:"
DIRECTED_BANNER = re.compile(r"(?i)[#%]\s*(?:directed\b|asym\b|kind: directed)")
TIMESTAMP_RANGES = [(3e8 * unit, 4.2e9 * unit) for unit in (1, 1e3, 1e6, 1e9)]  # 1979 to 2103, from s to ns


def read(source: Source) -> Graph:
    data, dicts = split_dicts(source.lines(), source)
    table = read_table(source, data)
    del data
    header = find_header(table, source.options.header)
    table = table.below(header.skipped)
    if header.names and header.skipped:
        table.check_width(len(header.names), f"the header has {len(header.names)}")
    if dicts:
        table.check_width(2, "two names come before the dictionary")
    if any(re.match(r"%\s*bip\b", comment) for comment in table.comments[:1]):  # KONECT numbers both sides from 1
        table = replace(table, cells=["a" + table.cells[0], "b" + table.cells[1], *table.cells[2:]])

    starts, stops = (table.column(end) for end in header.ends)
    columns, positions = _further_columns(table, header)
    columns |= {name: column.gather(table.lines - 1) for name, column in dicts.items()}
    flags = edgerows.recorded_direction(columns)
    owner = columns.pop("graph") if flags is not None and positions.get(1) == "graph" else None
    if starts.has_nulls() and (owner is None or (starts.is_null() & stops.is_not_null()).any()):
        raise table.error("the source node is missing; fill it in or remove the row", starts.is_null().arg_max())
    if owner is not None and owner.has_nulls():
        raise table.error("the graph is missing; fill it in or remove the row", owner.is_null().arg_max())
    _check_lone_rows(table, stops, columns)
    if table.separator == " " and not header.names and not dicts and source.options.weight_column is None:
        _check_ragged_rows(table)

    name = _weight_name(table, header, columns, positions, source)
    weight = edgerows.take_weight(columns, name, table.error)
    direction = direction_of(table.comments)
    direction.unmirrored = _about_the_row(columns, header)
    two_way = _gephi_types(columns, direction) if flags is None else None
    columns = {key: column if key in dicts else typed(column) for key, column in columns.items()}
    graph = edgerows.graph_of_rows(starts, stops, weight, columns, owner)
    graph = graph.noting(*_notes(table, header, name if weight is not None else None))

    wanted = source.options.directed
    if flags is not None and len(flags) and wanted is None:
        return edgerows.with_recorded_direction(graph, flags, stops.is_not_null(), owner)
    if two_way is not None and wanted is None:
        return edgerows.mixed(graph, two_way.filter(stops.is_not_null()).to_numpy())
    return edgerows.oriented(graph, direction, wanted)


def direction_of(comments: list[str]) -> Direction:
    marked = [comment.split(MARKER)[1].strip() for comment in comments if comment[1:].lstrip().startswith(MARKER)]
    recorded = {"directed": True, "undirected": False}.get(marked[0]) if marked else None
    return Direction(recorded, any(map(DIRECTED_BANNER.match, comments)))


def _further_columns(table: Table, header: Header) -> tuple[Columns, dict[int, str]]:
    """The columns other than the ends, and their names by position from 1."""
    columns: Columns = {}
    positions = {}
    for number in range(max(len(table.cells), len(header.names))):
        name, cells = (header.names[number] if number < len(header.names) else ""), table.column(number)
        is_row_index = not name and bool(header.names) and number < min(header.ends)  # as pandas and R write
        if number in header.ends or is_row_index or not (name or cells.count()):
            continue
        name = f"{name or 'column'}_{number + 1}" if not name or name in columns else name
        columns[name], positions[number + 1] = table.values(number, header.ends), name
    return columns, positions


def _check_lone_rows(table: Table, stops: pl.Series, columns: Columns) -> None:
    for column in columns.values() if stops.has_nulls() else ():
        broken = stops.is_null() & column.is_not_null()
        if broken.any():
            raise table.error("the target node is missing; fill it in or remove the row", broken.arg_max())


def _check_ragged_rows(table: Table) -> None:
    """Rows of uneven length are more likely names with spaces, or an adjacency list, than optional attributes."""
    counts = [column.count() for column in table.cells[1:]]
    if len(set(counts) - {0}) > 2 or (
        len(counts) > 1 and 0 < counts[1] < counts[0] and not floats(table.cells[2]).count()
    ):
        advice = "quote names that hold a space, or use --weight-column if each row is one edge"
        raise table.error(f"the rows are of uneven length; {advice}", table.cells[2].is_not_null().arg_max())


def _weight_name(
    table: Table, header: Header, columns: Columns, positions: dict[int, str], source: Source
) -> str | None:
    asked = source.options.weight_column
    if asked and asked.isdecimal() and asked not in columns:
        if positions.get(int(asked)) not in columns:
            raise source.error(f"--weight-column {asked} is not a column of edge values ({listing(positions)})")
        return positions[int(asked)]
    if asked or positions.get(3) != "column_3" or (header.names and header.skipped):
        return edgerows.weight_name(columns, source.options, source.name)
    cells = columns["column_3"]
    values = floats(cells).drop_nulls()
    if not len(values) and not cells.str.contains(r"^[-+]?\d[\d,.]*,\d+$").any():
        return None
    low, high = np.min(values.to_numpy(), initial=np.inf), np.max(values.to_numpy(), initial=-np.inf)
    if any(start <= low <= high <= stop for start, stop in TIMESTAMP_RANGES):
        advice = "use --weight-column none to keep it as an attribute, or --weight-column 3 if it is the weight"
        raise table.error(f"column 3 looks like timestamps; {advice}", cells.is_not_null().arg_max())
    return "column_3"


def _about_the_row(columns: Columns, header: Header) -> list[str]:
    """Columns that identify a row or describe one of its ends, such as STRING's node1_string_id."""
    ends = tuple(header.names[end].lower() for end in header.ends if end < len(header.names) and header.names[end])
    return [name for name in columns if name.lower() == "id" or name.lower().startswith(tuple(f"{e}_" for e in ends))]


def _gephi_types(columns: Columns, direction: Direction) -> pl.Series | None:
    """Takes Gephi's Type column as a banner. Returns the undirected rows if it holds both kinds."""
    name = find(columns, "type")
    if name is None or not columns[name].count():
        return None
    kinds = columns[name].cast(pl.String).str.to_lowercase()
    if not kinds.is_in(["directed", "undirected"]).all():
        return None
    del columns[name]
    direction.banner = bool((kinds == "directed").any())
    return (kinds == "undirected").fill_null(False) if direction.banner and (kinds == "undirected").any() else None


def _notes(table: Table, header: Header, weight: str | None) -> list[str]:
    notes = [f"{SEPARATORS[table.separator]}-separated edge list"]
    if header.names:
        ends = [header.names[end] for end in header.ends if end < len(header.names)]
        notes.append(f"header ({', '.join(ends)})" + (" below a title" if header.skipped > 1 else ""))
    return [*notes, "unweighted" if weight is None else f"weights from {weight.replace('column_', 'column ')}"]


def write(graph: Graph, file: IO[bytes]) -> None:
    names = escaped(graph.names, " ")
    file.write(f"# {MARKER} {'directed' if graph.directed[0] else 'undirected'}\n# source target weight\n".encode())
    weight = pl.Series(np.ascontiguousarray(graph.weights))
    write_rows(file, [names.gather(graph.source), names.gather(graph.target), weight], " ")
    write_rows(file, [names.gather(edgerows.lone_nodes(graph))], " ")


def write_table(graph: Graph, file: IO[bytes], separator: str) -> None:
    table = edgerows.table_of(graph, lambda column: escaped(column, separator))
    write_header(file, list(table), separator)
    write_rows(file, list(table.values()), separator)
