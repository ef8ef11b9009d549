"""GeoJSON, checked against GDAL through GeoPandas, and against PROJ's lengths."""

import json
from pathlib import Path

import geopandas as gpd
import networkx as nx
import numpy as np
import pytest
from helpers import AWKWARD_NAMES, edge_rows, json_lines, put, rows
from pyproj import Geod
from shapely import LineString, MultiLineString, Point, Polygon, from_wkt

import lspool_cli

A, B, C, D = (10.0, 50.0), (10.01, 50.0), (10.01, 50.02), (10.03, 50.02)


def saved(shapes, crs=4326, **columns):
    gpd.GeoDataFrame(columns, geometry=shapes, crs=crs).to_file("in.geojson")
    return "in.geojson"


def typed(*features, **members):
    """From each feature's type, coordinates and properties."""
    listed = [
        {"type": "Feature", "geometry": kind and {"type": kind, "coordinates": points}, "properties": properties}
        for kind, points, properties in features
    ]
    return put("in.geojson", json.dumps({"type": "FeatureCollection", "features": listed, **members}, indent=1))


def ends(graph):
    return [(a, b) for a, b, _ in edge_rows(graph)]


def metres(shape):
    return Geod(ellps="WGS84").geometry_length(shape)


def test_lines_meet_at_their_end_points_and_are_measured():
    shapes = [LineString([A, (10.005, 50.001), B]), LineString([C, B]), LineString([C, (-70, -30)])]
    graph = lspool_cli.read(saved(shapes, name=["a", "b", "c"]))
    assert ends(graph) == [("1", "2"), ("3", "2"), ("3", "4")] and not graph.directed[0]
    assert list(zip(graph.node_data["x"], graph.node_data["y"], strict=True)) == [A, B, C, (-70, -30)]
    assert list(graph.edge_data["length"][:2]) == pytest.approx(list(map(metres, shapes[:2])), rel=1e-7)
    assert graph.edge_data["length"][2] == pytest.approx(metres(shapes[2]), rel=2e-3)
    assert list(map(from_wkt, graph.edge_data["geometry"])) == shapes and list(graph.edge_data["name"]) == [
        "a",
        "b",
        "c",
    ]


def test_points_name_the_nodes_at_their_places():
    shapes = [Point(B), LineString([A, B]), Point(D)]
    graph = lspool_cli.read(saved(shapes, id=[7, None, 2], people=[5, None, 6], lanes=[None, 2, None]))
    assert list(graph.names) == ["7", "2", "8"] and ends(graph) == [("8", "7")]
    assert list(graph.node_data["people"]) == [5, 6, None] and "lanes" not in graph.node_data


@pytest.mark.parametrize("names", [("source", "target"), ("u", "v"), ("FNODE_", "TNODE_"), ("from", "to")])
def test_properties_name_the_ends(names):
    shapes = [LineString([B, A]), LineString([(10.0100001, 50), C])]
    graph = lspool_cli.read(saved(shapes, **dict(zip(names, (["a", "b"], ["b", "c"]), strict=True))))
    assert ends(graph) == [("a", "b"), ("b", "c")]
    assert (graph.node_data["x"][0], graph.node_data["y"][2]) == (A[0], C[1])


@pytest.mark.parametrize(
    "columns",
    [
        {"from": ["Main St"] * 3, "to": ["Mill Rd"] * 3},
        {"start": [1990, 1991, 1992], "end": [2000, 2001, 2002]},
        {"source": ["survey"] * 3, "destination": [None, "Fulda", None]},
    ],
)
def test_other_properties_of_such_names_do_not(columns):
    graph = lspool_cli.read(saved([LineString([A, B]), LineString([B, C]), LineString([C, D])], **columns))
    assert ends(graph) == [("1", "2"), ("2", "3"), ("3", "4")] and columns.keys() <= graph.edge_data.keys()


def test_columns_names_any_two_properties():
    graph = lspool_cli.read(saved([LineString([A, B])], here=["p"], there=["q"]), columns=["there", "here"])
    assert ends(graph) == [("q", "p")]


def test_the_parts_of_a_line():
    touching, apart = MultiLineString([[A, B], [B, C]]), MultiLineString([[A, B], [C, D]])
    assert list(map(from_wkt, lspool_cli.read(saved([touching])).edge_data["geometry"])) == [LineString([A, B, C])]
    assert ends(lspool_cli.read(saved([touching, LineString([B, D])]))) == [("1", "2"), ("2", "3"), ("2", "4")]
    graph = lspool_cli.read(saved([apart], length=[9]))
    assert ends(graph) == [("1", "2"), ("3", "4")] and list(graph.edge_data["length"]) == pytest.approx([3, 6], 1e-3)

    graph = lspool_cli.read(saved([apart], source=["a"], target=["d"]))
    assert ends(graph) == [("a", "d")] and graph.edge_data["length"][0] == pytest.approx(metres(apart))
    lspool_cli.write(lspool_cli.pool(graph, ratio=1), "o.geojson")
    assert gpd.read_file("o.geojson").geometry[0] == apart


