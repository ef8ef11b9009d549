"""An Excel workbook. A sheet is read like any other table, and one called Nodes describes those of the edges."""

from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.source import Source
from lspool_cli.io.tables import nodetable
from lspool_cli.io.tables.parts import Rows
from lspool_cli.io.tables.reading import read_rows
from lspool_cli.io.tables.sheets import EDGE_SHEET, NODE_SHEET, choose_sheet, read_sheets


def read(source: Source) -> Graph:
    sheets = read_sheets(source)
    edges = choose_sheet(sheets, source, EDGE_SHEET, "choose the sheet of edges with --sheet")
    graph = read_rows(Rows.of([[sheets[edges].table()]]), source.options)
    nodes = [name for name in sheets if name != edges and NODE_SHEET.fullmatch(name)]
    is_whole_book = len(nodes) == 1 and source.options.sheet is None and source.options.node_table is None
    return nodetable.attach(graph, sheets[nodes[0]].table(), source.options) if is_whole_book else graph
