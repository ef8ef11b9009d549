"""An adjacency or incidence matrix, as text or a sheet. Most are recognised without --from."""

from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.source import Source
from lspool_cli.io.tables.parts import Rows
from lspool_cli.io.tables.plain import load_table
from lspool_cli.io.tables.reading import read_rows
from lspool_cli.io.tables.sheets import EDGE_SHEET


def read(source: Source) -> Graph:
    return read_rows(Rows.of([[load_table(source, EDGE_SHEET, "choose the matrix with --sheet")]]), source.options)
