"""What people run today, each in its own process: python peers.py NAME INPUT [OUTPUT]"""

import sys
from pathlib import Path


def topk(source, output):
    """NetworkX glued to PyG's TopKPooling, on one GraphML file or a folder of them."""
    import networkx as nx
    import torch
    from torch_geometric.nn import TopKPooling
    from torch_geometric.utils import from_networkx

    layer = TopKPooling(1, ratio=0.5)

    def pool(source, output):
        graph = nx.read_graphml(source)
        data = from_networkx(graph)
        degree = torch.bincount(data.edge_index[0], minlength=data.num_nodes).float()[:, None]
        with torch.no_grad():
            kept = layer(degree, data.edge_index)[4]
        names = list(graph)
        nx.write_graphml(graph.subgraph(names[node] for node in kept.tolist()), output)

    if Path(source).is_dir():
        Path(output).mkdir(exist_ok=True)
        for file in Path(source).iterdir():
            pool(file, Path(output, file.name))
    else:
        pool(source, output)


def networkit(source, output):
    import networkit as nk

    graph = nk.graphio.EdgeListReader(" ", 0).read(source)
    matcher = nk.matching.SuitorMatcher(graph, False, False)
    matcher.run()
    coarsening = nk.coarsening.MatchingCoarsening(graph, matcher.getMatching())
    coarsening.run()
    nk.graphio.EdgeListWriter(" ", 0).write(coarsening.getCoarseGraph(), output)


def _igraph(source):
    import igraph

    return igraph.Graph.Read_Edgelist(source, directed=False)


def _write_partition(membership, output):
    Path(output).write_text("node,cluster\n" + "".join(f"{node},{part}\n" for node, part in enumerate(membership)))


def leiden_resolution(source, count, output):
    """The resolution at which Leiden comes nearest to this many communities, in five tries."""
    graph, (low, high), tried = _igraph(source), (0.1, 10.0), {}
    for _ in range(5):
        middle = (low * high) ** 0.5
        tried[middle] = len(graph.community_leiden("modularity", resolution=middle, n_iterations=1))
        low, high = (middle, high) if tried[middle] < int(count) else (low, middle)
    Path(output).write_text(str(min(tried, key=lambda resolution: abs(tried[resolution] - int(count)))))


def leiden(source, resolution, output):
    found = _igraph(source).community_leiden("modularity", resolution=float(Path(resolution).read_text()))
    _write_partition(found.membership, output)


def metis(source, count, output):
    import numpy as np
    import polars as pl
    import pymetis
    from scipy import sparse

    ends = pl.read_csv(source, separator=" ", has_header=False).to_numpy()
    half = sparse.csr_array((np.ones(len(ends), bool), ends.T), shape=(ends.max() + 1,) * 2)
    both = half + half.T
    _write_partition(pymetis.part_graph(int(count), pymetis.CSRAdjacency(both.indptr, both.indices))[1], output)


def kaminpar(source, count, output):
    """It reads its own format, which is METIS'."""
    import os

    import kaminpar

    graph = kaminpar.load_graph(source, kaminpar.GraphFileFormat.METIS)
    partitioner = kaminpar.KaMinPar(len(os.sched_getaffinity(0)), kaminpar.default_context())
    _write_partition(partitioner.compute_partition(graph, int(count)), output)


def to_metis(source, output):
    graph = _igraph(source)
    rows = (" ".join(str(other + 1) for other in row) for row in graph.get_adjlist())
    Path(output).write_text(f"{graph.vcount()} {graph.ecount()}\n" + "\n".join(rows) + "\n")


def judge(source, partition, output):
    import numpy as np
    import polars as pl

    cluster = np.unique(pl.read_csv(partition).sort("node")["cluster"], return_inverse=True)[1]
    modularity, sizes = _igraph(source).modularity(cluster.tolist()), np.bincount(cluster)
    Path(output).write_text(
        f"{len(sizes)} clusters, modularity {modularity:.3f}, largest {sizes.max() / sizes.sum():.1%}"
    )


def read_edgelist(source):
    import os

    import networkx as nx

    graph = nx.read_edgelist(source)
    os._exit(int(not graph))  # freeing the graph is no part of reading it


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
