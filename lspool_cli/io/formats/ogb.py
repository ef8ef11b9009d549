"""The raw files of an Open Graph Benchmark dataset (Hu et al., 2020), with its splits as masks.

Graphs and nodes are named by their numbers from 0. The files do not say whether the edges are directed.
"""

import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from lspool_cli.core import limits
from lspool_cli.core.arrays import Index, offsets_of, owners_of
from lspool_cli.core.text import list_names
from lspool_cli.graph.columns import Columns, as_numbers
from lspool_cli.graph.features import mask_of_numbers, numbered_columns
from lspool_cli.graph.graph import Graph, Legend
from lspool_cli.graph.roles import Role
from lspool_cli.graph.splits import Subset
from lspool_cli.io import declared
from lspool_cli.io.direction import Direction
from lspool_cli.io.files.archives import Place
from lspool_cli.io.files.source import Source
from lspool_cli.io.files.walking import entries, main_files
from lspool_cli.io.numbering import node_numbers

NODE_COUNTS, EDGE_COUNTS, EDGES = "num-node-list", "num-edge-list", "edge"
SPLIT_FILES = {"train": Subset.TRAIN, "valid": Subset.VAL, "test": Subset.TEST}
MATRICES = {"node-feat": "x", "edge-feat": "edge_attr"}


def members(main: Place) -> dict[str, Place]:
    """The tables by their names without suffixes. Those of the first split are `train`, `valid` and `test`."""
    splits = entries(main.parent.parent / "split")
    files = [*entries(main.parent), *(entries(splits[0]) if splits else ())]
    found = {name[1]: file for file in files if (name := re.fullmatch(r"(.+)\.csv(?:\.gz)?", file.name))}
    return found if EDGES in found else {}


def is_typed(folder: Place) -> bool:
    """Whether this is a dataset with several types of node or edge, whose files are laid out in another way."""
    return bool(
        main_files(folder, "triplet-type-list.csv*")
        or main_files(folder, "num-node-dict.csv*")
        or main_files(folder, "edge_index_dict.npz")
    )


def read(main: Source) -> Graph:
    places = members(main.place) if main.place else {}
    if EDGE_COUNTS not in places:
        raise main.error(f"the dataset's {EDGE_COUNTS}.csv is missing")
    files = {name: Source.load(place) for name, place in places.items()}
    sizes, edge_counts = (_numbers(files[name], 2**31)[0] for name in (NODE_COUNTS, EDGE_COUNTS))
    graph = build_dataset(sizes, edge_counts, _numbers(files[EDGES], int(sizes.sum()), width=2), files[EDGES])
    counts = {"node": graph.node_count, "edge": graph.edge_count, "graph": graph.graph_count}
    data: dict[str, Columns] = {place: {} for place in counts}
    unit, unread = "graph" if graph.graph_count > 1 else "node", []
    for name, file in files.items():
        if match := re.fullmatch(r"(node|edge|graph)[-_](.+)", name):
            data[match[1]] |= _columns(file, MATRICES.get(name, match[2]), name in MATRICES, counts[match[1]])
        elif name not in (NODE_COUNTS, EDGE_COUNTS, EDGES, *SPLIT_FILES):
            unread.append(name)
    for name, part in SPLIT_FILES.items():
        if name in files:
            data[unit][part.mask] = pl.Series(
                mask_of_numbers(name, _numbers(files[name], counts[unit])[0], counts[unit])
            )
    graph = add_attributes(graph, data).with_notes("OGB dataset")
    graph = graph.with_notes(f"split {places['train'].parent.name}") if "train" in places else graph
    graph = graph.with_notes(f"files not read: {list_names(unread, 4)}") if unread else graph
    return declared.finish_graph(graph, main, Direction())


def build_dataset(sizes: Index, edge_counts: Index, ends: Sequence[Index], file: Source) -> Graph:
    """Graphs with these numbers of nodes and edges. The `ends` of each graph's edges count its nodes from 0."""
    limits.check_declared(sum(sizes.tolist()), "nodes", file.name)
    is_negative = min(sizes.min(initial=0), edge_counts.min(initial=0)) < 0
    if is_negative or len(ends[0]) != sum(edge_counts.tolist()) or len(edge_counts) != len(sizes) or not len(sizes):
        raise file.error(f"the counts of edges do not fit the {len(ends[0]):,} edges and {len(sizes):,} graphs")
    node_offsets, edge_offsets = offsets_of(sizes), offsets_of(edge_counts)
    owner = owners_of(edge_offsets)
    for row in np.flatnonzero(np.maximum(*ends) >= sizes[owner])[:1]:
        raise file.error(f"edge {row + 1} names a node that its graph does not have")
    source, target = ((end + node_offsets[owner]).astype(np.int32) for end in ends)
    return Graph(
        names=pl.Series(np.arange(node_offsets[-1]) - node_offsets[owners_of(node_offsets)]).cast(pl.String),
        source=source,
        target=target,
        weight=None,
        directed=np.zeros(len(sizes), bool),
        graph_names=declared.number_nodes(len(sizes), 0),
        node_offsets=node_offsets,
        edge_offsets=edge_offsets,
    )


def add_attributes(graph: Graph, data: Mapping[str, Columns]) -> Graph:
    """`data` has the columns of each place. A feature matrix of integers holds categories, as a molecule's do."""

    def roles(matrix: Columns) -> dict[str, str]:
        return dict.fromkeys(matrix, Role.CATEGORY) if all(part.dtype.is_integer() for part in matrix.values()) else {}

    legend = Legend(roles(numbered_columns(data["node"], "x_")), roles(numbered_columns(data["edge"], "edge_attr_")))
    return replace(graph, node_data=data["node"], edge_data=data["edge"], graph_data=data["graph"], legend=legend)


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
        raise file.error(f"there are {frame.height:,} rows here, but the dataset needs {count:,}")
    columns = {f"{name}_{n}" if is_matrix or frame.width > 1 else name: cells for n, cells in enumerate(frame)}
    return {key: cells if (numbers := as_numbers(cells)) is None else numbers for key, cells in columns.items()}
