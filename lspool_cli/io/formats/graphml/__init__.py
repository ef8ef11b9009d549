"""GraphML, the format that loses nothing. Several top-level graphs are a dataset; nested graphs are flattened."""

from lspool_cli.io.formats.graphml.reading import read
from lspool_cli.io.formats.graphml.writing import write

__all__ = ["read", "write"]
