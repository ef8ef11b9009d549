"""Every command, method, reader and writer on awkward inputs: python benchmarks/wide.py [WORD...]"""

import sys

from harness import SAMPLES, WORK, lspool, made, once

API = "import lspool_cli as l, networkx as nx; l.pool(nx.grid_2d_graph(316, 316)).to_networkx()"


def cases():
    mesh, graphml, dataset = made("mesh-100000.edges"), made("attributed-100000.graphml"), made("dataset-4000")

    def pool(*arguments):
        return lspool("pool", *arguments, "-o", "out.graphml")

    yield "pool, 100,000-node mesh", pool(mesh, "--assignment", "a.csv", "--scores", "s.csv")
    yield "pool, ratio 0.001", pool(mesh, "--ratio", 0.001)
    yield "pool, string ids", pool(made("strings-100000.edges"))
    yield (
        "pool, 1,000 attributes on 10,000 nodes",
        pool(made("mesh-10000.edges"), "--node-table", made("table-10000.csv")),
    )
    yield "pool, star of a million leaves", pool(made("star-1000000.edges"))
    yield "pool, path of a million nodes", pool(made("path-1000000.edges"))
    yield "pool, 100,000 components", pool(made("pieces-100000.edges"))
    yield "pool, 4,000 graphs", pool(dataset)
    yield "pool --features --separate-by", pool(graphml, "--features", "x,y", "--separate-by", "kind")
    yield "pool --method lspool", pool(mesh, "--method", "lspool")
    yield "pool --method diffpool, 944 nodes", pool(SAMPLES / "town.graphml", "--method", "diffpool")
    for method in ("lspool", "lspool-cover", "diffpool"):
        yield (
            f"train {method}, 4,000 graphs, 2 epochs",
            lspool("train", dataset, "--method", method, "--epochs", 2, "-o", method),
        )
        yield f"pool -w {method}, mesh", pool(mesh, "-w", method)
        yield f"pool -w {method}, 4,000 graphs", pool(dataset, "-w", method)
    yield "compare, 5 methods, mesh", lspool("compare", mesh)
    yield "pool, 100,000-node scale-free", pool(made("scalefree-100000.edges"))
    yield "compare, 1 method, scale-free", lspool("compare", made("scalefree-100000.edges"), "--method", "lspool-cover")
    yield "compare, 5 methods, 4,000 graphs", lspool("compare", dataset)
    (WORK / "values.csv").write_text("node,value\n")
    yield "lift, mesh", lspool("lift", "values.csv", "--assignment", "a.csv", "-o", "lifted.csv")
    for suffix in ("png", "html"):
        yield f"export {suffix}, mesh, laid out", lspool("export", mesh, "--assignment", "a.csv", "-o", f"out.{suffix}")
    readable = ("graphml", "edges", "csv", "parquet", "mtx", "zip")
    for suffix in (*readable, "gexf", "gml", "dot", "json", "npz", "pt"):
        yield f"export, 46 MB GraphML to {suffix}", lspool("export", graphml, "-o", f"converted.{suffix}")
    for suffix in readable[1:]:
        yield f"pool from {suffix}", pool(f"converted.{suffix}")
    yield "API, NetworkX grid in and out", [sys.executable, "-c", API]


if __name__ == "__main__":
    for name, command in cases():
        if not sys.argv[1:] or any(word in name for word in sys.argv[1:]):
            print(f"{name:44} {once(command)}", flush=True)
