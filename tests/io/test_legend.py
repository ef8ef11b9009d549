"""What lspool writes remembers its types and roles, and the options that set them."""

import json

import networkx as nx
import polars as pl
import pytest
from helpers import SAMPLES, json_lines, lspool, put, refusal, saved
from hypothesis import given, settings
from hypothesis import strategies as st
from torch_geometric.data import Batch

import lspool_cli
from lspool_cli.coarsen.summary import summarise
from lspool_cli.graph.roles import edge_roles, node_roles
from lspool_cli.nn.config import Config
from lspool_cli.nn.task import head_and_target
from lspool_cli.options.formats import FORMATS

FULL = ["graphml", "gml", "json", "gexf", "npz", "pt", "tu"]


def through(name, value):
    """Writes a result or a graph in a format, and reads it back."""
    lspool_cli.write(value, path := f"g{FORMATS[name].suffixes[0]}")
    return lspool_cli.read(path)


def road(cost="km"):
    """Nine junctions in a row, 1.5 apart."""
    graph = nx.path_graph(9)
    nx.set_edge_attributes(graph, 1.5, cost)
    nx.set_edge_attributes(graph, 1, "tolls")
    for node, data in graph.nodes(data=True):
        data.update(people=10 + node, topic=node % 2, height=node / 2)
    return graph


def assert_routes_are_real(coarse, cost):
    assert coarse.number_of_edges() and all(
        found == 1.5 * abs(int(a) - int(b)) for a, b, found in coarse.edges(data=cost)
    )


@pytest.mark.parametrize("name", [*FULL, "parquet"])
@pytest.mark.parametrize(("named", "routed"), [("km", "km"), ("weight", "distance")])
def test_a_cost_of_travel_stays_one(name, named, routed):
    first = through(name, lspool_cli.pool(road(named), preserve="distances", distance_column=named))
    for options in ({}, {"distance_column": named, "preserve": "distances"}):
        assert_routes_are_real(lspool_cli.pool(first, nodes=2, **options).to_networkx(), routed)


def test_a_pipeline_keeps_the_routes():
    put("road.csv", "source,target,km\n" + "".join(f"{node},{node + 1},1.5\n" for node in range(15)))
    first = lspool("pool", "road.csv", "--preserve", "distances", "--distance-column", "km")
    assert_routes_are_real(nx.parse_graphml(lspool("pool", "-", stdin=first.stdout).stdout), "km")


@pytest.mark.parametrize("name", FULL)
def test_the_target_and_the_rules_are_remembered(name):
    first = through(name, lspool_cli.pool(road(), target="topic", aggregate={"people": "sum", "tolls": "max"}))
    second = lspool_cli.pool(first, nodes=1)
    data = second.to_pyg()
    assert (data.people.tolist(), data.y.tolist(), data.x.shape) == ([126], data.topic.tolist(), (1, 2))
    assert second.rules.edge["tolls"] == "max" and head_and_target(first, Config()) == ("node", "topic")


def test_an_option_overrides_what_is_remembered():
    first = lspool_cli.pool(road(), target="topic", distance_column="km", aggregate={"people": "sum", "tolls": "max"})
    options = {"target": "height", "distance_column": "tolls", "aggregate": {"people": "min", "km": "mean"}}
    second = lspool_cli.pool(through("graphml", first), **options)
    assert (second.rules.node["people"], second.rules.edge) == ("min", {"km": "mean", "tolls": "route"})
    assert [second.graph.node_roles[name] for name in ("topic", "height")] == ["feature", "label"]


def test_networkx_and_pyg_carry_it_and_still_work():
    first = lspool_cli.pool(road(), target="topic", distance_column="km", aggregate={"people": "sum"})
    assert_routes_are_real(lspool_cli.pool(nx.read_graphml(saved(first.to_networkx())), nodes=2).to_networkx(), "km")
    batch = Batch.from_data_list([first.to_pyg()] * 2)
    second = lspool_cli.pool(batch, nodes=1)
    assert second.graph.node_data["people"].to_list() == [126, 126] and second.rules.edge["km"] == "route"
    assert "lspool" not in second.graph.graph_data


