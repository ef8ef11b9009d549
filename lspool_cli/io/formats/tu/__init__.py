"""TU datasets (Morris et al., 2020): numbered nodes, with a text file for each kind of label and attribute.

The format has no names, so a written dataset gets a legend, NAME_lspool.json, from which lspool restores them.
"""

from lspool_cli.io.formats.tu.layout import CACHES, cache_path, fetch, members
from lspool_cli.io.formats.tu.reading import read
from lspool_cli.io.formats.tu.writing import losses, write, write_folder

WRITES_LEGEND = True

__all__ = ["CACHES", "WRITES_LEGEND", "cache_path", "fetch", "losses", "members", "read", "write", "write_folder"]
