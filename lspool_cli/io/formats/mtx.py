"""Matrix Market files, as SciPy reads them. Node i is row i; a written file keeps the nodes' names in comments."""

import io
import re
from dataclasses import replace
from typing import IO

import numpy as np
import polars as pl
from scipy import sparse

from lspool_cli.core import limits
from lspool_cli.graph.graph import Graph
from lspool_cli.io import declared
from lspool_cli.io.direction import Direction, direction_mark, marked_direction
from lspool_cli.io.files.source import Source
from lspool_cli.io.formats.words import is_count
from lspool_cli.io.tables.writing import write_rows

HEAD = re.compile(rb"((?:[ \t]*+(?:[%#].*+)?\n)*+)(.*)\n?")  # the comments and the line of counts
NUMBERS = b"0123456789.eE+- \t\n"


def read(source: Source) -> Graph:
    data, options = source.lines(), source.options
    head = HEAD.match(data)
    assert head
    banner, line = head[1].decode().lower().lstrip().partition("\n")[0].split(), head[1].count(b"\n") + 1
    if "complex" in banner:
        raise source.error("only real, integer and pattern matrices can be read as graphs; save it as one of those", 1)
    counts, is_array = head[2].decode().split(), "array" in banner
    if len(counts) != 3 - is_array or not all(map(is_count, counts)):
        raise source.error("expected the rows, columns and entries; if it is an edge list, use --from edgelist", line)
    height, width = map(int, counts[:2])
    limits.check_declared(max(height, width), "nodes", source.name, line)
    is_skew = "skew-symmetric" in banner
    is_half = is_skew or "symmetric" in banner or "hermitian" in banner
    if is_half and height != width:
        raise source.error(
            f"the matrix is {height} × {width}, but its header says symmetric, which needs a square", line
        )

    body = data[head.end() :]
    values: np.ndarray | None
    if is_array:
        rows, columns, values = _read_array(source, body, line, (height, width), int(is_skew) if is_half else None)
    else:
        rows, columns, values = _read_entries(source, body, line, banner, (height, width), int(counts[2]))
    is_two_kinds = height != width or bool(options.bipartite)
    if is_skew or (is_half and (options.directed or is_two_kinds)):
        mirrored = np.flatnonzero(rows != columns)
        rows, columns = np.append(rows, columns[mirrored]), np.append(columns, rows[mirrored])
        values = None if values is None else np.append(values, values[mirrored] * (-1 if is_skew else 1))
    edges = {} if values is None else {"value": pl.Series(values)}
    if is_two_kinds:
        graph = declared.two_kinds(
            source.name, declared.number_nodes(height), declared.number_nodes(width), rows, columns, edges
        )
        direction = Direction(recorded=False)
    else:
        graph = Graph.single(declared.written_names(head[1], height), rows, columns, None, False, edge_data=edges)
        marked = marked_direction(head[1][:200].decode(errors="replace").split("\n"))
        direction = Direction(marked, banner=is_skew or "general" in banner)
    graph = replace(graph, notes=("Matrix Market", *["rows and columns are two kinds of node"] * is_two_kinds))
    return declared.finish_graph(graph, source, direction, other_weights=["value"])


def _read_entries(
    source: Source, body: bytes, line: int, banner: list[str], shape: tuple[int, int], announced: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """The entries as they are listed. Some collections call a matrix a pattern although it has values."""
    body = _check_numbers(source, body, line)
    has_values = "real" in banner or "integer" in banner or len(body[:200].strip().partition(b"\n")[0].split()) > 2
    text = np.frombuffer(b" " + body, np.uint8)
    words, wanted = np.count_nonzero((text[1:] > 32) & (text[:-1] <= 32)), 2 + has_values
    if words != announced * wanted:
        rows = [(number, len(row.split())) for number, row in enumerate(body.split(b"\n"), line + 1) if row.strip()]
        for number, found in (row for row in rows if row[1] != wanted):
            raise source.error(f"this entry has {found} numbers, but each entry of this matrix needs {wanted}", number)
        raise source.error(f"{announced:,} entries are announced and {len(rows):,} follow; is it cut short?", line)
    kind = f"coordinate {'real' if has_values else 'pattern'}"
    matrix = _parse(source, f"{kind} general\n{shape[0]} {shape[1]} {announced}", body, line)
    return matrix.row.astype(np.int32), matrix.col.astype(np.int32), matrix.data if has_values else None


def _read_array(
    source: Source, body: bytes, line: int, shape: tuple[int, int], below: int | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A dense matrix is listed by columns. Of half a matrix, they start `below` the diagonal."""
    words = _check_numbers(source, body, line).split()
    wanted = shape[0] * shape[1] if below is None else (shape[0] - below) * (shape[0] - below + 1) // 2
    if len(words) != wanted or not wanted:
        raise source.error(f"{wanted:,} values are announced and {len(words):,} follow; is it cut short?", line)
    symmetry = {None: "general", 0: "symmetric", 1: "skew-symmetric"}[below]
    matrix = _parse(source, f"array real {symmetry}\n{shape[0]} {shape[1]}", b"\n".join(words) + b"\n", line)
    matrix = matrix if below is None else sparse.tril(matrix)
    return matrix.row.astype(np.int32), matrix.col.astype(np.int32), matrix.data


def _check_numbers(source: Source, body: bytes, line: int) -> bytes:
    """Returns the body without comments, and refuses what is no plain number: SciPy would read `1,5` as 1."""
    body = re.sub(rb"(?m)^[ \t]*%.*", b"", body) if b"%" in body else body
    if odd := body.translate(None, NUMBERS)[:1]:
        raise source.error(
            "this entry is not made of plain, finite numbers", line + 1 + body.count(b"\n", 0, body.index(odd))
        )
    return body


def _parse(source: Source, head: str, body: bytes, line: int) -> sparse.coo_array:
    from scipy.io import mmread

    try:
        return sparse.coo_array(mmread(io.BytesIO(f"%%MatrixMarket matrix {head}\n".encode() + body), spmatrix=False))
    except (ValueError, OverflowError) as error:
        found = re.match(r"Line (\d+): (.*)", str(error))
        cause = (found[2] if found else str(error)).rstrip(".").lower()
        raise source.error(f"{cause}; rows and columns count from 1", found and int(found[1]) + line - 2) from None


def write(graph: Graph, file: IO[bytes]) -> None:
    directed, count = bool(graph.directed[0]), graph.node_count
    kind = f"{'pattern' if graph.weight is None else 'real'} {'general' if directed else 'symmetric'}"
    file.write(f"%%MatrixMarket matrix coordinate {kind}\n% {direction_mark(graph)}\n".encode())
    declared.write_names(graph, file)
    file.write(f"{count} {count} {graph.edge_count}\n".encode())
    ends = [graph.source, graph.target]
    ends = ends if directed else [np.maximum(*ends), np.minimum(*ends)]
    weight = [] if graph.weight is None else [pl.Series(graph.weight)]
    write_rows(file, [*(pl.Series(end + 1) for end in ends), *weight], " ")
