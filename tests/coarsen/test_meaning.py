"""Results that would look plausible, and be wrong: what the numbers mean, and which nodes deserve clusters."""

from dataclasses import replace

import networkx as nx
import numpy as np
import polars as pl
import pytest
from helpers import SAMPLES, json_lines, lspool, pooled, put, rows, saved

import lspool_cli
from lspool_cli import LspoolError
from lspool_cli.coarsen import carry
from lspool_cli.graph.assignment import Partition


def list_clusters(*arguments):
    lspool("pool", *arguments, "--members", "members.csv", "-o", "out.graphml")
    members = pl.read_csv("members.csv", infer_schema=False).group_by("cluster_1").agg("node")
    return sorted(map(sorted, members["node"].to_list()))


@pytest.mark.parametrize("more", [[], ["--levels", 2]])
@pytest.mark.parametrize("edges", ["a,b,1 a,x,100 b,z,1 z,y,1", "a,b,1 b,z,1 z,y,1 a,x,100"])
def test_a_dropped_node_takes_its_edges_along(edges, more):
    (
        put("g.csv", "\n".join(["source,target,weight", *edges.split()])),
        put("n.csv", "id,kind\na,p\nb,p\nx,q\ny,q\nz,q\n"),
    )
    options = "--node-type", "kind", "--preserve", "structure", "--nodes", 2, "--small-components", "drop"
    assert [
        weight for *_, weight in pooled("g.csv", "--node-table", "n.csv", *options, *more).edges(data="weight")
    ] == [1]


@pytest.mark.parametrize(
    "change",
    [
        {"source": np.array([0, 4], np.int32)},
        {"target": np.array([-1, 3], np.int32)},
        {"target": np.array([2, 3], np.int32)},  # in the other graph
        {"target": np.array([1], np.int32)},
        {"weight": np.ones(1)},
        {"node_offsets": np.array([0, 5, 4])},
        {"edge_data": {"length": pl.Series([1.0])}},
    ],
)
def test_no_graph_holds_a_bad_index(change):
    with pytest.raises(LspoolError):
        replace(lspool_cli.pool([nx.path_graph(2)] * 2).source, **change)


@pytest.mark.parametrize(("cluster", "centres"), [([0, 1], [0]), ([0, -1], [0]), ([0, 0], [2])])
def test_no_partition_holds_a_bad_index(cluster, centres):
    with pytest.raises(LspoolError):
        Partition(np.array(cluster), np.array(centres))


def test_nodes_without_edges_take_no_clusters():
    nodes = put("n.csv", "id,age\nValjean,50\n" + "".join(f"x{number},1\n" for number in range(1000)))
    sizes = dict(pooled(SAMPLES / "les-miserables.csv", "--node-table", nodes, "--nodes", 8).nodes(data="pool_size"))
    assert sizes.pop("other") == 1000 and len(sizes) == 7 and max(sizes.values()) < 30


def test_a_component_of_nearly_a_cluster_keeps_its_own():
    graph = nx.disjoint_union_all([nx.grid_2d_graph(23, 23), nx.path_graph(72), *[nx.path_graph(2)] * 4])
    sizes = dict(pooled(saved(graph), "--nodes", 8).nodes(data="pool_size"))
    assert sizes["other"] == 8 and 72 in sizes.values() and len(sizes) == 8


def test_whole_numbers_are_averaged_unless_they_are_codes():
    graph = nx.path_graph(4)
    nx.set_node_attributes(
        graph, {n: {"people": 1000 * 2**n, "state": 40 + (n > 2), "fips": 13001 + 7 * n} for n in graph}
    )
    done = lspool("pool", saved(graph), "--nodes", 1)
    ((_, region),) = nx.parse_graphml(done.stdout).nodes(data=True)
    assert (region["people"], region["state"], (region["fips"] - 13001) % 7) == (3750, 40, 0)
    assert "for a total, add --aggregate people=sum" in done.stderr


def test_the_nearest_nodes_merge_where_the_weights_are_costs():
    put("g.csv", "source,target,travel_time\nb,c,90\na,b,1\nc,d,1\nd,a,90\n")
    assert list_clusters("g.csv", "--weight-column", "travel_time", "--nodes", 2) == [["a", "b"], ["c", "d"]]
    put("m.csv", ",a,b,c,d\na,0,1,91,90\nb,1,0,90,91\nc,91,90,0,1\nd,90,91,1,0\n")
    assert "if they are distances, add --distance-column weight" in lspool("pool", "m.csv").stderr
    assert list_clusters("m.csv", "--distance-column", "weight", "--nodes", 2) == [["a", "b"], ["c", "d"]]