def test_attributes_may_be_removed_renamed_or_changed():
    coarse = lspool_cli.pool(road(), target="topic", distance_column="km", aggregate={"people": "sum"}).to_networkx()
    for _, data in coarse.nodes(data=True):
        data.update(residents=data.pop("people"), height="tall")
        del data["topic"]
    for *_, data in coarse.edges(data=True):
        data.update(weight=data.pop("km"), tolls=0.5)
    graph = lspool_cli.read(saved(coarse))
    assert graph.weights.min() >= 1.5 and set(graph.edge_data["tolls"]) == {0.5}
    assert lspool_cli.pool(graph).rules.node == {"height": "mode", "residents": "mode"}


def test_masks_that_are_added_later_still_find_their_label():
    graph = nx.Graph(["ab"])
    graph.add_nodes_from([("a", {"x": 1.0, "y": 0}), ("b", {"x": 2.0, "y": 1})])
    lspool_cli.write(graph, "g.graphml")
    masked = lspool_cli.read("g.graphml", node_table=put("n.csv", "id,train_mask\na,1\nb,0\n"))
    assert node_roles(masked) == {"x": "feature", "y": "label", "train_mask": "mask"}


@pytest.mark.parametrize(
    "text", ["{", "[]", 7, '{"node":{"a":"integer chief"}}', '{"node":[]}', '{"aggregate":{"a":"most"}}', '{"cost":1}']
)
def test_a_damaged_legend_is_refused(text):
    with pytest.raises(lspool_cli.LspoolError, match=r"in\.graphml: its record of types and roles.* is damaged"):
        lspool_cli.read(saved(nx.Graph(["ab"], lspool=text)))


def test_the_command_names_a_damaged_legend_in_one_line():
    assert "is damaged" in refusal("pool", saved(nx.Graph(["ab"], lspool="{")))


def test_a_table_says_what_it_cannot_record():
    notes = lspool_cli.write(lspool_cli.pool(road(), distance_column="km"), "g.csv")
    assert any("cannot record --distance-column km" in note for note in notes)


def test_a_feature_matrix_does_not_lengthen_the_legend():
    graph = nx.path_graph(2)
    graph.add_nodes_from(graph, **{f"x_{number}": 0.5 for number in range(500)})
    assert list(json.loads(lspool_cli.pool(graph).to_networkx().graph["lspool"])["node"]) == [
        "pool_size",
        "pool_internal_weight",
        "pool_score",
    ]


@pytest.mark.parametrize("name", ["npz", "pt"])
def test_integer_labels_with_a_gap_stay_integers(name):
    graph = nx.path_graph(4)
    nx.set_node_attributes(graph, {0: 1, 1: 4, 2: 4}, "label")
    nx.set_node_attributes(graph, {0: 2**60 + 1, 2: 3}, "key")
    back = through(name, graph)
    assert back.node_data["key"].to_list() == [2**60 + 1, None, 3, None]
    voted = lspool_cli.pool(back, nodes=1).graph.node_data["label"]
    assert (voted.dtype, voted.to_list()) == (pl.Int64, [4])


def test_a_last_node_called_total_is_a_node_in_parquet():
    graph = nx.Graph(["ab"])
    graph.add_node("Total")
    assert through("parquet", graph).names.to_list() == ["a", "b", "Total"]


def test_the_weight_inside_clusters_is_a_share_of_the_original():
    first = lspool("pool", SAMPLES / "karate.graphml", "--nodes", 8).stdout
    (summary,) = json_lines("pool", "-", "--nodes", 2, "-o", "two.graphml", stdin=first)
    whole, between = (nx.read_graphml(path).size("weight") for path in (SAMPLES / "karate.graphml", "two.graphml"))
    assert summary["weight_inside"] == pytest.approx(1 - between / whole)


