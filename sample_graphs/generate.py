"""Writes the sample graphs again: python sample_graphs/generate.py"""

from pathlib import Path

import networkx as nx
import numpy as np
from scipy.spatial import Delaunay

HERE = Path(__file__).parent


def town(random, count=900):
    """A street network on two banks of a river, with three bridges."""
    side = int(count**0.5) + 2
    points = np.stack(np.meshgrid(np.arange(side * 1.25), np.arange(side * 0.8)), -1).reshape(-1, 2)
    points = (points + random.normal(0, 0.22, points.shape)) * 100
    river = points[:, 1] - 40 * side - 350 * np.sin(points[:, 0] / 550)
    points, river = points[abs(river) > 110], river[abs(river) > 110]
    graph, crossings = nx.Graph(name="A generated town"), []
    for number, (x, y) in enumerate(points.round(1).tolist()):
        graph.add_node(f"j{number}", x=x, y=y, bank="north" if river[number] > 0 else "south")
    for a, b in sorted(
        {
            tuple(sorted(pair))
            for t in Delaunay(points).simplices.tolist()
            for pair in zip(t, t[1:] + t[:1], strict=True)
        }
    ):
        length = round(float(np.hypot(*(points[a] - points[b]))), 1)
        if river[a] * river[b] < 0:
            crossings.append((a, b, length))
        elif length < 135 and random.random() < 0.85:
            graph.add_edge(f"j{a}", f"j{b}", length=length)
    for x in (500, 1900, 3300):
        a, b, length = min(crossings, key=lambda edge: abs(points[edge[0], 0] - x) + edge[2])
        graph.add_edge(f"j{a}", f"j{b}", length=length)
    graph.remove_nodes_from(set(graph) - max(nx.connected_components(graph), key=len))
    return graph


def motif_graphs(random, count, sizes=(20, 40)):
    """Random trees, each with a planted five-node motif that is its class: a house (0) or a wheel (1).

    Yields each graph, with the motif's nodes marked, and its class. Node numbers are shuffled.
    """
    for number in range(count):
        size, label = int(random.integers(*sizes)), number % 2
        graph = nx.disjoint_union([nx.house_graph(), nx.wheel_graph(5)][label], nx.empty_graph(size - 5))
        graph.add_edges_from((node, int(random.integers(5, node))) for node in range(6, size))
        graph.add_edge(int(random.integers(5)), int(random.integers(5, size)))
        nx.set_node_attributes(graph, {node: node < 5 for node in graph}, "motif")
        yield nx.relabel_nodes(graph, dict(enumerate(random.permutation(size).tolist()))), label


def write_tu(graphs, folder):
    files, start = {"A": [], "graph_indicator": [], "graph_labels": []}, 1
    for number, (graph, label) in enumerate(graphs, 1):
        files["A"] += [f"{a + start}, {b + start}" for a, b in sorted(graph.to_directed().edges)]
        files["graph_indicator"] += [number] * len(graph)
        files["graph_labels"].append(label)
        start += len(graph)
    folder.mkdir(parents=True, exist_ok=True)
    for part, rows in files.items():
        (folder / f"{folder.name}_{part}.txt").write_text("".join(f"{row}\n" for row in rows))


def main():
    random = np.random.default_rng(7)
    nx.write_graphml(town(random), HERE / "town.graphml")
    write_tu(motif_graphs(random, 200), HERE / "MOTIFS")

    karate = nx.karate_club_graph()
    nx.write_graphml(karate, HERE / "karate.graphml")
    nx.write_edgelist(karate, HERE / "karate.edges", data=["weight"])
    clubs = "".join(f"{node},{club}\n" for node, club in karate.nodes(data="club"))
    (HERE / "karate-nodes.csv").write_text("id,club\n" + clubs)
    rows = "".join(f"{a},{b},{weight}\n" for a, b, weight in nx.les_miserables_graph().edges(data="weight"))
    (HERE / "les-miserables.csv").write_text("source,target,weight\n" + rows)


if __name__ == "__main__":
    main()