def test_a_log_of_trips_gets_their_mean_distance():
    put("g.csv", "origin,destination,distance\na,b,4\na,b,0\na,b,5\nb,c,2\nb,c,7\n")
    put("once.graphml", lspool("pool", "g.csv", "--ratio", 1).stdout)
    for path in "g.csv", "once.graphml":
        assert list(pooled(path, "--ratio", 1).edges(data="distance")) == [("a", "b", 3), ("b", "c", 4.5)]
    assert pooled("g.csv", "--ratio", 1, "--distance-column", "distance")["b"]["c"]["distance"] == 2


@pytest.mark.parametrize(
    ("weeks", "distances"), [("1111", [3, 7, 8, 9]), ("1122", [7, 8, 9, 2, 4]), ("1234", [7, 8, 9, 1, 1, 1, 1])]
)
def test_one_busy_pair_makes_a_log_unless_each_of_its_rows_has_its_own_type(weeks, distances):
    busy = "".join(f"a,b,{week},{distance}\n" for week, distance in zip(weeks, (1, 3, 2, 6), strict=True))
    put("g.csv", f"origin,destination,week,distance\n{busy}b,c,1,7\nc,d,1,8\nd,e,1,9\n")
    coarse = lspool_cli.pool(lspool_cli.read("g.csv"), ratio=1, edge_type="week").graph
    assert sorted(coarse.edge_data["distance"]) == sorted(distances)


def test_a_network_with_some_parallel_edges_keeps_its_routes():
    put("g.csv", "source,target,length\na,b,1\na,b,3\nb,c,2\nc,d,4\nc,d,8\nd,e,5\ne,f,6\n")
    assert lspool_cli.pool(lspool_cli.read("g.csv"), ratio=1).graph.edge_data["length"].to_list() == [1, 2, 4, 5, 6]


@pytest.mark.parametrize("word", ["", "unknown"])
def test_routes_avoid_an_edge_without_a_length(word):
    put("g.csv", f"source,target,length\na,b,1\nb,c,2\nc,d,4\nd,a,{word}\n")
    result = lspool_cli.pool(lspool_cli.read("g.csv"), preserve="distances", keep=["a", "d"], nodes=2)
    assert result.trip_costs(["a"], ["d"]).item() == 7 and "routes avoid 1 edge without a length" in result.notes


def test_what_is_asked_for_now_overrules_a_remembered_rule():
    lspool("pool", SAMPLES / "town.graphml", "--aggregate", "length=min", "--ratio", 1, "-o", "again.graphml")
    town, small = nx.read_graphml("again.graphml"), pooled("again.graphml", "--preserve", "distances", "--ratio", 0.1)
    for a, b, length in small.edges(data="length"):
        assert length == pytest.approx(nx.shortest_path_length(town, a, b, "length"))


def test_likes_and_dislikes_count_apart():
    ratings = [f"u{user},i{item},{1 if user % 2 == item % 2 else -1}" for user in range(8) for item in range(6)]
    clusters = list_clusters(put("g.csv", "\n".join(["user,item,weight", *ratings])), "--nodes", 4)
    assert clusters == [["i0", "i2", "i4"], ["i1", "i3", "i5"], ["u0", "u2", "u4", "u6"], ["u1", "u3", "u5", "u7"]]
    assert sorted(weight for *_, weight in pooled("g.csv", "--nodes", 2).edges(data="weight")) == [-24, 24]


@pytest.mark.parametrize("gap", ["", "NA"])
def test_a_node_without_a_group_stays_alone(gap):
    put("g.txt", "a b\nb c\nc d\n"), put("n.csv", f"id,group\na,1\nb,1\nc,{gap}\nd,{gap}\n")
    for options in ("--node-table", "n.csv", "--group-by", "group"), ("--partition", "n.csv"):
        assert (
            list_clusters("g.txt", *options) == [["a", "b"], ["c"], ["d"]]
            and rows("members.csv")[0]["cluster_1"] == "1"
        )


def test_the_summary_says_when_the_graph_has_grown():
    (summary,) = json_lines("pool", saved(nx.barabasi_albert_graph(200, 2, seed=0)), "--method", "lspool")
    assert summary["after"]["edges"] > 396 and any(
        "grew from 396" in note and "lspool-cover" in note for note in summary["notes"]
    )


def test_many_types_of_edge_get_no_more_columns_than_the_edges_warrant(monkeypatch):
    monkeypatch.setattr(carry, "TYPE_CELLS", 0)
    graph = nx.Graph((n, n + 1, {"kind": f"k{n}"}) for n in range(400))
    result = lspool_cli.pool(graph, edge_type="kind")
    assert sum("=" in name for name in result.graph.node_data) == 32
    lspool_cli.write(result, "g.graphml", self_loops=True)
    assert sorted(kind for *_, kind in nx.read_graphml("g.graphml").edges(data="kind")) == sorted(
        f"k{n}" for n in range(400)
    )
