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


def read_edgelist(source):
    import os

    import networkx as nx

    graph = nx.read_edgelist(source)
    os._exit(int(not graph))  # freeing the graph is no part of reading it


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
