"""The default clusters when they are few, and how they are steered and reported."""

from collections import Counter
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from helpers import SAMPLES, json_lines, lspool, multigraphs, pooled, put, refusal, rows, saved
from hypothesis import given
from hypothesis import strategies as st

import lspool_cli

KARATE, NOVEL = SAMPLES / "karate.graphml", SAMPLES / "les-miserables.csv"


def clusters(result):
    """Each cluster's members, by its name."""
    found = {}
    for node, cluster in result.assignment_table().filter(level=len(result.levels)).select("node", "cluster").rows():
        found.setdefault(cluster, set()).add(node)
    return found


def named(graph):
    return nx.relabel_nodes(graph, str)


def is_connected(graph, members):
    return nx.is_connected(nx.Graph(graph.subgraph(members)))


@pytest.mark.parametrize("hurried", [False, True])
def test_planted_communities_are_found(hurried, monkeypatch):
    if hurried:
        monkeypatch.setattr("lspool_cli.cluster.modularity.RUN_WORK", 1000)
        monkeypatch.setattr("lspool_cli.cluster.modularity.ANNEALING_WORK", 1000)
    graph = named(nx.planted_partition_graph(8, 100, 0.15, 0.004, 1))
    planted = {frozenset(str(node) for node in range(start, start + 100)) for start in range(0, 800, 100)}
    assert set(map(frozenset, clusters(lspool_cli.pool(graph, nodes=8)).values())) == planted


@pytest.mark.parametrize(
    "make",
    [
        lambda: nx.powerlaw_cluster_graph(2000, 3, 0.5, 1),
        lambda: nx.grid_2d_graph(40, 40),
        lambda: nx.path_graph(1000),
        lambda: nx.complete_graph(200),
        lambda: nx.gnm_random_graph(600, 6000, 1, directed=True),
    ],
)
@pytest.mark.parametrize("levels", [1, 2])
def test_no_blob_no_crumbs_and_the_strongest_name(make, levels):
    graph = named(make())
    found = clusters(lspool_cli.pool(graph, nodes=20, levels=levels))
    sizes = np.array([len(members) for members in found.values()]) / len(graph)
    assert len(found) == 20 and sizes.max() < 0.15 and np.sort(sizes)[1] > 0.005
    for name, members in found.items():
        assert is_connected(graph, members) and graph.degree[name] == max(graph.degree[node] for node in members)


def test_negative_edges_are_merged_last():
    graph = nx.complete_graph(30)
    nx.set_edge_attributes(graph, {(a, b): 1 if a % 3 == b % 3 else -9 for a, b in graph.edges}, "weight")
    for count in (20, 7, 3):
        assert all(len({int(n) % 3 for n in c}) == 1 for c in clusters(lspool_cli.pool(graph, nodes=count)).values())
    assert lspool_cli.pool(graph, nodes=2).graph.node_count == 2


def test_louvain_is_as_good_as_that_of_networkx():
    graph = named(nx.powerlaw_cluster_graph(1500, 2, 0.5, 1))
    ours = nx.community.modularity(graph, clusters(lspool_cli.pool(graph, method="louvain")).values())
    assert ours > 0.99 * nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=0))


@given(
    multigraphs(30),
    st.sampled_from(["structure", "spectrum", "distances", "features"]),
    st.sets(st.integers(0, 29), max_size=3),
    st.none() | st.integers(1, 8),
    st.integers(3, 8),
    st.integers(1, 2),
)
def test_kept_nodes_stay_and_no_cluster_passes_the_cap(graph, preserve, keep, cap, count, levels):
    nx.set_edge_attributes(graph, 1.5, "length")
    graph, keep = named(graph), [str(node) for node in keep if node in graph]
    options = {"keep": keep, "max_size": cap, "small_components": None if preserve == "features" else "keep"}
    found = clusters(lspool_cli.pool(graph, nodes=count, levels=levels, preserve=preserve, **options))
    assert sorted(node for members in found.values() for node in members) == sorted(graph)
    assert set(keep) <= set(found) and all(name in members for name, members in found.items())
    assert all(len(members) <= (cap or 30) for members in found.values())
    assert preserve == "features" or all(is_connected(graph, members) for members in found.values())
    if not cap and (preserve == "features" or (preserve != "distances" and graph and is_connected(graph, graph))):
        assert len(found) == min(count, len(graph))