def test_a_negative_weight_counts_by_its_size():
    graph = nx.Graph([("a", "b", {"weight": 4}), ("b", "c", {"weight": -2}), ("c", "d", {"weight": 2})])
    first = lspool_cli.pool(graph, partition={"a": "p", "b": "p", "c": "c", "d": "d"})
    second = lspool_cli.pool(first, partition={"p": "p", "c": "p", "d": "d"})
    assert (summarise(first).weight_inside, summarise(second).weight_inside) == (0.5, 0.75)


HALVES = st.integers(0, 8).map(lambda number: number / 2)
NODE_VALUES = {
    "topic": st.sampled_from(["1", "2", "true"]),
    "class": st.integers(0, 2),
    "people": st.integers(0, 2**40),
    "code": st.text("abc", min_size=1, max_size=2),
    "open": st.booleans(),
    "x": HALVES,
    "y": HALVES,
    "x_0": st.integers(0, 3),
    "split": st.sampled_from(["train", "test", "unused"]),
}
EDGE_VALUES = {
    "value": HALVES,
    "combined_score": HALVES,
    "lanes": st.integers(1, 3),
    "paved": st.booleans(),
    "street": st.sampled_from("pqr"),
}


@st.composite
def attributed(draw):
    """A graph whose attributes have gaps, pooled or not. A directed one is not symmetric, which `.pt` cannot tell."""
    graph = nx.path_graph(draw(st.integers(4, 8)), draw(st.sampled_from([nx.Graph, nx.DiGraph])))
    for values, kinds in ((graph.nodes.values(), NODE_VALUES), (graph.edges.values(), EDGE_VALUES)):
        names = draw(st.lists(st.sampled_from(sorted(kinds)), unique=True))
        for number, data in enumerate(values):
            data.update({name: draw(kinds[name]) for name in names if not number or draw(st.integers(0, 4))})
    nx.set_edge_attributes(graph, 1.5, "km")
    options = {
        "distance_column": "km",
        "target": draw(st.sampled_from([None, *sorted({"topic"} & graph.nodes[0].keys())])),
    }
    options["aggregate"] = {"people": "sum"} if "people" in graph.nodes[0] else None
    return lspool_cli.pool(graph, **options).graph if draw(st.booleans()) else lspool_cli.pool(graph, ratio=1).source


def types_and_roles(graph, place):
    """Of the attributes that have a value."""
    roles = node_roles(graph) if place == "node" else edge_roles(graph)
    columns = getattr(graph, f"{place}_data")
    return {name: (column.dtype, roles[name]) for name, column in columns.items() if column.count()}


@pytest.mark.parametrize("name", [*FULL, "parquet"])
@settings(max_examples=settings().max_examples // 2)
@given(graph=attributed())
def test_types_roles_and_direction_come_back(name, graph):
    back = through(name, graph)
    assert (back.directed.tolist(), back.legend.cost) == (graph.directed.tolist(), graph.legend.cost)
    assert types_and_roles(back, "edge") == types_and_roles(graph, "edge")
    assert (back.weight is None) == (graph.weight is None)
    if name != "parquet":
        assert types_and_roles(back, "node") == types_and_roles(graph, "node")
    if name != "parquet" and all(column.count() for column in graph.node_data.values()):
        assert (back.legend.target, back.legend.rules) == (graph.legend.target, graph.legend.rules)


def test_a_class_that_pooling_removed_keeps_its_number_through_pt():
    graph = nx.path_graph(3)
    nx.set_node_attributes(graph, dict(enumerate("abb")), "topic")
    back = through("pt", lspool_cli.pool(graph, nodes=1, target="topic").graph)
    assert "label" not in back.node_data
    assert through("pt", back).pyg.classes == ("a", "b")


@pytest.mark.parametrize("name", ["g.gml", "g.json", "g.gexf"])
def test_sides_that_were_only_inferred_survive_a_conversion(name):
    graph = nx.complete_bipartite_graph(3, 3)
    nx.set_node_attributes(graph, {node: "film" if node > 2 else "user" for node in graph}, "side")
    lspool_cli.write(graph, name)
    assert sorted(lspool_cli.pool(lspool_cli.read(name), nodes=2).graph.node_data["side"]) == ["film", "user"]
    assert lspool_cli.read(name).legend.node_type == "side"
