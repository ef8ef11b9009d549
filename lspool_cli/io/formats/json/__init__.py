"""Node-link JSON, as NetworkX and D3 have it. Cytoscape's and graphology's forms and bare arrays also read."""

from lspool_cli.io.formats.json.reading import read
from lspool_cli.io.formats.json.writing import write

__all__ = ["read", "write"]