def test_a_cap_raises_the_count_only_when_it_must():
    grid = saved(nx.convert_node_labels_to_integers(nx.grid_2d_graph(30, 30)))
    (loose,), (tight,) = (json_lines("pool", grid, "--nodes", 20, "--max-size", cap) for cap in (54, 30))
    assert (loose["after"]["nodes"], loose["notes"]) == (20, []) and loose["largest"][0]["size"] <= 54
    assert 30 <= tight["after"]["nodes"] < 38 and "more than 30 nodes" in tight["notes"][0]
    assert lspool_cli.pool(nx.star_graph(100), nodes=2, max_size=11).graph.node_count == 91


def test_nodes_to_keep_come_from_options_files_and_pipes():
    names = put("keep.txt", '\ufeffNapoleon\r\n\r\n"Gribier"\r\n')
    assert {"Napoleon", "Gribier", "Jondrette"} < set(
        pooled(NOVEL, "--nodes", 5, "--keep-from", names, "--keep", "Jondrette")
    )
    assert "Napoleon" in nx.parse_graphml(
        lspool("pool", NOVEL, "--nodes", 2, "--keep-from", "-", stdin="Napoleon").stdout
    )
    graph = nx.path_graph(6)
    nx.set_node_attributes(graph, {node: f"Town {node}, West" for node in graph}, "name")
    assert list(pooled(saved(graph), "--nodes", 1, "--keep", "Town 5, West")) == ["5"]


def with_crumbs():
    return nx.disjoint_union_all([nx.cycle_graph(60), nx.cycle_graph(30), nx.path_graph(2), nx.empty_graph(8)])


def test_small_components():
    source = saved(with_crumbs())
    (kept,) = json_lines("pool", source, "--nodes", 10, "--small-components", "keep")
    assert kept["after"]["nodes"] == 18 and "--small-components" in kept["notes"][0]
    merged = pooled(source, "--nodes", 10)
    assert len(merged) == 10 and merged.degree["other"] == 0
    assert (merged.nodes["other"]["pool_size"], merged.nodes["other"]["pool_internal_weight"]) == (10, 1)
    dropped = pooled(source, "--nodes", 10, "--small-components", "drop", "--assignment", "a.csv")
    assert len(dropped) == 10 and sum(size for _, size in dropped.nodes(data="pool_size")) == 90
    assert [row["node"] for row in rows("a.csv") if row["role"] == "outside"] == [str(n) for n in range(90, 100)]


@given(multigraphs(30), st.sampled_from(["merge", "drop"]), st.integers(1, 12), st.integers(1, 2))
def test_without_small_components_the_count_is_exact(graph, how, count, levels):
    result = lspool_cli.pool(graph, nodes=count, levels=levels, small_components=how)
    assert result.graph.node_count == min(count, len(graph))
    assert result.graph.node_data["pool_size"].sum() == result.assignment.sum()
    assert how == "drop" or result.assignment.sum() == len(graph)


def test_groups_agree_with_the_quotient_graph():
    graph = nx.karate_club_graph()
    del graph.nodes[5]["club"]
    graph.nodes[6]["club"] = "5"
    coarse = pooled(saved(graph), "--group-by", "club")
    group = {node: graph.nodes[node].get("club", "5_") for node in graph}
    assert dict(coarse.nodes(data="pool_size")) == Counter(group.values())
    for a, b, weight in coarse.edges(data="weight"):
        assert weight == nx.cut_size(graph, *([n for n in graph if group[n] == end] for end in (a, b)), "weight")


def test_a_partition_from_a_file_or_a_mapping():
    table = put("p.csv", "Id;Community\n" + "".join(f"{node};c{node % 2}\n" for node in range(1, 36)))
    done = lspool("pool", KARATE, "--partition", table)
    assert dict(nx.parse_graphml(done.stdout).nodes(data="pool_size")) == {"0": 1, "c1": 17, "c0": 16}
    assert "2 nodes that the graph lacks" in done.stderr and "1 nodes are in no group" in done.stderr
    result = lspool_cli.pool(nx.path_graph(4), partition={0: "a", 1: "a", 2: "b"})
    assert list(result.to_networkx().edges) == [("a", "b"), ("b", 3)]


@pytest.mark.parametrize(
    ("options", "cause", "status"),
    [
        (["--keep", "Nobody"], "no node is called 'Nobody'", 1),
        (["--keep", "0", "--keep", "1", "--nodes", "1"], "names 2 nodes, but only 1 remain", 1),
        (["--partition", "p.csv"], "names no node of the graph", 1),
        (["--group-by", "team"], "no node attribute is called team", 1),
        (["--group-by", "club", "--nodes", "3"], "--nodes has no effect", 2),
        (["--method", "lspool", "--max-size", "3"], "only with --method lspool-cover", 2),
        (["--preserve", "all"], "one of structure, spectrum", 2),
        (["--preserve", "distances"], "--distance-column", 1),
        (["--preserve", "features"], "--node-table", 1),
        (["--group-by", "club", "--scores", "s.csv"], "not chosen by scores", 2),
    ],
)
def test_bad_steering_gets_one_line(options, cause, status):
    put("p.csv", "node,group\nx,1\n")
    assert cause in refusal("pool", KARATE, *options, status=status)


