"""GEXF, Gephi's format. Nested nodes are flattened, and weights that change over time are summed."""

from lspool_cli.io.formats.gexf.reading import read
from lspool_cli.io.formats.gexf.writing import write

__all__ = ["read", "write"]
