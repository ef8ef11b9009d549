"""Costs of travel, checked against NetworkX's shortest paths and OSMnx."""

import math
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from helpers import SAMPLES, json_lines, lspool, pooled, put, saved
from hypothesis import given
from hypothesis import strategies as st

import lspool_cli


@st.composite
def streets(draw):
    graph = draw(st.sampled_from([nx.MultiGraph, nx.MultiDiGraph]))()
    ends, length = st.integers(0, draw(st.integers(1, 25))), st.sampled_from([0.0, 1.0, 2.5, 7.0, 30.0, math.inf])
    graph.add_weighted_edges_from(draw(st.lists(st.tuples(ends, ends, length), min_size=1, max_size=60)), "Length")
    return graph


def distances(graph, cost="Length"):
    found = dict(nx.all_pairs_dijkstra_path_length(graph, weight=cost))
    return lambda a, b: found[a].get(b, math.inf)


@given(
    streets(),
    st.sampled_from([{"preserve": name} for name in ("structure", "spectrum", "distances")] + [{"method": "random"}]),
    st.sampled_from([0.2, 0.6]),
    st.sampled_from(["once", "levels", "again"]),
)
def test_no_coarse_route_is_shorter_than_the_real_one(graph, options, ratio, how):
    result = lspool_cli.pool(graph, ratio=ratio, levels=1 + (how == "levels"), **options)
    coarse = result.to_networkx()
    coarse = lspool_cli.pool(coarse, **options).to_networkx() if how == "again" else coarse
    real, ours = distances(graph), distances(coarse)
    for a in coarse:
        for b in coarse:
            assert ours(a, b) >= real(a, b)
            assert options.get("preserve") != "distances" or math.isinf(ours(a, b)) == math.isinf(real(a, b))
    if options.get("preserve") == "distances":
        centre = result.lift({node: node for node in result.to_networkx()})
        assert all(real(node, centre[node]) + real(centre[node], node) < math.inf for node in graph)


def test_a_long_way_round_is_found():
    ring = nx.cycle_graph(300, nx.DiGraph)
    ring.add_edges_from((node + 2, node) for node in range(0, 100, 10))
    nx.set_edge_attributes(ring, 1.0, "Length")
    coarse, real = lspool_cli.pool(ring, ratio=0.3, preserve="distances").to_networkx(), distances(ring)
    assert all(length == real(a, b) for a, b, length in coarse.edges(data="Length"))


def test_detours_are_smaller_than_under_the_spectrum():
    town = nx.read_graphml(SAMPLES / "town.graphml")
    real, trips = distances(town, "length"), np.random.default_rng(0).choice(list(town), (500, 2))

    def detour(preserve):
        result = lspool_cli.pool(town, ratio=0.2, preserve=preserve)
        ours, home = distances(result.to_networkx(), "length"), result.lift({n: n for n in result.to_networkx()})
        apart = [(a, b) for a, b in trips if home[a] != home[b]]
        return np.mean(
            [(real(a, home[a]) + ours(home[a], home[b]) + real(home[b], b)) / real(a, b) - 1 for a, b in apart]
        )

    assert detour("distances") < 0.5 * detour("spectrum")


@pytest.mark.parametrize(
    ("header", "last", "options", "value", "note"),
    [
        ("travel_time", 4, [], 7, None),
        ("toll", 4, [], 2, None),
        ("toll", 4, ["--distance-column", "toll"], 7, None),
        ("length", 4, ["--aggregate", "length=max"], 2, None),
        ("length", -4, [], 2, "negative on some edges"),
        ("length", "", [], float("inf"), "routes avoid 1 edge without a length"),
    ],
)
def test_which_attributes_are_costs(header, last, options, value, note):
    source = put("g.csv", f"source,target,{header}\na,b,1\nb,c,2\nc,d,{last}\n")
    (summary,) = json_lines(
        "pool", source, "--nodes", 2, "--max-size", 2, "--keep", "a", "--keep", "d", "-o", "o.graphml", *options
    )
    assert list(nx.read_graphml("o.graphml").edges(data=header)) == [("a", "d", value)]
    assert note in summary["notes"][0] if note else not summary["notes"]


def test_the_first_cost_can_be_named():
    graph = nx.grid_2d_graph(6, 6)
    for (a, b), data in graph.edges.items():
        data.update(length=1.0, minutes=1.0 + 9 * (a[0] != b[0]))
    coarse = pooled(
        saved(nx.convert_node_labels_to_integers(graph)),
        "--preserve",
        "distances",
        "--distance-column",
        "minutes",
        "--nodes",
        6,
        "--assignment",
        "a.csv",
    )
    assert sorted(int(node) // 6 for node in coarse) == list(range(6))


def test_osmnx_routes_on_the_output_and_its_geometry_is_the_route():
    import osmnx as ox
    from shapely import LineString

    town = nx.MultiDiGraph(crs="epsg:32610", simplified=True, created_with="OSMnx 2")
    for row, column in np.ndindex(8, 8):
        town.add_node(8 * row + column + 1, x=100.0 * column, y=100.0 * row, street_count=4)
    for a, b in nx.grid_2d_graph(8, 8).to_directed().edges:
        if a[0] != 3 or b[0] != 3 or a < b:
            start, end = (100.0 * np.array(point[::-1]) for point in (a, b))
            line = LineString([start, (start + end) / 2 + 9 * (a[0] % 2), end])
            bend = {"geometry": line} if a[0] % 2 else {}
            town.add_edge(
                8 * a[0] + a[1] + 1,
                8 * b[0] + b[1] + 1,
                osmid=[1, 2],
                oneway=a[0] == b[0] == 3,
                length=line.length,
                **bend,
            )
    ox.save_graphml(town, "town.graphml")
    lspool("pool", "town.graphml", "--preserve", "distances", "--ratio", 0.25, "-o", "small.graphml")

    small, real = ox.load_graphml("small.graphml"), distances(town, "length")
    assert small.graph["simplified"] is True and len(small) == 16
    for a, b, data in small.edges(data=True):
        assert data["length"] == pytest.approx(data["geometry"].length) == pytest.approx(real(a, b))
        assert [data["geometry"].coords[end] for end in (0, -1)] == [
            (town.nodes[n]["x"], town.nodes[n]["y"]) for n in (a, b)
        ]
    weighted = ox.load_graphml("small.graphml", edge_dtypes={"weight": float})
    assert sum(nx.pagerank(weighted).values()) == pytest.approx(1) and weighted.size("weight") >= weighted.size()
    route = ox.shortest_path(small, min(small), max(small))
    assert ox.routing.route_to_gdf(small, route)["length"].sum() == pytest.approx(
        sum(real(*leg) for leg in pairwise(route))
    )


def test_the_weight_can_be_the_cost():
    options = "--preserve", "distances", "--distance-column", "weight", "--nodes", 2, "--keep", "a", "--keep", "c"
    ((*_, data),) = pooled(put("g.txt", "a b 3\nb c 4\n"), *options).edges(data=True)
    assert data["distance"] == 7 and data["weight"] in (3, 4)