@pytest.mark.parametrize(
    ("shapes", "columns", "arcs"),
    [
        ([[A, B], [B, C]], {"oneway": ["-1", None]}, {("2", "1"), ("2", "3"), ("3", "2")}),
        ([[A, B], [B, A], [B, C]], {}, {("1", "2"), ("2", "1"), ("2", "3")}),
        ([[A, B], [B, D, A], [B, C]], {}, None),
    ],
)
def test_direction(shapes, columns, arcs):
    graph = lspool_cli.read(saved(list(map(LineString, shapes)), **columns))
    assert (set(ends(graph)) if graph.directed[0] else None) == arcs


def test_gaps_among_lengths_are_filled_only_in_metres():
    shapes = [LineString([A, B]), LineString([B, C])]
    assert lspool_cli.read(saved(shapes, length=[717, None])).edge_data["length"][1] == pytest.approx(metres(shapes[1]))
    edges = lspool_cli.read(saved(shapes, length=[0.717, None])).edge_data
    assert edges["length"][1] is None and edges["distance"][1] == pytest.approx(metres(shapes[1]))


def test_heights_mixed_properties_and_ids_are_kept():
    line = {"type": "LineString", "coordinates": [[*A, 5], [*B, 6]]}
    features = [
        {"geometry": line, "id": f"w{n}", "properties": {"osmid": value}} for n, value in enumerate([1, [2, 3]])
    ]
    text = json.dumps(
        {"type": "FeatureCollection", "features": [f | {"type": "Feature"} for f in features]}, sort_keys=True
    )
    graph = lspool_cli.read(put("in.json", text))
    assert list(graph.edge_data["osmid"]) == ["1", "[2, 3]"] and list(graph.edge_data["id"]) == ["w0", "w1"]
    lspool_cli.write(lspool_cli.pool(graph, ratio=1), "o.geojson")
    assert gpd.read_file("o.geojson").geometry[0] == LineString(line["coordinates"])


def test_a_projected_file_needs_lengths_and_keeps_its_crs():
    shapes = [LineString([(0, 0), (30, 40)])]
    with pytest.raises(lspool_cli.LspoolError, match=r"projected.*length"):
        lspool_cli.read(saved(shapes, 32632))
    (summary,) = json_lines("pool", saved(shapes, 32632, length=[50]), "--ratio", 1, "-o", "o.geojson")
    assert gpd.read_file("o.geojson").crs == 32632 and "not the longitudes" in str(summary)


def test_polygons_are_refused():
    with pytest.raises(lspool_cli.LspoolError, match="feature 2 is a Polygon"):
        lspool_cli.read(saved([LineString([A, B]), Polygon([A, B, C])]))


@pytest.mark.parametrize(
    ("feature", "cause"),
    [
        (("LineString", A, {}), "do not fit"),
        (("LineString", [[A, B]], {}), "do not fit"),
        (("LineString", [[1], [2]], {}), "do not fit"),
        (("LineString", [["1", "2"], B], {}), "feature 2 are not arrays of numbers"),
        (("LineString", '[[1, 2], [3, "x"]]', {}), "do not fit"),
        (("MultiPoint", [A, B], {}), "feature 2 is several points"),
        (("LineString", [B, C], {"source": "a", "target": "b"}), "feature 1 lacks its source"),
        (("LineString", [B, C], {"weight": "heavy"}), "feature 2: the weight"),
        (("LineString", [B, C], {"oneway": "maybe"}), "feature 2: oneway"),
        (("LineString", [B, C], {"name": "\ud800"}), "surrogate"),
        (("LineString", [B, C], [1]), "feature 2 is not an object"),
    ],
)
def test_faults(feature, cause):
    with pytest.raises(lspool_cli.LspoolError, match=cause):
        lspool_cli.read(typed(("LineString", [A, B], None), feature))


def test_small_files():
    assert lspool_cli.read(typed()).node_count == 0
    assert lspool_cli.read(typed(("Point", A, {}), ("Point", [], {}))).node_count == 2
    assert lspool_cli.read(put("a.geojson", json.dumps({"type": "LineString", "coordinates": [A, B]}))).edge_count == 1
    assert lspool_cli.read(put("a.json", '{"nodes": [{"id": 1, "type": "Feature"}], "links": []}')).format == "json"
    with pytest.raises(lspool_cli.LspoolError, match="not GeoJSON"):
        lspool_cli.read(put("a.geojson", Path(typed(("Point", A, {}))).read_text()[:-9]))


def test_text_stays_text():
    names = [*AWKWARD_NAMES, '"coordinates": [1, 2]', "007", "é\n\\"]
    graph = nx.path_graph(names)
    nx.set_node_attributes(graph, {name: {"lon": n, "lat": 1, "note": name} for n, name in enumerate(names)})
    nx.set_edge_attributes(graph, 'LINESTRING (0 0, 1 1]]}, "x": (', "geometry")
    lspool_cli.write(graph, "o.geojson")
    points = gpd.read_file("o.geojson").dropna(subset="node")
    assert list(points["node"]) == list(points["note"]) == list(lspool_cli.read("o.geojson").names) == names
    assert list(points.geometry.x) == list(range(len(names)))


