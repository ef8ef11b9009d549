"""Legs, trips and the natural size of a road network, checked against NetworkX's shortest paths."""

import math

import networkx as nx
import numpy as np
import polars as pl
import pytest
from helpers import SAMPLES, json_lines, lspool, put, rows
from hypothesis import example, given, settings
from hypothesis import strategies as st
from shapely import LineString, from_wkt

import lspool_cli
from lspool_cli.cluster import routes

LENGTHS = st.sampled_from([0.0, 1.0, 2.5, 7.0, 30.0, math.inf])


@st.composite
def streets(draw):
    """Streets of some bends each, one-way or not, between a few junctions."""
    graph = draw(st.sampled_from([nx.MultiGraph, nx.MultiDiGraph]))()
    ends = st.integers(0, draw(st.integers(1, 12)))
    for number, (a, b) in enumerate(draw(st.lists(st.tuples(ends, ends), min_size=1, max_size=16))):
        nodes = [a, *(f"{number}.{bend}" for bend in range(draw(st.integers(0, 3)))), b]
        for way in [nodes, nodes[::-1]][: draw(st.integers(1, 1 + graph.is_directed()))]:
            graph.add_edges_from((*pair, {"length": draw(LENGTHS)}) for pair in nx.utils.pairwise(way))
    return graph


def distances(graph, nodes=None, cost="length"):
    found = dict(nx.all_pairs_dijkstra_path_length(graph, weight=cost))
    return np.array([[found[a].get(b, math.inf) for b in nodes or graph] for a in nodes or graph])


@settings(max_examples=2 * settings().max_examples)
@given(
    streets(),
    st.sampled_from([{"preserve": name} for name in ("structure", "distances", "distances")] + [{"method": "random"}]),
    st.sampled_from([{"ratio": 0.4}, {"ratio": 0.6, "levels": 3}, {"nodes": [6, 2]}]),
    st.sampled_from(["keep", "merge", "drop"]),
)
def test_no_trip_is_under_the_true_cost(graph, how, size, small):
    how = how | {"distance_column": "length"}  # parallel streets alone would pass for a log of trips
    result = lspool_cli.pool(graph, **how, **size, **{"small_components": small} if "preserve" in how else {})
    real, place = distances(graph), {str(node): number for number, node in enumerate(graph)}
    for level, table in enumerate(result.assignment_table().partition_by("level"), 1):
        trips = result.trip_costs(graph, graph, level)
        assert (trips >= real).all() and not trips.diagonal().any()
        if how.get("preserve") == "distances" and small == "keep":
            assert (np.isinf(trips) == np.isinf(real)).all()
        centre = {cluster: place[node] for node, cluster in table.filter(role="centre")["node", "cluster"].rows()}
        for node, cluster, *legs in table["node", "cluster", "to_centre", "from_centre"].rows():
            ways = [] if cluster is None else [(place[node], centre[cluster]), (centre[cluster], place[node])]
            assert legs == ([real[way] for way in ways] or [None, None])


def test_the_three_legs_add_up():
    ring = nx.cycle_graph("abcd", nx.DiGraph)
    nx.set_edge_attributes(ring, dict(zip(ring.edges, [1, 2, 4, 8], strict=True)), "length")
    result = lspool_cli.pool(ring, partition=["x", "x", "y", "y"])
    assert result.members_table()["to_centre", "from_centre"].rows() == [(0, 0), (14, 1), (0, 0), (11, 4)]
    assert result.trip_costs(np.array(["a", "b", "a"]), iter("abd")).tolist() == [[0, 1, 7], [14, 0, 21], [0, 1, 7]]
    assert result.trip_costs([], ["a"]).shape == (0, 1)
    for origins, cause in (["z"], "called 'z'"), ("a", "list of nodes"), (3, "list of nodes"):
        with pytest.raises(lspool_cli.LspoolError, match=cause):
            result.trip_costs(origins, ["a"])


def test_without_a_cost_there_are_no_legs():
    result = lspool_cli.pool(nx.path_graph(4))
    assert "to_centre" not in [*result.assignment_table().columns, *result.members_table().columns]
    with pytest.raises(lspool_cli.LspoolError, match="cost of travel"):
        result.trip_costs([0], [3])


def test_reports_with_legs_are_read_and_replaced():
    town = SAMPLES / "town.graphml"
    command = "pool", town, "--nodes", "90,9", "-o", "o.graphml", "--assignment", "a.csv", "--members", "m.csv"
    lspool(*command)
    lspool(*command)
    assignment, members = pl.read_csv("a.csv"), pl.read_csv("m.csv")
    assert members.columns[-4:] == ["to_centre_1", "from_centre_1", "to_centre", "from_centre"]
    assert [*members["to_centre_1"], *members["to_centre"]] == list(assignment["to_centre"])
    for report in ("a.csv", "m.csv"):
        assert lspool_cli.pool(lspool_cli.read(town), partition=report).graph.node_count == 9


def test_several_costs_each_get_their_own_routes():
    source = put("g.csv", "source,target,km,minutes\na,b,1,9\nb,d,1,9\na,c,5,2\nc,d,5,2\n")
    costs = "--distance-column", "minutes", "--distance-column", "km"
    json_lines("pool", source, *costs, "--nodes", 2, "--keep", "a", "--keep", "d", "-o", "o.csv", "--members", "m.csv")
    assert [(float(row["km"]), float(row["minutes"])) for row in rows("o.csv")] == [(2, 4)]
    assert {row["node"]: float(row["to_centre"]) for row in rows("m.csv")} == {"a": 0, "b": 9, "c": 2, "d": 0}


