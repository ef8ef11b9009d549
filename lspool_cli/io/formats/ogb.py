"""The raw files of an Open Graph Benchmark dataset (Hu et al., 2020), with its splits as masks.

Graphs and nodes are named by their numbers from 0. The files do not say whether the edges are directed.
"""

import io
import re

import numpy as np
import polars as pl

from lspool_cli.core import limits
from lspool_cli.core.arrays import Index, offsets_of, owners_of
from lspool_cli.graph.columns import Columns, as_numbers
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import Part
from lspool_cli.io.files.archives import Place
from lspool_cli.io.files.source import Source
from lspool_cli.io.files.walking import entries
from lspool_cli.io.tables import declared
from lspool_cli.io.tables.edgerows import Direction
from lspool_cli.io.tables.naming import node_numbers

NODE_COUNTS, EDGE_COUNTS, EDGES = "num-node-list", "num-edge-list", "edge"
SPLIT_FILES = {"train": Part.TRAIN, "valid": Part.VAL, "test": Part.TEST}
MATRICES = {"node-feat": "x", "edge-feat": "edge_attr"}


def members(main: Place) -> dict[str, Place]:
    """The tables by their names without suffixes. Those of the first split are `train`, `valid` and `test`."""
    splits = entries(main.parent.parent / "split")
    files = [*entries(main.parent), *(entries(splits[0]) if splits else ())]
    found = {name[1]: file for file in files if (name := re.fullmatch(r"(.+)\.csv(?:\.gz)?", file.name))}
    return found if EDGES in found else {}


def read(main: Source) -> Graph:
    places = members(main.place) if main.place else {}
    if EDGE_COUNTS not in places:
        raise main.error(f"the dataset's {EDGE_COUNTS}.csv is missing")
    files = {name: Source.load(place) for name, place in places.items()}
    node_offsets, edge_offsets = (offsets_of(_numbers(files[name], 2**31)[0]) for name in (NODE_COUNTS, EDGE_COUNTS))
    limits.check_declared(int(node_offsets[-1]), "nodes", main.name)
    counts = {"node": int(node_offsets[-1]), "edge": int(edge_offsets[-1]), "graph": len(node_offsets) - 1}
    ends = _numbers(files[EDGES], counts["node"], width=2)
    if len(ends[0]) != counts["edge"] or len(edge_offsets) != len(node_offsets) or not counts["graph"]:
        raise files[EDGE_COUNTS].error(
            f"these counts do not fit the {len(ends[0]):,} edges and {counts['graph']:,} graphs"
        )
    owner = owners_of(edge_offsets)
    for row in np.flatnonzero(np.maximum(*ends) >= np.diff(node_offsets)[owner])[:1]:
        raise files[EDGES].error("this edge names a node that its graph does not have", row + 1)

    data: dict[str, Columns] = {place: {} for place in counts}
    for name, file in files.items():
        if match := re.fullmatch(r"(node|edge|graph)[-_](.+)", name):
            data[match[1]] |= _columns(file, MATRICES.get(name, match[2]), name in MATRICES, counts[match[1]])
    unit = "graph" if counts["graph"] > 1 else "node"
    for name, part in SPLIT_FILES.items():
        if name in files:
            data[unit][part.mask] = pl.Series(
                np.bincount(_numbers(files[name], counts[unit])[0], minlength=counts[unit]) > 0
            )
    source, target = ((end + node_offsets[owner]).astype(np.int32) for end in ends)
    graph = Graph(
        names=pl.Series(np.arange(counts["node"]) - node_offsets[owners_of(node_offsets)]).cast(pl.String),
        source=source,
        target=target,
        weight=None,
        directed=np.zeros(counts["graph"], bool),
        graph_names=declared.number_nodes(counts["graph"], 0),
        node_offsets=node_offsets,
        edge_offsets=edge_offsets,
        node_data=data["node"],
        edge_data=data["edge"],
        graph_data=data["graph"],
        notes=("OGB dataset", *([f"split {places['train'].parent.name}"] if "train" in places else [])),
    )
    return declared.finish_graph(graph, main.name, main.options, Direction())


def _frame(file: Source) -> pl.DataFrame:
    """An empty line is a row of missing labels, so this is not the reader of hand-made tables."""
    if not file.data:
        return pl.DataFrame()
    width = file.data[: file.data.find(b"\n") + 1 or None].count(b",") + 1
    header = ",".join(map(str, range(width))).encode() + b"\n"
    try:
        return pl.read_csv(io.BytesIO(header + file.data), infer_schema=False, quote_char=None)
    except pl.exceptions.PolarsError:
        raise file.error("expected rows of equal width, separated by commas") from None


def _numbers(file: Source, count: int, width: int = 1) -> list[Index]:
    frame = _frame(file)
    if frame.height and frame.width != width:
        raise file.error(f"expected {width} numbers in a row, and found {frame.width}", 1)
    columns = frame.get_columns() or [pl.Series([], dtype=pl.String)] * width
    return [
        node_numbers(column, count, lambda cause, row: file.error(cause, row + 1), "these", 0) for column in columns
    ]


def _columns(file: Source, name: str, is_matrix: bool, count: int) -> Columns:
    frame = _frame(file)
    if frame.height != count:
        raise file.error(f"{frame.height:,} rows, where the dataset needs {count:,}")
    columns = {f"{name}_{n}" if is_matrix or frame.width > 1 else name: cells for n, cells in enumerate(frame)}
    return {key: cells if (numbers := as_numbers(cells)) is None else numbers for key, cells in columns.items()}