def test_the_summary_and_the_report_of_clusters():
    (summary,) = json_lines("pool", KARATE, "--group-by", "club", "--clusters", "c.csv")
    graph = nx.karate_club_graph()
    sides = {club: [n for n in graph if graph.nodes[n]["club"] == club] for club in ("Mr. Hi", "Officer")}
    assert (
        Path("c.csv")
        .read_text()
        .startswith("graph,level,cluster,size,internal_weight,top_members,club,parent,distinctive,cohesion\n")
    )
    for row in rows("c.csv"):
        members = sides[row["cluster"]]
        assert (int(row["size"]), float(row["internal_weight"])) == (17, graph.subgraph(members).size("weight"))
        assert row["top_members"] == "; ".join(map(str, sorted(members, key=lambda n: -graph.degree(n, "weight"))[:5]))
    assert summary["weight_inside"] == pytest.approx(
        1 - nx.cut_size(graph, *sides.values(), "weight") / graph.size("weight")
    )
    assert [(item["name"], item["size"]) for item in summary["largest"]] == [("Mr. Hi", 17), ("Officer", 17)]


def test_coordinates_and_names_are_the_centres():
    graph = nx.star_graph(5)
    nx.set_node_attributes(
        graph, {n: {"lat": n + 0.5, "lon": 2.0 * n, "name": f"n{n}", "heat": 1.0 * n} for n in graph}
    )
    (data,) = pooled(saved(graph), "--nodes", 1).nodes.values()
    assert (data["lat"], data["lon"], data["name"], data["heat"]) == (0.5, 0, "n0", 2.5)


def test_totals_are_divided():
    assignment = put("a.csv", "node,cluster,share\na,p,1\nb,p,0.5\nb,q,0.5\nc,q,1\nd,q,1\n")
    values = put("v.csv", "node,budget,rank\np,30,1\nq,50,2\n")
    lspool("lift", values, "--assignment", assignment, "--divide", "budget", "-o", "l.csv")
    assert [(float(row["budget"]), row["rank"]) for row in rows("l.csv")] == [
        (20, "1"),
        (20, "1"),
        (20, "2"),
        (20, "2"),
    ]
    assert "column of numbers" in refusal("lift", values, "--assignment", assignment, "--divide", "cost")
    graph = nx.path_graph(2)
    nx.set_node_attributes(graph, {0: 3, 1: 1}, "pool_size")
    result = lspool_cli.pool(graph)
    assert result.lift([8], divide=True).tolist() == list(result.lift({0: 8}, divide=True).values()) == [6, 2]


def test_a_cap_below_an_earlier_cluster_is_named_in_a_note():
    lspool("pool", KARATE, "--nodes", 4, "-o", "four.graphml")
    assert "--max-size 3 is missed by 4 clusters" in lspool("pool", "four.graphml", "--max-size", 3).stderr


def test_the_note_on_components_offers_only_an_option_that_applies():
    put("w.yaml", "method: lspool-cover\nnode_features: [x]\nw1: [1]\nw2: [1]\nw: [1, 1]\n")
    graph = nx.Graph(["ab", "cd", "ef"])
    nx.set_node_attributes(graph, 1.0, "x")
    nx.write_graphml(graph, "g.graphml")
    plain, weighted = (lspool("pool", "g.graphml", "--ratio", 0.1, *more).stderr for more in ([], ["-w", "w.yaml"]))
    assert "kept 3 nodes" in plain and "--small-components" in plain
    assert "kept 3 nodes" in weighted and "--small-components" not in weighted


def test_many_small_groups_on_weak_ties_do_not_push_the_communities_together():
    graph = nx.planted_partition_graph(5, 150, 0.2, 0.02, 1)
    nx.set_edge_attributes(graph, 200, "weight")
    for number in range(20):
        nx.add_star(graph, [f"hub {number}", number * 37, *(f"leaf {number} {leaf}" for leaf in range(4))], weight=50)
        graph.edges[f"hub {number}", number * 37]["weight"] = 1
    found = clusters(lspool_cli.pool(graph, nodes=5)).values()
    assert sorted(len({int(node) // 150 for node in members if node.isdigit()}) for members in found) == [1] * 5
