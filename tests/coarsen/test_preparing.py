"""Options that name attributes."""

import networkx as nx
import pytest
from helpers import pooled, put, saved

import lspool_cli
from lspool_cli.core.errors import LspoolError


def cells():
    """A path of eight cells: two donors, each with two tissues."""
    graph = nx.path_graph(8)
    for node, data in graph.nodes(data=True):
        data.update(donor=["ann", "bob"][node // 4], tissue=["gut", "lung"][node // 2 % 2], age=node)
    nx.set_edge_attributes(graph, 2.0, "km")
    return graph


def sizes(graph):
    return dict(graph.nodes(data="pool_size"))


@pytest.mark.parametrize("names", [["donor", "tissue"], "donor,tissue", ("Donor", "TISSUE")])
def test_nodes_that_differ_in_any_of_several_attributes_never_merge(names):
    coarse = lspool_cli.pool(cells(), nodes=2, separate_by=names).to_networkx()
    found = sorted((data["donor"], data["tissue"], data["pool_size"]) for _, data in coarse.nodes(data=True))
    assert found == [("ann", "gut", 2), ("ann", "lung", 2), ("bob", "gut", 2), ("bob", "lung", 2)]


def test_each_combination_of_values_is_a_group():
    coarse = pooled(saved(cells()), "--group-by", "donor", "--group-by", "tissue")
    assert sizes(coarse) == {"ann/gut": 2, "ann/lung": 2, "bob/gut": 2, "bob/lung": 2}


def test_combinations_that_would_read_alike_stay_apart():
    graph = nx.Graph()
    graph.add_nodes_from([("p", {"a": "1/2", "b": "3"}), ("q", {"a": "1", "b": "2/3"}), ("r", {"a": "1"})])
    assert sizes(lspool_cli.pool(graph, group_by=["a", "b"]).to_networkx()) == {'"1/2"/3': 1, '1/"2/3"': 1, "r": 1}


def test_a_name_may_hold_a_comma():
    graph = cells()
    nx.set_node_attributes(graph, "all", "donor,tissue")
    assert sizes(lspool_cli.pool(graph, group_by="donor,tissue").to_networkx()) == {"all": 8}


def test_options_name_attributes_in_any_letter_case():
    options = {"group_by": "Donor", "aggregate": {"AGE": "sum"}, "target": "Tissue", "distance_column": "KM"}
    result = lspool_cli.pool(cells(), **options)
    assert dict(result.to_networkx().nodes(data="age")) == {"ann": 6, "bob": 22}
    assert (result.rules.edge, result.graph.node_roles["tissue"]) == ({"km": "route"}, "label")


def test_a_name_that_fits_two_attributes_is_refused():
    graph = cells()
    nx.set_node_attributes(graph, "x", "DONOR")
    with pytest.raises(LspoolError, match="no node attribute is called Donor"):
        lspool_cli.pool(graph, group_by="Donor")


def test_the_weights_of_nodes_may_be_summed():
    graph = lspool_cli.read(put("g.graph", "4 3 010\n5 2\n7 1 3\n1 2 4\n2 3\n"))
    coarse = lspool_cli.pool(graph, partition={1: "a", 2: "a", 3: "b", 4: "b"}, aggregate={"weight": "sum"}).graph
    assert (coarse.node_data["weight"].to_list(), coarse.weights.tolist()) == ([12, 3], [1])
    with pytest.raises(LspoolError, match="always summed"):
        lspool_cli.pool(cells(), aggregate={"weight": "mean"})


def test_numbered_nodes_go_by_a_short_text_of_their_own():
    graph = nx.path_graph(3)
    for data, code in zip(graph.nodes.values(), ["LIS", "OPO", "FAO"], strict=True):
        data.update(opened=f"2020-{code}", site_id=code.lower(), code=code)
    assert lspool_cli.pool(graph, nodes=1, keep="OPO").shown_names().to_list() == ["OPO"]
