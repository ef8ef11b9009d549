"""Every command, purpose, steering option, writer and API call, at two sizes: python benchmarks/wide.py [GROUP...]"""

import sys

from harness import WORK, lspool, made, once

SIZES = (20_000, 200_000)
WRITTEN = ("graphml", "edges", "csv", "parquet", "mtx", "graph", "zip", "gexf", "gml", "dot", "json", "npz", "pt")
API = {
    "NetworkX": "import networkx as nx; l.pool(nx.grid_2d_graph(100, n // 100)).to_networkx()",
    "SciPy": "import scipy.sparse as s; r = l.pool(s.random_array((n, n), density=5 / n, rng=0)); r.to_scipy()",
    "PyG dataset": "l.pool(l.pool(l.read(f'dataset-{n // 30}'), ratio=1).to_pyg()).to_pyg()",
}


def pool(*arguments):
    return lspool("pool", *arguments, "-o", "out.graphml")


def shapes(n):
    inputs = {
        kind: made(f"{kind}-{n}.edges") for kind in ("mesh", "scalefree", "communities", "strings", "star", "path")
    }
    inputs |= {"dense": made(f"dense-{int((30 * n) ** 0.5)}.edges"), "pieces": made(f"pieces-{n // 6}.edges")}
    for kind, source in inputs.items():
        yield f"pool, {kind}", pool(source)
        yield f"pool --nodes 50, {kind}", pool(source, "--nodes", 50)
    yield (
        "pool, 1,000 attributes, n/10",
        pool(made(f"mesh-{n // 10}.edges"), "--node-table", made(f"table-{n // 10}.csv")),
    )
    yield "pool, dataset", pool(made(f"dataset-{n // 30}"))
    yield "pool --nodes 3, dataset", pool(made(f"dataset-{n // 30}"), "--nodes", 3)


def options(n):
    social, roads, graphml = made(f"communities-{n}.edges"), made(f"roads-{n}.csv"), made(f"attributed-{n}.graphml")
    (WORK / "keep.txt").write_text("".join(f"{node}\n" for node in range(0, n, 1000)))
    yield "pool, three reports", pool(social, "--assignment", "a.csv", "--scores", "s.csv", "--clusters", "c.csv")
    yield "pool --preserve spectrum", pool(social, "--preserve", "spectrum", "--ratio", 0.1)
    yield "pool --preserve structure, roads", pool(roads, "--directed", "--ratio", 0.1)
    yield "pool --preserve distances", pool(roads, "--directed", "--preserve", "distances", "--ratio", 0.1)
    yield "pool --preserve features", pool(graphml, "--preserve", "features", "--ratio", 0.1)
    yield "pool --keep-from", pool(social, "--keep-from", "keep.txt", "--nodes", 500)
    yield "pool --max-size", pool(social, "--max-size", n // 40, "--nodes", 50)
    yield "pool --small-components", pool(made(f"pieces-{n // 6}.edges"), "--small-components", "merge", "--nodes", 50)
    yield "pool --partition", pool(social, "--partition", "a.csv")
    yield "pool --group-by", pool(graphml, "--group-by", "kind")
    yield "pool --features --separate-by", pool(graphml, "--features", "x,y", "--separate-by", "kind")
    yield "pool --method lspool", pool(made(f"mesh-{n}.edges"), "--method", "lspool")
    (WORK / "values.csv").write_text("node,value\n")
    yield "lift", lspool("lift", "values.csv", "--assignment", "a.csv", "-o", "lifted.csv")
    yield "compare, mesh", lspool("compare", made(f"mesh-{n}.edges"))
    yield "compare, communities", lspool("compare", social, "--ratio", 0.1)
    yield "compare, dataset", lspool("compare", made(f"dataset-{n // 30}"))
    for suffix in ("png", "html"):
        yield f"pool --nodes 50 to {suffix}", lspool("pool", social, "--nodes", 50, "-o", f"out.{suffix}")
    for suffix in WRITTEN:
        yield f"export, GraphML to {suffix}", lspool("export", graphml, "-o", f"converted.{suffix}")


def models(n):
    mesh, dataset = made(f"mesh-{n}.edges"), made(f"dataset-{n // 30}")
    for method in ("lspool-cover", "lspool", "diffpool", "mincut"):
        yield f"train {method}, 2 epochs", lspool("train", dataset, "--method", method, "--epochs", 2, "-o", method)
        yield f"pool -w {method}, mesh", pool(mesh, "-w", method)
        yield f"predict {method}, dataset", lspool("predict", dataset, "-w", method, "-o", "predictions.csv")
    yield "pool -w --preserve, dataset", pool(dataset, "-w", "lspool-cover", "--preserve", "structure")
    for name, code in API.items():
        yield f"API, {name} in and out", [sys.executable, "-c", f"import lspool_cli as l; n = {n}; {code}"]


if __name__ == "__main__":
    for group in sys.argv[1:] or ["shapes", "options", "models"]:
        small, large = ({name: once(command) for name, command in globals()[group](n)} for n in SIZES)
        for name, cost in small.items():
            print(f"{name:36} {cost!s:18} {large[name]!s:20} {large[name].seconds / cost.seconds:4.1f}x", flush=True)
