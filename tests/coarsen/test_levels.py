"""Nested levels, the natural size, least sizes, node weights and --start-from."""

from collections import Counter
from itertools import pairwise
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from helpers import SAMPLES, json_lines, lspool, multigraphs, pooled, put, refusal, rows, saved
from hypothesis import assume, given
from hypothesis import strategies as st

import lspool_cli

KARATE, NOVEL = SAMPLES / "karate.graphml", SAMPLES / "les-miserables.csv"
COUNTS = st.sets(st.integers(1, 20), min_size=2, max_size=3).map(lambda counts: sorted(counts, reverse=True))


def groups(table, column="cluster_1"):
    found = {}
    for row in table.rows(named=True) if hasattr(table, "rows") else table:
        found.setdefault(row[column], set()).add(row["node"])
    return found


def planted(sizes, seed=0):
    """Communities that are much denser inside, with nodes named after them."""
    graph = nx.random_partition_graph(sizes, 0.6, 0.02, seed)
    blocks = graph.graph.pop("partition")
    return nx.relabel_nodes(graph, {node: f"{'abcdefgh'[b]}{node}" for b, nodes in enumerate(blocks) for node in nodes})


def are_planted(found):
    return all(len({node[0] for node in members}) == 1 for members in found.values())


@pytest.mark.parametrize("is_large", [False, True])
def test_levels_find_groups_within_groups(is_large, monkeypatch):
    if is_large:
        monkeypatch.setattr("lspool_cli.coarsen.planning.NESTED_ARCS", 10_000)
    chance = [[0.8 if a == b else 0.12 if a // 3 == b // 3 else 0.004 for b in range(12)] for a in range(12)]
    graph = nx.stochastic_block_model([25] * 12, chance, seed=1)
    members = lspool_cli.pool(nx.Graph(graph.edges), nodes=[12, 4]).members_table()
    for column, size in ("cluster_1", 25), ("cluster_2", 75):
        expected = {frozenset(map(str, range(start, start + size))) for start in range(0, 300, size)}
        assert set(map(frozenset, groups(members, column).values())) == expected


@given(multigraphs(30), COUNTS, st.sampled_from(["merge", "drop", "keep"]), st.sets(st.integers(0, 29), max_size=1))
def test_levels_are_nested_connected_and_of_the_sizes_asked_for(graph, counts, how, keep):
    keep = [str(node) for node in keep if node in graph]
    assume(not keep or counts[-1] > 1)
    result = lspool_cli.pool(graph, nodes=counts, small_components=how, keep=keep)
    members, plain = result.members_table(), nx.relabel_nodes(nx.Graph(graph), str)
    levels = [groups(members, f"cluster_{number + 1}") for number in range(len(counts))]
    for finer, coarser in pairwise(levels):
        assert all(any(nodes <= above for above in coarser.values()) for nodes in finer.values())
    for found, coarse, count in zip(levels, result.graphs, counts, strict=True):
        named = {name: nodes for name, nodes in found.items() if name not in (None, "other")}
        assert all(name in nodes and nx.is_connected(plain.subgraph(nodes)) for name, nodes in named.items())
        assert set(keep) <= named.keys()
        assert dict(zip(coarse.names, coarse.node_data["pool_size"], strict=True)) == {
            name: len(nodes) for name, nodes in found.items() if name is not None
        }
        assert how == "keep" or keep or coarse.node_count == min(count, len(graph))


@pytest.mark.parametrize("options", [{"preserve": "spectrum"}, {"method": "heavy-edge"}, {"method": "lspool"}])
def test_any_method_takes_a_list_of_counts(options):
    result = lspool_cli.pool(nx.karate_club_graph(), nodes=[20, 9, 2], **options)
    assert [graph.node_count for graph in result.graphs] == [20, 9, 2]


def test_the_members_table_through_the_command():
    lspool("pool", KARATE, "--nodes", "6,2", "--members", "m.csv", "--assignment", "a.csv", "-o", "o.graphml")
    assert Path("m.csv").read_text().startswith("graph,node,club,cluster_1,cluster_2\n")
    members = {row["node"]: row for row in rows("m.csv")}
    assert all(members[row["node"]][f"cluster_{row['level']}"] == row["cluster"] for row in rows("a.csv"))
    assert set(pooled(KARATE, "--partition", "m.csv")) == {"0", "33"}


def test_the_natural_size_has_the_highest_modularity():
    assert are_planted(found := groups(lspool_cli.pool(planted([40, 25, 20, 12, 12]), nodes="auto").members_table()))
    assert len(found) == 5
    club = nx.Graph(nx.relabel_nodes(nx.karate_club_graph(), str).edges)
    found = groups(lspool_cli.pool(club, nodes="auto").members_table())
    assert nx.community.modularity(club, found.values()) == pytest.approx(0.4198, abs=1e-4)  # proved to be the best
    assert {"0", "1", "33"} <= set(groups(lspool_cli.pool(club, nodes="auto", keep=["0", "1", "33"]).members_table()))


@given(
    multigraphs(30),
    st.integers(2, 6),
    st.sampled_from([{"nodes": 8}, {"nodes": "auto"}, {"ratio": 0.9}, {"nodes": 8, "preserve": "spectrum"}]),
)
def test_no_cluster_is_under_the_least_size_where_its_component_allows(graph, least, options):
    found = groups(lspool_cli.pool(graph, min_size=least, small_components="keep", **options).members_table())
    whole = [set(map(str, component)) for component in nx.connected_components(nx.Graph(graph))]
    assert all(len(members) >= least or members in whole for members in found.values())


def test_a_least_size_keeps_the_count_if_it_can_and_says_if_not():
    (fits,), (short,) = (json_lines("pool", NOVEL, "--nodes", 8, "--min-size", least) for least in (5, 20))
    assert fits["after"]["nodes"] == 8 and not fits["notes"]
    assert short["after"]["nodes"] <= 3 and "under 20" in short["notes"][0]


def towns(people):
    graph = nx.path_graph(len(people))
    nx.set_node_attributes(graph, {node: {"People": count, "age": 10.0 * node} for node, count in enumerate(people)})
    return saved(graph)


def test_a_node_weight_counts_in_sizes_bounds_and_means():
    source = towns([90, 10, 0, 30, 60])
    coarse = pooled(source, "--nodes", 2, "--node-weight", "people", "--max-size", 100, "--keep", 1, "--keep", 2)
    found = [(data["pool_size"], data["People"], data["age"]) for data in coarse.nodes.values()]
    assert found == [(100, 100, pytest.approx(1)), (90, 90, pytest.approx((30 * 30 + 60 * 40) / 90))]
    empty = pooled(towns([0, 0, 0, 5]), "--nodes", 2, "--node-weight", "People", "--max-size", 5, "-o", "-")
    assert sum(size for _, size in empty.nodes(data="pool_size")) == 5
    assert all(np.isfinite(age) for _, age in empty.nodes(data="age"))


def test_clusters_keep_their_names_and_newcomers_join_them():
    graph = planted([30, 30, 30])
    lspool("pool", saved(graph), "--nodes", 3, "--members", "before.csv", "-o", "o.graphml")
    before = groups(rows("before.csv"))
    name = {cluster[0]: cluster for cluster in before}
    mover = next(node for node in sorted(before[name["a"]]) if node != name["a"])
    graph.remove_edges_from(list(graph.edges(mover)))
    graph.remove_node(name["c"])  # its cluster keeps the name all the same
    graph.add_edges_from((node, f"b{other}") for node in (mover, "new") for other in range(30, 36))

    (summary,) = json_lines("pool", saved(graph), "--start-from", "before.csv", "--members", "after.csv")
    assert summary["changes"] == {"new": 1, "gone": 1, "moved": 1}
    assert groups(rows("after.csv")) == {
        name["a"]: before[name["a"]] - {mover},
        name["b"]: before[name["b"]] | {mover, "new"},
        name["c"]: before[name["c"]] - {name["c"]},
    }
    previous = {row["node"]: row["previous"] for row in rows("after.csv")}
    assert (previous[mover], previous["new"]) == (name["a"], "")


@pytest.mark.parametrize("nodes", ["8", "20,6,3", "auto"])
def test_an_unchanged_graph_keeps_every_level(nodes):
    lspool("pool", NOVEL, "--nodes", nodes, "--assignment", "before.csv", "-o", "o.graphml")
    done = lspool("pool", NOVEL, "--start-from", "before.csv", "--assignment", "after.csv", "-o", "o.graphml")
    assert rows("after.csv") == rows("before.csv") and "0 nodes are new, 0 are gone, and 0 have moved" in done.stderr


@pytest.mark.parametrize("count", [2, 6])
def test_another_count_merges_or_splits_the_earlier_clusters(count):
    graph = planted([30, 30, 30, 30])
    lspool_cli.pool(graph, nodes=4).assignment_table().write_csv("a.csv")
    members = lspool_cli.pool(graph, nodes=count, start_from="a.csv").members_table()
    now, before = groups(members), groups(members, "previous")
    assert len(now) == count and len(now.keys() & before.keys()) == min(count, 4)
    assert len(set(members.select("cluster_1", "previous").rows())) == max(count, 4)


@given(
    multigraphs(25),
    st.lists(st.sampled_from(["p", "q", "r", "other", None]), min_size=25, max_size=25),
    st.sampled_from([{}, {"nodes": 2}, {"nodes": [7, 3]}, {"max_size": 4}, {"separate_by": "kind"}, {"keep": ["0"]}]),
)
def test_any_earlier_clusters_give_connected_ones_within_the_limits(graph, labels, options):
    assume(graph)
    put("a.csv", "node,cluster\n" + "".join(f"{node},{label or ''}\n" for node, label in enumerate(labels)))
    result = lspool_cli.pool(graph, start_from="a.csv", **options)
    found = {name: set(map(int, nodes)) for name, nodes in groups(result.members_table()).items()}
    assert Counter(
        dict(zip(result.graphs[0].names, result.graphs[0].node_data["pool_size"], strict=True))
    ).total() == len(graph)
    assert len(found) == result.graphs[0].node_count
    for name, nodes in found.items():
        assert name == "other" or nx.is_connected(nx.Graph(graph).subgraph(nodes))
        assert len(nodes) <= options.get("max_size", 25)
        assert "separate_by" not in options or len({graph.nodes[node]["kind"] for node in nodes}) == 1
    if "nodes" in options:
        assert result.graph.node_count == min(np.min(options["nodes"]), len(graph))


def test_each_snapshot_of_a_batch_starts_from_the_one_before():
    graph = planted([20, 20, 20])
    for week in 1, 2, 10:
        graph.add_edges_from((f"new{week}", f"a{other}") for other in range(5))
        saved(graph, f"weeks/week{week}.graphml")
    options = "pool", "weeks", "--nodes", "auto", "--start-from", "previous", "--out-dir", "o", "--members", ".m.csv"
    unchanged = {"new": 1, "gone": 0, "moved": 0}
    assert [line["changes"] for line in json_lines(*options)] == [None, unchanged, unchanged]
    assert groups(rows("o/week10.m.csv")).keys() == groups(rows("o/week1.m.csv")).keys()

    graph.remove_node("new10")
    saved(nx.relabel_nodes(graph, {"new2": "renamed"}), "weeks/week2.graphml")
    assert [line["status"] for line in json_lines(*options, "--skip-existing")] == ["skipped", "ok", "ok"]
    from_first = json_lines("pool", "weeks", "--start-from", "o/week1.m.csv", "--out-dir", "p")
    assert [line["changes"]["new"] for line in from_first] == [0, 1, 2]


@pytest.mark.parametrize(
    ("options", "cause", "status"),
    [
        (["--nodes", "2,4"], "must shrink", 2),
        (["--nodes", "4,4"], "must shrink", 2),
        (["--nodes", "1,000"], "without commas", 2),
        (["--nodes", "4,2", "--levels", "2"], "list their counts", 2),
        (["--nodes", "auto", "--preserve", "spectrum"], "auto works only with", 2),
        (["--min-size", "5", "--max-size", "4"], "is above --max-size", 2),
        (["--node-weight", "People"], "the People of '1' is -3", 1),
        (["--node-weight", "cats"], "not a node attribute", 1),
        (["--start-from", "a.csv"], "names no node of the graph", 1),
        (["--start-from", "a.csv", "--preserve", "spectrum"], "--start-from works only with", 2),
        (["--start-from", "previous"], "needs --out-dir", 2),
    ],
)
def test_bad_input_gets_one_line_and_touches_no_output(options, cause, status):
    put("a.csv", "node,cluster\nx,1\n")
    assert cause in refusal("pool", towns([5, -3, 2, 1, 1]), *options, "-o", put("o.graphml", "mine"), status=status)
    assert Path("o.graphml").read_text() == "mine"


@given(
    multigraphs(20),
    st.sampled_from(["structure", "roles"]),
    st.sampled_from([{}, {"nodes": [9, 4]}, {"node_type": "kind"}, {"nodes": [9, 4], "edge_type": "weight class"}]),
)
def test_types_and_purposes_go_with_an_earlier_run(graph, preserve, options):
    assume(graph.edges)
    for *_, data in graph.edges(data=True):
        data["weight class"] = "heavy" if data["weight"] > 1 else "light"
    lspool_cli.pool(graph, nodes=[6, 3]).members_table().write_csv("m.csv")
    result = lspool_cli.pool(graph, preserve=preserve, start_from="m.csv", **options)
    members, clusters = result.members_table(), result.clusters_table()
    assert clusters.group_by("level").agg("size")["size"].list.sum().to_list() == [len(graph)] * 2
    assert clusters.columns[-3:] == ["parent", "distinctive", "cohesion"]
    assert "node_type" not in options or members.select("cluster_2", "kind").n_unique() == result.graph.node_count
