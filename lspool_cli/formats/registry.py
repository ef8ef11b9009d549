"""The table of graph formats, and what each can hold."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from lspool_cli.core.columns import listing
from lspool_cli.core.errors import UsageError
from lspool_cli.core.graph import Graph
from lspool_cli.files.source import Source, suffix_of
from lspool_cli.formats import (
    dot,
    edgelist,
    gexf,
    gml,
    graphml,
    matrixmarket,
    nodelink,
    npz,
    parquet,
    pyg,
    tu,
    tu_files,
)


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...]
    read: Callable[[Source], Graph] | None
    write: Callable[[Graph, IO[bytes]], None]
    holds: str  # of node, edge and graph attributes, and of datasets

    def losses(self, graph: Graph) -> list[str]:
        """What writing `graph` leaves out."""
        places = {"node": graph.node_data, "edge": graph.edge_data, "graph": graph.graph_data}
        lost = [
            f"{place} attributes ({listing(data, 4)})"
            for place, data in places.items()
            if data and place not in self.holds
        ]
        notes = [f"{self.name} cannot hold {' or '.join(lost)}"] if lost else []
        if graph.graph_count > 1 and "dataset" not in self.holds:
            notes.append(f"{self.name} holds one graph, so the dataset is joined, with nodes named graph/node")
        last = slice(graph.edge_offsets[-2], None)
        if self.name == "tu" and np.array_equal(graph.source[last], graph.target[last]):
            notes.append("the last graph has no edges, and PyG's TUDataset skips such a graph")
        return notes


def _read_tu(source: Source) -> Graph:
    return tu.read(tu_files.from_zip(source))


ALL = "node edge graph dataset"
FORMATS = {
    format.name: format
    for format in [
        Format("graphml", (".graphml", ".xml"), graphml.read, graphml.write, ALL),
        Format("edgelist", (".edges", ".edgelist", ".txt", ".el"), edgelist.read, edgelist.write_spaced, ""),
        Format("csv", (".csv",), edgelist.read, partial(edgelist.write_table, separator=","), "edge dataset"),
        Format("tsv", (".tsv", ".tab"), edgelist.read, partial(edgelist.write_table, separator="\t"), "edge dataset"),
        Format("parquet", (".parquet",), parquet.read, parquet.write, "edge dataset"),
        Format("mtx", (".mtx",), matrixmarket.read, matrixmarket.write, ""),
        Format("tu", (".zip",), _read_tu, tu.write_zip, ALL),
        Format("gexf", (".gexf",), None, gexf.write, "node edge"),
        Format("gml", (".gml",), None, gml.write, "node edge graph"),
        Format("dot", (".dot", ".gv"), None, dot.write, "node edge graph"),
        Format("json", (".json",), None, nodelink.write, "node edge graph"),
        Format("npz", (".npz",), None, npz.write, ALL),
        Format("pt", (".pt",), None, pyg.write, ALL),
    ]
}
ALIASES = {"pyg": "pt", "matrix-market": "mtx", "matrixmarket": "mtx", "node-link": "json"}


def by_suffix(path: str | Path) -> Format | None:
    return next((format for format in FORMATS.values() if suffix_of(path) in format.suffixes), None)


def by_name(name: str, option: str) -> Format:
    found = FORMATS.get(ALIASES.get(name.lower(), name.lower())) or by_suffix(f"x.{name}")
    usable = [format.name for format in FORMATS.values() if format.read or option == "--to"]
    if found is None or found.name not in usable:
        raise UsageError(f"{option} {name} is not one of {', '.join(usable)}")
    return found
