"""Times every command, purpose, option and API call as a whole process. readers.py times the formats.

    python benchmarks/wide.py [WORD...] [--nodes 20000 200000] [--prepare]

With WORDs, only the cases whose line has one of them run. Each time is also given as a multiple of a plain
`lspool pool INPUT -o out.graphml`: of the case's own input, and of a mesh with as many nodes.
"""

import argparse
import re
import shlex
import sys
from functools import cache

from harness import lspool, made, once

INPUT = re.compile(r"@([a-z-]+)(\.\w+)?")  # stands for a generated file, such as mesh-20000.edges
SIZES = {  # what the generator counts, where that is not the nodes
    "dense": lambda nodes: int((30 * nodes) ** 0.5),
    "pieces": lambda nodes: nodes // 6,
    "dataset": lambda nodes: nodes // 30,
    "files": lambda nodes: max(nodes // 165, 2),
    "ratings": lambda nodes: max(3 * nodes, 10_000),
    "streets": lambda nodes: 2 * nodes,
}
OUT, MESH, SOCIAL = "-o out.graphml", "@mesh.edges", "@communities.edges"
PEOPLE, CLUSTERED = f"{SOCIAL} --node-table @people.csv", f"{SOCIAL} --assignment @assignment.csv"
SHAPES = [
    f"@{kind}.edges" for kind in ("mesh", "scalefree", "communities", "strings", "star", "path", "dense", "pieces")
]
PLAIN = {"@ratings.csv": "@ratings.csv --bipartite", "@files": MESH, "@values.csv": SOCIAL}  # what a plain run reads
TRAINED = ("lspool-cover", "lspool", "diffpool", "mincut")

COMMANDS = {
    "shapes": [f"pool {source} {size}{OUT}" for source in [*SHAPES, "@dataset"] for size in ("", "--nodes 50 ")],
    "sizes": [
        f"pool {SOCIAL} --nodes auto {OUT}",
        f"pool {SOCIAL} --nodes 1000,100,10 --members m.csv {OUT}",
        f"pool {MESH} --levels 3 --seed 1 {OUT}",
    ],
    "purposes": [
        f"pool {SOCIAL} --preserve spectrum --ratio 0.1 {OUT}",
        f"pool @roads.csv --directed --preserve distances --ratio 0.1 --members m.csv {OUT}",
        f"pool @roads.csv --directed --preserve distances --nodes auto {OUT}",
        "pool @streets.geojson --preserve distances --ratio 0.1 -o out.geojson",
        f"pool {PEOPLE} --preserve features --target kind --ratio 0.1 {OUT}",
        f"pool {SOCIAL} --directed --preserve roles --nodes 50 {OUT}",
        f"pool @ratings.csv --bipartite --nodes 50 {OUT}",
        f"pool {MESH} --node-table @people.csv --preserve attributes --features f0,f1 --nodes 50 {OUT}",
        f"pool @scalefree.edges --directed --preserve dependencies --nodes 15 {OUT}",
        f"pool {MESH} --method lspool {OUT}",
        f"pool @dataset --method diffpool {OUT}",
    ],
    "options": [
        f"pool {SOCIAL} --start-from @assignment.csv {OUT}",
        f"pool {SOCIAL} --partition @assignment.csv --self-loops -o out.csv",
        f"pool {SOCIAL} --keep-from @keep.txt --nodes 500 {OUT}",
        f"pool {SOCIAL} --min-size 5 --max-size 20 --ratio 0.1 {OUT}",
        f"pool @pieces.edges --small-components merge --nodes 50 {OUT}",
        f"pool {PEOPLE} --group-by kind {OUT}",
        f"pool {PEOPLE} --features f0,f1 --separate-by kind {OUT}",
        f"pool {PEOPLE} --nodes 50 --aggregate f0=median --aggregate kind=list {OUT}",
        f"pool {MESH} --nodes auto --max-size 10,50,200 {OUT}",
        f"pool {PEOPLE} --node-weight population --aggregate kind=histogram {OUT}",
        f"pool @relations.csv --node-table @people.csv --node-type kind --edge-type verb {OUT}",
        f"pool @relations.csv --columns 1,2 --weight-column none --encoding latin-1 {OUT}",
        f"pool @roads.csv --directed --distance-column length --ratio 0.1 {OUT}",
        f"pool {MESH} --node-table @table.csv -o out.npz",
        f"pool {SOCIAL} --assignment a.csv --scores s.csv --clusters c.csv --members m.csv --json {OUT}",
        "pool @files --out-dir out-@files",
        "pool @files --out-dir out-@files --skip-existing",
    ],
    "pictures": [
        f"pool {SOCIAL} --nodes 50 -o out.png",
        f"pool {SOCIAL} --nodes 50 -o out.html",
        f"pool {MESH} --nodes 50 -o out.png",
        f"pool {MESH} --nodes 1000,100,10 -o out.html",
        f"pool {PEOPLE} --nodes 50 --color-by kind -o out.svg",
        "pool @scalefree.edges --directed --preserve dependencies --nodes 15 -o out.svg -o out.html",
        f"export {CLUSTERED} -o out.png",
        f"export {CLUSTERED} --view matrix -o out.png",
    ],
    "compare": [f"compare {MESH}", f"compare {SOCIAL} --ratio 0.1 --report report.html", "compare @dataset"],
    "export": [
        f"export {CLUSTERED} {OUT}",
        "export @attributed.graphml -o out.gexf",
        "lift @values.csv --assignment @assignment.csv --divide value -o lifted.csv",
    ],
    "models": [
        *(f"pool {MESH} -w @model-{method}.safetensors {OUT}" for method in TRAINED),
        f"pool @dataset -w @model-lspool-cover.safetensors --preserve structure {OUT}",
        "predict @dataset -w @model-lspool-cover.safetensors -o predictions.csv",
    ],
    "training": [
        *(f"train @dataset --method {method} --epochs 2 -o out.safetensors" for method in TRAINED),
        f"train {PEOPLE} --target kind --epochs 2 -o out.safetensors",
        "compare @dataset --folds 3 --method lspool-cover --epochs 1",
    ],
}

PYG = f"from lspool_cli.transforms import *; data = l.pool(l.read('{MESH}'), ratio=1).to_pyg()"
HETERO = "l.pool(l.read('@relations.csv', node_table='@people.csv'), ratio=1, node_type='kind', edge_type='verb')"
CALLS = {  # each follows `import lspool_cli as l`, with the count of nodes in `n`
    "NetworkX": "import networkx as nx; l.pool(nx.grid_2d_graph(100, n // 100)).to_networkx()",
    "SciPy": "import scipy.sparse as s; l.pool(s.random_array((n, n), density=5 / n, rng=0)).to_scipy()",
    "tables, lift and write": f"r = l.pool(l.read('{MESH}')); r.members_table(); r.clusters_table(); r.scores_table(); "
    "r.lift(list(range(r.graph.node_count))); l.write(r, 'out.graphml')",
    "trip_costs": "g = l.read('@roads.csv', directed=True); ends = g.names[:500].to_list(); "
    "l.pool(g, ratio=0.01, preserve='distances').trip_costs(ends, ends)",
    "PyG dataset": "l.pool(l.pool(l.read('@dataset'), ratio=1).to_pyg()).to_pyg()",
    "HeteroData": f"l.pool({HETERO}.to_pyg()).to_pyg()",
    "Coarsen": f"{PYG}; Coarsen()(data)",
    "AddLevels": f"{PYG}; AddLevels(ratio=0.25, levels=3)(data)",
}


def make_inputs(text, nodes):
    """The text with each input's name in place of its mark."""

    def make(mark):
        kind, suffix = mark[1], mark[2] or ""
        size = "" if kind.startswith("model") else f"-{SIZES.get(kind, int)(nodes)}"
        return made(f"{kind}{size}{suffix}").name

    return INPUT.sub(make, text)


def list_cases():
    """Each case's line, and its arguments or code."""
    cases = {f"{group}: {text}".removesuffix(f" {OUT}"): text for group, texts in COMMANDS.items() for text in texts}
    return cases | {f"API: {name}": code for name, code in CALLS.items()}


@cache
def time_command(text, nodes):
    return once(lspool(*shlex.split(make_inputs(text, nodes))))


def time_code(code, nodes):
    return once([sys.executable, "-c", f"import lspool_cli as l; n = {nodes}; {make_inputs(code, nodes)}"])


def time_plain_pool(source, nodes):
    return time_command(f"pool {PLAIN.get(source, source)} {OUT}", nodes).seconds


def describe_cost(line, text, nodes):
    try:
        cost = (time_code if line.startswith("API") else time_command)(text, nodes)
    except RuntimeError as error:  # the other cases are still worth timing
        return f"FAILED: {error}"
    source = mark[0] if (mark := INPUT.search(text)) else MESH
    own, mesh = (cost.seconds / time_plain_pool(each, nodes) for each in (source, MESH))
    return f"{cost.seconds:6.2f} s {cost.megabytes:6,.0f} MB {own:5.1f}x {mesh:5.1f}x |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*", metavar="WORD", help=f"such as {', '.join(COMMANDS)} or API")
    parser.add_argument("--nodes", type=int, nargs="+", default=[20_000, 200_000])
    parser.add_argument("--prepare", action="store_true", help="only generate the inputs")
    given = parser.parse_args()
    cases = {line: text for line, text in list_cases().items() if any(word in line for word in given.words or [""])}
    for nodes in given.nodes:
        make_inputs(" ".join(cases.values()), nodes)
    if not given.prepare:
        print(*(f"{f'{nodes:,} nodes':18} {'input':>6} {'mesh':>6} |" for nodes in given.nodes))
        for line, text in cases.items():
            print(*(describe_cost(line, text, nodes) for nodes in given.nodes), line.replace("@", ""), flush=True)


if __name__ == "__main__":
    main()