def test_streets_go_to_a_gis_and_back_and_trips_come_from_the_outputs():
    streets = nx.grid_2d_graph(7, 7)
    place = {node: np.array(A) + np.array(node) / 100 for node in streets}
    shapes = [LineString([place[a], (place[a] + place[b]) / 2 + sum(a) / 9000, place[b]]) for a, b in streets.edges]
    source = saved(shapes, oneway=[a[0] == b[0] == 3 for a, b in streets.edges])
    json_lines("pool", source, "--preserve", "distances", "--nodes", 12, "-o", "o.geojson", "--members", "m.csv")

    frame = gpd.read_file("o.geojson")
    lines, points = frame[frame.geom_type == "LineString"], frame[frame.geom_type == "Point"].set_index("node")
    assert frame.crs == 4326 and len(points) == 12 and points["pool_size"].sum() == 49
    for line in lines.itertuples():
        assert line.length == pytest.approx(metres(line.geometry))
        assert [Point(line.geometry.coords[end]) for end in (0, -1)] == list(
            points.geometry[[line.source, line.target]]
        )

    coarse = nx.from_pandas_edgelist(lines, edge_attr="length", create_using=nx.DiGraph)
    between, members = dict(nx.all_pairs_dijkstra_path_length(coarse, weight="length")), rows("m.csv")
    whole = lspool_cli.pool(lspool_cli.read(source), ratio=1).to_networkx()
    for a in members:
        real = nx.single_source_dijkstra_path_length(whole, a["node"], weight="length")
        for b in members:
            trip = float(a["to_centre"]) + between[a["cluster_1"]][b["cluster_1"]] + float(b["from_centre"])
            assert real[b["node"]] - 1e-6 <= trip < real[b["node"]] + 12_000

    frame.to_file("again.geojson")
    again, ours = lspool_cli.read("again.geojson"), lspool_cli.read("o.geojson")
    assert edge_rows(again) == edge_rows(ours) and again.directed[0]
    assert list(again.node_data["pool_size"]) == list(ours.node_data["pool_size"])


@pytest.mark.parametrize("feature", [("LineString", [A], {}), ("LineString", [], {}), (None, None, {"name": "a"})])
def test_a_feature_without_a_line_is_counted_and_left_out(feature):
    graph = lspool_cli.read(typed(("LineString", [A, B], None), feature, ("LineString", [B, C], None)))
    assert ends(graph) == [("1", "2"), ("2", "3")] and "1 feature without a line left out" in graph.notes


@pytest.mark.parametrize("copies", [1, 2])
def test_ways_meet_at_the_points_that_they_share(copies):
    """Each way runs across the whole grid, with a bend between any two junctions. A copy runs the other way."""
    across = [[(10 + x / 200, 50 + y / 100) for x in range(15)] for y in range(8)]
    shapes = [LineString(way) for way in across + [[(x - 40, y + 40) for y, x in way] for way in across]]
    graph = lspool_cli.read(saved(shapes + [shape.reverse() for shape in shapes] * (copies - 1)))
    found = nx.Graph(ends(graph))
    assert nx.is_isomorphic(found, nx.grid_2d_graph(8, 8))
    assert graph.edge_data["length"].sum() == pytest.approx(sum(map(metres, shapes)) * graph.edge_count / 112)


def test_oneway_as_b_f_and_t():
    graph = lspool_cli.read(saved([LineString(way) for way in ([A, B], [B, C], [C, D])], oneway=["B", "F", "T"]))
    assert ends(graph) == [("1", "2"), ("2", "1"), ("2", "3"), ("4", "3")]


@pytest.mark.parametrize("crs", [7844, 6668])
def test_degrees_of_another_datum(crs):
    shape = LineString([(140, -30), (140.01, -30.02)])
    assert lspool_cli.read(saved([shape], crs)).edge_data["length"][0] == pytest.approx(metres(shape))


def test_a_line_that_is_cut_at_the_antimeridian_stays_one():
    graph = lspool_cli.read(saved([MultiLineString([[(179.9, 0), (180, 0)], [(-180, 0), (-179.9, 0)]])]))
    assert ends(graph) == [("1", "2")]
    assert graph.edge_data["length"][0] == pytest.approx(metres(LineString([(0, 0), (0.2, 0)])))


@pytest.mark.parametrize("suffix", ["geojson", "csv"])
def test_from_and_to_give_the_direction_of_osmnx_streets(suffix):
    columns = {"u": [1, 2, 3], "v": [2, 3, 4], "from": [2, 2, 4], "to": [1, 3, 3], "oneway": [True, True, False]}
    path = saved([LineString(way) for way in ([A, B], [B, C], [C, D])], **columns)
    gpd.read_file(path).to_csv("in.csv", index=False)
    assert ends(lspool_cli.read(f"in.{suffix}")) == [("2", "1"), ("2", "3"), ("4", "3"), ("3", "4")]
