"""Reads the real graphs of a DATA folder, which benchmarks/README.md describes."""

import argparse
import csv
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

import lspool_cli


def data_parser(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=lambda text: Path(text).resolve(), help="the folder of datasets")
    return parser


def read_records(path):
    """The rows of a table of a peer's results, or none if the folder lacks it."""
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t")) if path.exists() else []


def read_arcs(path, column="weight"):
    """The sources, the targets and a value for each arc, which is 1 if the file has no such column."""
    if path.suffix == ".npz":
        arrays = np.load(path)
        return *arrays["edges"].T, arrays.get(column, np.ones(len(arrays["edges"]))).astype(float)
    graph = lspool_cli.read(path, directed=True)
    return graph.source, graph.target, np.array(graph.edge_columns.get(column, graph.weights), float)


def as_matrix(source, target, values):
    """The matrix without loops. Of parallel arcs, the one with the least value counts."""
    count, order = int(max(source.max(), target.max())) + 1, np.argsort(values)
    kept = order[np.unique((source.astype(np.int64) * count + target)[order], return_index=True)[1]]
    kept = kept[source[kept] != target[kept]]
    return sparse.csr_array(
        (values[kept], (source[kept].astype(np.int32), target[kept].astype(np.int32))), (count,) * 2
    )


def read_component(path, weighted=False):
    """The symmetric adjacency matrix of the largest component."""
    source, target, weights = read_arcs(path)
    arcs = as_matrix(source, target, weights if weighted else np.ones(len(source)))
    adjacency = arcs.maximum(arcs.T)
    component = csgraph.connected_components(adjacency)[1]
    kept = np.flatnonzero(component == np.bincount(component).argmax())
    return adjacency[kept][:, kept]
