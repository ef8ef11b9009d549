"""Times every reader and writer on one mesh: python benchmarks/readers.py [FORMAT...] [--nodes 20000 200000]

The figures are CPU seconds of `read` or `write` alone. Each is also given as a multiple of a plain pool in the same
process, which reads the mesh's edge list, halves it and writes GraphML.
"""

import argparse
import time
from dataclasses import replace

import numpy as np
import polars as pl
from harness import WORK, made

import lspool_cli
from lspool_cli.options.formats import FORMATS

SHEET_ROWS = 2**20 - 1  # a workbook holds no more
MOLECULES = ("sdf", "smi")  # which cannot hold a mesh
WARM_UP_NODES = 300  # a first run on so few loads each format's libraries


def save_rows(path, head, *columns, separator=" "):
    with open(path, "wb") as file:
        file.write(head.encode())
        frame = pl.DataFrame({str(number): column for number, column in enumerate(columns)})
        frame.write_csv(file, separator=separator, include_header=False, quote_style="never")


def save_foreign(name, graph, path):
    """Saves the mesh in a format that lspool only reads, as the format's own tools do."""
    source, target = graph.source + 1, graph.target + 1
    if name == "dimacs":
        save_rows(path, f"p edge {graph.node_count} {graph.edge_count}\n", ["e"] * len(source), source, target)
    elif name == "pajek":
        save_rows(path, f"*Vertices {graph.node_count}\n*Edges\n", source, target)
    elif name == "sif":
        save_rows(path, "", source, ["pp"] * len(source), target)
    elif name == "adjlist":
        rows = pl.DataFrame({"a": source, "b": target}).cast(pl.String).group_by("a", maintain_order=True)
        save_rows(path, "", *rows.agg(pl.col("b").str.join(" ")))
    elif name == "matrix":
        side = round((2 * graph.edge_count) ** 0.5)  # a complete graph with as many edges
        np.savetxt(path, 1 - np.eye(side), "%d", ",")
    elif name == "xlsx":
        pl.DataFrame({"source": source, "target": target}).head(SHEET_ROWS).write_excel(path)
    elif name == "ogb":
        (path / "raw").mkdir(parents=True, exist_ok=True)
        save_rows(path / "raw/edge.csv", "", graph.source, graph.target, separator=",")
        save_rows(path / "raw/num-node-list.csv", "", [graph.node_count])
        save_rows(path / "raw/num-edge-list.csv", "", [graph.edge_count])


def cpu_seconds(work, *arguments, **options):
    started = time.process_time()
    work(*arguments, **options)
    return time.process_time() - started


def with_places(graph):
    """GeoJSON needs coordinates."""
    x, y = np.random.default_rng(0).random((2, graph.node_count))
    return replace(graph, node_data={"x": pl.Series("x", x), "y": pl.Series("y", y)})


def time_format(name, mesh, folder):
    """The seconds to read and to write it, or None for what lspool cannot do."""
    format, writing = FORMATS[name], None
    path = folder / f"{name}{format.suffixes[0] if format.suffixes else ''}"
    if format.holds is not None:
        writing = cpu_seconds(lspool_cli.write, with_places(mesh) if name == "geojson" else mesh, path, format=name)
    elif not path.exists():
        save_foreign(name, mesh, path)
    return None if format.reads is None else cpu_seconds(lspool_cli.read, path, format=name), writing


def list_rows(names, nodes):
    source, folder = made(f"mesh-{nodes}.edges"), WORK / f"readers-{nodes}"
    folder.mkdir(exist_ok=True)
    mesh = lspool_cli.read(source)
    plain = cpu_seconds(lambda: lspool_cli.write(lspool_cli.pool(lspool_cli.read(source)), folder / "pooled.graphml"))
    yield f"\n{nodes:,} nodes, {mesh.edge_count:,} edges; a plain pool takes {plain:.2f} s\n| Format | Read | Write |"
    for name in names:
        cells = (
            "" if taken is None else f"{taken:.2f} s, {taken / plain:.1f}x" for taken in time_format(name, mesh, folder)
        )
        yield f"| {name} | {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "formats", nargs="*", metavar="FORMAT", default=[name for name in FORMATS if name not in MOLECULES]
    )
    parser.add_argument("--nodes", type=int, nargs="+", default=[20_000, 200_000])
    given = parser.parse_args()
    list(list_rows(given.formats, WARM_UP_NODES))
    for nodes in given.nodes:
        for row in list_rows(given.formats, nodes):
            print(row, flush=True)


if __name__ == "__main__":
    main()
