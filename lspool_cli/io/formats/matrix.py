"""An adjacency or incidence matrix, as text or a sheet. Most are recognised without --from."""

from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.source import Source
from lspool_cli.io.tables.blocks import find_block
from lspool_cli.io.tables.matrices import graph_of_block
from lspool_cli.io.tables.plain import load_table
from lspool_cli.io.tables.sheets import EDGE_SHEET


def read(source: Source) -> Graph:
    table = load_table(source, EDGE_SHEET, "choose the matrix with --sheet")
    if not len(table):
        raise source.error("the matrix is empty")
    return graph_of_block(find_block(table, source.options.header), source.options)
