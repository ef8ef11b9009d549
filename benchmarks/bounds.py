"""Parts of equal size beside METIS's, regions beside Ward's, and the time that bounds add."""

import math

import numpy as np
import pymetis
from harness import lspool, made, side_by_side
from real import data_parser, read_component
from sklearn.cluster import AgglomerativeClustering
from torch import tensor
from torch_geometric.data import Data

import lspool_cli

IN_VIEW = ["meshes/4elt.npz", "meshes/airfoil.npz", "roads/austin.npz", "roads/gold-coast.npz"]
HELD_OUT = ["roads/piedmont.npz", "communities/lastfm.npz", "communities/yeast.npz", "communities/cora.npz"]


def compare_cuts(path):
    links = read_component(path)
    (source, target), figures = links.nonzero(), []
    for count in 8, 32:
        own = lspool_cli.pool(links, nodes=count, max_size=math.ceil(1.03 * links.shape[0] / count))
        graph, settings = pymetis.CSRAdjacency(links.indptr, links.indices), {"ufactor": 30, "contig": 1}
        peers = [
            pymetis.part_graph(count, graph, options=pymetis.Options(seed=n, **settings), recursive=False)[1]
            for n in range(3)
        ]
        cut, *others = (
            (part[source] != part[target]).sum() for part in map(np.array, [own.assignments[-1].cluster, *peers])
        )
        figures.append(f"{own.graph.node_count} parts for {count}, {cut / np.mean(others):.2f} times METIS's cut")
    print(f"{path.stem}: {'; '.join(figures)}", flush=True)


def compare_regions(path):
    arrays, links, ratios = np.load(path), read_component(path), []
    x = (arrays["x"] - arrays["x"].mean(0)) / arrays["x"].std(0)
    for count in 5, 10, 25:
        data = Data(tensor(x), tensor(np.array(links.nonzero())).long())
        own = lspool_cli.pool(data, preserve="attributes", nodes=count).assignments[-1].cluster
        ward = AgglomerativeClustering(count, connectivity=links).fit_predict(x)
        left = [sum((part == n).sum() * x[part == n].var(0).sum() for n in range(count)) for part in (own, ward)]
        ratios.append(left[0] / left[1])
    print(f"{path.stem}: {np.round(ratios, 2)} times the variance that Ward's rule leaves", flush=True)


def compare_times():
    for size, cap in (["--nodes", 32], 10_430), (["--ratio", 0.25], 8), (["--ratio", 0.25], 5):
        plain = lspool("pool", made("mesh-333333.edges"), *size, "-o", "coarse.parquet")
        free, capped = side_by_side(plain, [*plain, "--max-size", cap])
        print(f"{size}, at most {cap}: {capped.seconds / free.seconds:.1f} times {free}", flush=True)


if __name__ == "__main__":
    data = data_parser(__doc__).parse_args().data
    for name in IN_VIEW + HELD_OUT:
        compare_cuts(data / name)
    for path in sorted(data.glob("areas/*.npz")):
        compare_regions(path)
    compare_times()
