"""--preserve dependencies, --group-by-prefix and the view in layers."""

import networkx as nx
import numpy as np
import polars as pl
import pytest
from drawings import texts
from helpers import SAMPLES, json_lines, lspool, put, refusal, rows, saved
from hypothesis import given
from hypothesis import strategies as st

import lspool_cli
from lspool_cli.pictures.names import cut_names

PURPOSE = ("--preserve", "dependencies")
PAIRS = st.lists(st.tuples(st.integers(0, 24), st.integers(0, 24)), min_size=1, max_size=70)


def stack(graph, **options):
    return lspool_cli.pool(graph, preserve="dependencies", **options)


@given(PAIRS, st.integers(1, 12), st.booleans(), st.sampled_from([{}, {"max_size": 5}, {"min_size": 2}, {"levels": 2}]))
def test_an_acyclic_graph_stays_acyclic_at_the_exact_count(pairs, count, keeps, options):
    graph = nx.DiGraph((max(pair) * 7 % 25, min(pair) * 7 % 25) for pair in pairs)
    result = stack(graph, nodes=count, **options, **({"keep": [str(min(graph))]} if keeps else {}))
    coarse = result.to_networkx()
    assert nx.is_directed_acyclic_graph(coarse) and not any(nx.get_edge_attributes(coarse, "backward").values())
    assert len(coarse) == min(count, len(graph)) or options.keys() & {"max_size", "min_size"}
    for node, layer in coarse.nodes(data="layer"):
        assert layer == 1 + max((coarse.nodes[need]["layer"] for need in coarse[node]), default=-1)


@given(PAIRS, st.integers(1, 12))
def test_just_the_backward_edges_rise_and_each_closes_a_cycle(pairs, count):
    coarse = stack(nx.DiGraph(pairs), nodes=count).to_networkx()
    for source, target, is_backward in coarse.edges(data="backward"):
        rise = coarse.nodes[target]["layer"] - coarse.nodes[source]["layer"]
        assert rise and (rise > 0) == is_backward and (not is_backward or nx.has_path(coarse, target, source))


@pytest.mark.parametrize(("make", "backward"), [(nx.path_graph, 0), (nx.cycle_graph, 1)])
def test_a_long_chain_and_a_giant_cycle_are_cut_into_stretches(make, backward):
    coarse = stack(make(20_000, nx.DiGraph), nodes=10).graph
    assert coarse.edge_count == 9 + backward and coarse.edge_data["backward"].sum() == backward
    assert coarse.node_data["pool_size"].max() < 4000 and coarse.node_data["layer"].max() == 9


def test_packages_are_found_and_named_and_the_utility_lies_at_the_bottom():
    (line,) = json_lines("pool", SAMPLES / "shop.dot", *PURPOSE, "--nodes", 7, "-o", "o.graphml", "-o", "o.svg")
    layer = dict(nx.read_graphml("o.graphml").nodes(data="layer"))
    assert set(layer) == {f"shop.{name}.*" for name in ("web", "admin", "orders", "billing", "catalog", "db", "util")}
    assert layer["shop.util.*"] == 0 < layer["shop.db.*"] < layer["shop.orders.*"] < layer["shop.web.*"]
    assert line["layers"] == {"count": max(layer.values()) + 1, "backward_edges": 1, "backward_weight": 1}
    assert {"layer 0", "backward, in a cycle"} <= set(texts("o.svg"))
    lspool("export", "o.graphml", "-o", "again.svg")
    assert "layer 0" in texts("again.svg")


def test_the_packages_as_they_are_show_the_one_import_that_runs_backward():
    (line,) = json_lines("pool", SAMPLES / "shop.dot", *PURPOSE, "--group-by-prefix", 2, "-o", "o.svg")
    assert line["after"]["nodes"] == 7 and line["layers"]["backward_weight"] == 1
    assert "backward, in a cycle" in texts("o.svg")


def test_a_utility_names_no_cluster_above_it():
    graph = nx.DiGraph()
    for family in "abcd":
        graph.add_edges_from((f"{family}{n}", need) for n in range(1, 15) for need in (f"{family}0", "libc"))
        graph.add_edges_from((f"{family}{n}", f"{family}{n // 2}") for n in range(1, 15))
    coarse = stack(graph, nodes=4)
    assert sorted(name[0] for name in coarse.graph.names) == [*"abcd"]
    assert coarse.lift(dict(coarse.to_networkx().nodes(data="layer")))["libc"] == 0


def test_a_table_is_read_as_directed_and_an_undirected_graph_is_refused():
    table = put("t.csv", "package,needs\napp,lib\nlib,core\napp,core\n")
    assert "Layers: 3, with no backward edge" in lspool("pool", table, *PURPOSE, "--nodes", 3, "-o", "o.csv").stderr
    assert lspool_cli.read("o.csv").directed[0]
    for arguments in [saved(nx.path_graph(4))], [table, "--undirected"], [put("both.csv", "a,b\nb,a\nb,c\nc,b\n")]:
        assert "needs directed edges" in refusal("pool", *arguments, *PURPOSE)
    assert "layers need directed" in refusal("export", "in.graphml", "--view", "layers", "-o", "o.svg")


def test_an_attribute_called_layer_is_not_lost():
    graph = nx.path_graph(4, nx.DiGraph)
    nx.set_node_attributes(graph, "ui", "layer")
    coarse = stack(graph, nodes=2).graph
    assert coarse.node_data["layer_"].to_list() == ["ui", "ui"] and sorted(coarse.node_data["layer"]) == [0, 1]


@pytest.mark.parametrize(
    ("parts", "groups"),
    [
        (1, ["a", "a", "src", "std", "libc6:amd64", "./up"]),
        (2, ["a.b", "a", "src/io", "std::io", "libc6:amd64", "./up/x"]),
    ],
)
def test_prefixes(parts, groups):
    graph = nx.path_graph(["a.b.c", "a", "src/io/csv.js", "std::io::Read", "libc6:amd64", "./up/x/y"])
    lspool("pool", saved(graph), "--group-by-prefix", parts, "--assignment", "a.csv", "-o", "o.csv")
    assert [row["cluster"] for row in rows("a.csv")] == groups


def test_in_the_picture_no_box_touches_another_and_edges_pass_between_them():
    from lspool_cli.pictures.rows import arrange_rows

    layers, widths = np.array([0, 0, 1, 1, 1, 2, 3]), np.array([40.0, 90, 60, 200, 30, 80, 50])
    ends = np.array([(6, 0), (6, 5), (5, 1), (5, 3), (4, 1), (2, 0), (0, 6)])
    across, layer, routes = arrange_rows(layers, widths, ends, np.ones(len(ends)))
    assert [layer[route].tolist() for route in routes[::6]] == [[3, 2, 1, 0], [0, 1, 2, 3]]
    halves = np.append(widths / 2, np.zeros(len(layer) - len(widths)))
    gaps = np.abs(across[:, None] - across) - halves[:, None] - halves
    assert gaps[(layer[:, None] == layer) & ~np.eye(len(layer), dtype=bool)].min() > 5


@given(
    st.lists(
        st.builds("{}{}{}".format, st.text("a", max_size=40), st.text("ab…", max_size=3), st.text("a", max_size=40))
    )
)
def test_names_that_are_cut_stay_distinct(names):
    cut = cut_names(pl.Series(names, dtype=pl.String), 12).to_list()
    assert len(set(cut)) == len(set(names)) == len(set(zip(names, cut, strict=True)))
    assert all(len(short) <= 12 or short == name for name, short in zip(names, cut, strict=True))
