"""--min-size and --max-size, regions that are alike, and the rules median and list."""

import json
from collections import Counter
from itertools import product
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest
from helpers import SAMPLES, json_lines, lspool, refusal, rows, saved
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import AgglomerativeClustering

import lspool_cli
from lspool_cli.coarsen.summary import summarise

TOWN = lspool_cli.read(SAMPLES / "town.graphml")


def grid(side):
    return nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side))


def members_of(graph, column="cluster_1"):
    found = {}
    for row in rows("m.csv"):
        found.setdefault(row[column], []).append(int(row["node"]))
    assert all(nx.is_connected(graph.subgraph(nodes)) for nodes in found.values())
    return list(found.values())


def test_a_mesh_is_cut_into_equal_parts_nearly_as_well_as_by_straight_lines():
    graph = grid(36)
    lspool("pool", saved(graph), "--nodes", 9, "--max-size", 146, "--members", "m.csv")
    parts = members_of(graph)
    assert len(parts) == 9 and max(map(len, parts)) <= 146
    assert sum(nx.cut_size(graph, part) for part in parts) / 2 <= 1.15 * 4 * 36


@pytest.mark.parametrize("preserve", ["structure", "spectrum", "distances", "roles", "features", "attributes"])
def test_bounds_that_are_met_change_nothing(preserve):
    free = lspool_cli.pool(TOWN, nodes=12, preserve=preserve, features=None if preserve == "distances" else "x,y")
    sizes, options = free.graph.node_data["pool_size"], free.settings.options.given()
    bounded = lspool_cli.pool(TOWN, **options, min_size=sizes.min(), max_size=sizes.max())
    assert bounded.members_table().equals(free.members_table())


@pytest.mark.parametrize("preserve", ["structure", "spectrum", "distances", "roles", "features", "attributes"])
def test_every_purpose_makes_equal_parts(preserve):
    features = None if preserve == "distances" else "x,y"
    result = lspool_cli.pool(TOWN, nodes=8, preserve=preserve, features=features, min_size=114, max_size=122)
    sizes = result.graph.node_data["pool_size"]
    assert len(sizes) == 8 and sizes.min() >= 114 and sizes.max() <= 122


def test_districts_hold_their_populations_and_so_do_later_ones():
    graph, people = grid(10), np.random.default_rng(0).lognormal(9, 0.8, 100).astype(int)
    nx.set_node_attributes(graph, dict(enumerate(people.tolist())), "people")
    least, most = (int(share * people.sum() / 6) for share in (0.97, 1.03))
    lspool("pool", saved(graph), "--nodes", 6, "--members", "old.csv")
    for start in ["--nodes", 6], ["--start-from", "old.csv"]:
        bounds = ["--node-weight", "people", "--min-size", least, "--max-size", most]
        (line,) = json_lines("pool", "in.graphml", *start, *bounds, "--members", "m.csv")
        totals = [people[nodes].sum() for nodes in members_of(graph)]
        assert len(totals) == 6 and least <= min(totals) <= max(totals) <= most and not line["notes"]
    assert {row["cluster_1"] for row in rows("m.csv")} == {row["cluster_1"] for row in rows("old.csv")}


def test_each_level_has_its_own_bounds():
    graph = grid(30)
    (line,) = json_lines("pool", saved(graph), "--nodes", "170,40,12", "--max-size", 10, "--members", "m.csv")
    assert [level["nodes"] for level in line["levels"]] == [170, 40, 12] and max(map(len, members_of(graph))) <= 10
    lspool(
        "pool", "in.graphml", "--nodes", "auto", "--max-size", "10,50,200", "--min-size", "3,20", "--members", "m.csv"
    )
    for level, (least, most) in enumerate([(3, 10), (20, 50), (20, 200)], 1):
        assert all(least <= len(nodes) <= most for nodes in members_of(graph, f"cluster_{level}"))
    assert "as many levels" in refusal("pool", "in.graphml", "--nodes", 9, "--max-size", "10,50", status=2)
    for typed in "1,000", "770,500":
        assert "without commas" in refusal("pool", "in.graphml", "--max-size", typed, status=2)


def test_nested_parts_are_all_of_nearly_equal_size():
    result = lspool_cli.pool(grid(40), nodes=[32, 8], max_size=[52, 204])
    fine, coarse = (level.node_data["pool_size"] for level in result.graphs)
    assert (len(fine), len(coarse)) == (32, 8) and fine.max() <= 52 and coarse.max() <= 204


def test_bounds_that_conflict_give_the_nearest_result_and_its_cause():
    (line,) = json_lines("pool", saved(grid(20)), "--nodes", 3, "--min-size", 125, "--max-size", 131)
    assert line["after"]["nodes"] == 3 and "adds up to the total of 400" in line["notes"][0]
    star = lspool_cli.pool(nx.star_graph(40), nodes="auto", min_size=5, max_size=10)
    assert star.graph.node_data["pool_size"].max() == 10  # a cap may be a hard limit, so it wins


