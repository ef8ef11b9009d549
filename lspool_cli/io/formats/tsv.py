"""An edge list with tabs, which holds edge attributes and a dataset's graphs. It is read like any other."""

from functools import partial

from lspool_cli.io.formats.edgelist import read as read
from lspool_cli.io.formats.edgelist import write_edge_table

write = partial(write_edge_table, separator="\t")