def find_bends(graph):
    """The nodes that one street passes through, between nodes that can all reach each other."""
    opened = nx.MultiDiGraph((a, b) for a, b, length in graph.to_directed().edges(data="length") if length < math.inf)
    piece = {node: nodes for nodes in nx.strongly_connected_components(opened) for node in nodes}
    for node in opened:
        if len(sides := set(nx.all_neighbors(graph, node))) == 2 and sides <= piece[node] - {node}:
            ways = sorted((opened.number_of_edges(side, node), opened.number_of_edges(node, side)) for side in sides)
            yield from [node] * (ways in ([(1, 1), (1, 1)], [(0, 1), (1, 0)]))


@settings(max_examples=2 * settings().max_examples)
@given(streets())
@example(nx.MultiDiGraph((node, (node + 1) % 5, {"length": 1.0}) for node in range(5)))
def test_the_natural_size_removes_the_bends_and_changes_no_route(graph):
    result = lspool_cli.pool(graph, nodes="auto", preserve="distances")
    coarse, junctions = result.to_networkx(), set(graph) - set(find_bends(graph))
    rings = [nodes for nodes in nx.connected_components(graph.to_undirected()) if not nodes & junctions]
    assert junctions <= set(coarse) and len(coarse) == len(junctions) + len(rings)
    assert np.array_equal(distances(coarse), distances(graph, list(coarse)))
    assert (np.isinf(result.trip_costs(graph, graph)) == np.isinf(distances(graph))).all()


def test_a_bend_joins_the_nearer_junction_unless_it_is_kept():
    street = nx.Graph((node, node + 1, {"length": length}) for node, length in enumerate([1, 1, 9, 1, 1]))
    options = {"nodes": "auto", "preserve": "distances"}
    assert list(lspool_cli.pool(street, **options).members_table()["cluster_1"]) == list("000555")
    assert list(lspool_cli.pool(street, keep=[2], **options).to_networkx()) == [0, 2, 5]
    assert lspool_cli.pool(street, max_size=2, **options).graph.node_data["pool_size"].max() == 2


def random_arcs(count):
    random = np.random.default_rng(0)
    ends, lengths = random.integers(count, size=(3 * count, 2)).tolist(), random.integers(1, 9, 3 * count).tolist()
    return nx.DiGraph((a, b, {"length": length}) for (a, b), length in zip(ends, lengths, strict=True))


def test_searches_in_a_random_graph_get_work_in_proportion_to_its_size(monkeypatch):
    """There, an exact search from each centre would see most of the graph."""
    allowed, search = [], routes.kernels.search_from_centres

    def count_work(errands, found, state, seekers, scratch):
        allowed.append(np.minimum(errands.allowance[seekers], 6 * len(errands.cluster)).sum())
        search(errands, found, state, seekers, scratch)

    monkeypatch.setattr(routes.kernels, "search_from_centres", count_work)
    monkeypatch.setattr(routes, "LEAST_BUDGET", 0)
    for count in (2000, 8000):
        allowed.clear()
        lspool_cli.pool(random_arcs(count), preserve="distances", ratio=0.1)
        assert 0 < sum(allowed) < 600 * count


@pytest.mark.parametrize("size", [{"ratio": 0.1}, {"ratio": 0.3, "levels": 2}, {"nodes": "auto"}])
def test_searches_that_give_up_still_leave_real_routes(size, monkeypatch):
    graph = random_arcs(300)
    best = lspool_cli.pool(graph, preserve="distances", **size).trip_costs(graph, graph)
    monkeypatch.setattr(routes, "LEAST_BUDGET", 0)
    monkeypatch.setattr(routes, "ALLOWANCE", 0.2)
    result = lspool_cli.pool(graph, preserve="distances", **size)
    real, trips, coarse = distances(graph), result.trip_costs(graph, graph), result.to_networkx()
    assert (trips >= real).all() and (np.isinf(trips) == np.isinf(real)).all()
    if "nodes" in size:
        assert np.array_equal(distances(coarse), distances(graph, list(coarse)))
    else:
        assert (trips > best).any()


@pytest.mark.parametrize("name", ["geometry", "WKT"])
@pytest.mark.parametrize("levels", [1, 2])
def test_lines_follow_the_route_without_coordinates(name, levels):
    lines = [
        "LINESTRING(0 0,1 1,2 0)",
        "LINESTRING (4 0, 3 -1, 2 0)",
        "MULTILINESTRING ((4 0, 5 0))",
        "NA",
        "linestring z (8 0 1, 7.0 +0 1)",
        "SRID=4326;LINESTRING(8 0, 9 .5)",
    ]
    table = "".join(f'{node},{node + 1},1,"{line}"\n' for node, line in enumerate(lines))
    graph = lspool_cli.read(put("g.csv", f"source,target,length,{name}\n{table}"))
    coarse = lspool_cli.pool(graph, nodes=2, levels=levels, keep=[0, 6]).graph
    wanted = [(0, 0), (1, 1), (2, 0), (3, -1), (4, 0), (5, 0), (7, 0), (8, 0), (9, 0.5)]
    assert list(coarse.names) == ["0", "6"] and list(map(from_wkt, coarse.edge_data[name])) == [LineString(wanted)]