def test_a_node_that_is_heavier_than_the_cap_stands_alone_and_is_named():
    graph = nx.path_graph(9)
    nx.set_node_attributes(graph, {node: 50 if node == 4 else 5 for node in graph}, "people")
    (line,) = json_lines("pool", saved(graph), "--nodes", 3, "--node-weight", "people", "--max-size", 20)
    assert sorted(cluster["size"] for cluster in line["largest"]) == [20, 20, 50]
    assert line["notes"] == [
        "--max-size 20 is missed by 1 cluster; 4 misses it most and holds 50, "
        "because the node 4 alone is heavier, and cannot be split"
    ]


@given(
    edges=st.lists(st.tuples(st.integers(0, 19), st.integers(0, 19)), min_size=1, max_size=40),
    people=st.lists(st.integers(0, 9), min_size=20, max_size=20),
    preserve=st.sampled_from(["structure", "spectrum", "distances", "roles", "features", "attributes"]),
    nodes=st.sampled_from([[2], [5], [8, 3]]),
    least=st.integers(1, 15),
    room=st.integers(0, 25),
)
def test_every_bound_holds_or_is_named_in_a_note(edges, people, preserve, nodes, least, room):
    graph = nx.Graph()
    graph.add_nodes_from((node, {"people": own, "value": node / 7}) for node, own in enumerate(people))
    graph.add_edges_from(edges, length=1.0)
    bounds = {
        "min_size": [least, 2 * least][: len(nodes)],
        "max_size": [least + room, 2 * (least + room)][: len(nodes)],
    }
    result = lspool_cli.pool(graph, nodes=nodes, preserve=preserve, node_weight="people", **bounds)
    notes, table = summarise(result).notes, result.members_table()
    for level, (option, listed) in product(range(len(nodes)), bounds.items()):
        clusters, totals = table[f"cluster_{level + 1}"], Counter()
        for name, own in zip(clusters, people, strict=True):
            totals[name] += own
        holds = min(totals.values()) >= listed[level] if option == "min_size" else max(totals.values()) <= listed[level]
        start = f"level {level + 1}: " * (len(nodes) > 1) + f"--{option.replace('_', '-')} {listed[level]} is missed"
        assert holds != any(note.startswith(start) for note in notes)
        if preserve not in ("roles", "features"):
            assert all(nx.is_connected(graph.subgraph((clusters == name).arg_true().to_list())) for name in totals)


def test_regions_are_connected_and_more_alike_than_wards():
    graph, random = grid(14), np.random.default_rng(0)
    place = np.array(list(product(range(14), repeat=2)))
    x = np.sin(place / 3) + random.normal(0, 0.4, place.shape)
    for node, values in graph.nodes.items():
        values.update(income=1000 * x[node, 0], age=x[node, 1])
    lspool("pool", saved(graph), "--preserve", "attributes", "--nodes", 8, "--members", "m.csv")
    x, ward = (x - x.mean(0)) / x.std(0), AgglomerativeClustering(8, connectivity=nx.to_scipy_sparse_array(graph))
    theirs = [np.flatnonzero(labels == n) for labels in [ward.fit_predict(x)] for n in range(8)]
    own, peer = (sum(len(part) * x[part].var(0).sum() for part in parts) for parts in (members_of(graph), theirs))
    assert len(members_of(graph)) == 8 and own < peer
    assert "needs node attributes" in refusal("pool", saved(grid(3)), "--preserve", "attributes")


def test_medians_and_lists_are_those_of_the_original_members_at_every_level():
    graph, values = grid(8), np.random.default_rng(0).exponential(size=64).round(3)
    for node, own in graph.nodes.items():
        own.update(rent=values[node], **({"note": f'"n", {node % 5}'} if node % 7 else {}))
    nx.set_edge_attributes(graph, {(a, b): (a + b) % 3 for a, b in graph.edges}, "line")
    options = ["--nodes", "20,4", "--aggregate", "rent=median,note=list,line=list", "--members", "m.csv"]
    lspool(
        "pool", saved(graph), *options, "--clusters", "c.parquet", "-o", "o.json", "-o", "o.parquet", "-o", "o.graphml"
    )
    members = pl.read_csv("m.csv")
    for row in pl.read_parquet("c.parquet").iter_rows(named=True):
        own = members.filter(members[f"cluster_{row['level']}"] == int(row["cluster"]))
        assert row["rent"] == pytest.approx(np.median(own["rent"]))
        assert sorted(row["note"]) == sorted(set(own["note"].drop_nulls()))
    as_text = {name: json.loads(own["note"]) for name, own in nx.read_graphml("o.graphml").nodes.items()}
    assert {node["id"]: node["note"] for node in json.loads(Path("o.json").read_text())["nodes"]} == as_text
    assert pl.read_parquet("o.parquet")["line"].dtype == pl.List(pl.Int64)
    lspool("pool", "o.json", "--nodes", 1, "--clusters", "c.csv")
    assert len(json.loads(rows("c.csv")[0]["note"])) == 5
    assert "single level" in refusal("pool", "in.graphml", "--nodes", "9,3", "--aggregate", "line=median", status=2)
