"""Times every reader on one mesh, against its plain edge list: python readers.py [EDGES] [FORMAT...]

The figures are CPU seconds of `read` alone, the best of three, so that other work on the machine hardly shows.
"""

import sys
import time

import numpy as np
import polars as pl
from harness import WORK, made

import lspool_cli
from lspool_cli.options.formats import FORMATS, READ

MATRIX_SIDE = 1414  # a dense symmetric matrix of this side has a million edges


def save_rows(path, head, *columns, separator=" "):
    with open(path, "wb") as file:
        file.write(head.encode())
        frame = pl.DataFrame({str(number): column for number, column in enumerate(columns)})
        frame.write_csv(file, separator=separator, include_header=False, quote_style="never")


def saved(name, graph, folder):
    """The mesh in this format, as lspool writes it or else as its own tools do."""
    format, (source, target) = FORMATS[name], (graph.source + 1, graph.target + 1)
    path = folder / f"{name}{format.suffixes[0] if format.suffixes else ''}"
    if path.exists():
        return path
    if format.holds is not None:
        lspool_cli.write(graph, path, format=name)
    elif name == "dimacs":
        save_rows(path, f"p edge {graph.node_count} {graph.edge_count}\n", ["e"] * len(source), source, target)
    elif name == "pajek":
        save_rows(path, f"*Vertices {graph.node_count}\n*Edges\n", source, target)
    elif name == "sif":
        save_rows(path, "", source, ["pp"] * len(source), target)
    elif name == "adjlist":
        rows = pl.DataFrame({"a": source, "b": target}).cast(pl.String).group_by("a", maintain_order=True)
        save_rows(path, "", *rows.agg(pl.col("b").str.join(" ")))
    elif name == "matrix":
        side = round(MATRIX_SIDE * (graph.edge_count / 1e6) ** 0.5)
        np.savetxt(path, 1 - np.eye(side), "%d", ",")
    elif name == "xlsx":
        pl.DataFrame({"source": source, "target": target}).write_excel(path)
    elif name == "ogb":
        (path / "raw").mkdir(parents=True)
        save_rows(path / "raw/edge.csv", "", graph.source, graph.target, separator=",")
        save_rows(path / "raw/num-node-list.csv", "", [graph.node_count])
        save_rows(path / "raw/num-edge-list.csv", "", [graph.edge_count])
    return path


def seconds(path, **options):
    def once():
        started = time.process_time()
        graph = lspool_cli.read(path, **options)
        return time.process_time() - started, graph.edge_count

    return min(once() for _ in range(3))


if __name__ == "__main__":
    plain = made(f"mesh-{int(sys.argv[1]) // 3 if sys.argv[1:] else 333_334}.edges")
    mesh, folder = lspool_cli.read(plain), WORK / f"readers-{plain.stem}"
    folder.mkdir(exist_ok=True)
    base, edges = seconds(plain)
    print("| Reader | Edges | CPU seconds | Against the edge list |\n|---|---|---|---|")
    print(f"| plain | {edges:,} | {base:.2f} | 1 |")
    for name in sys.argv[2:] or [format.name for format in READ]:
        taken, edges = seconds(saved(name, mesh, folder), format=name)
        print(f"| {name} | {edges:,} | {taken:.2f} | {taken / base:.1f} |", flush=True)
