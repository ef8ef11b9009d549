"""GML, as NetworkX, igraph and Cytoscape have it. Labels are the names if each node has its own."""

from lspool_cli.io.formats.gml.reading import read
from lspool_cli.io.formats.gml.writing import write

__all__ = ["read", "write"]
