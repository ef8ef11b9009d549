"""Types of node and edge: what never merges, how the count is shared, and what is remembered."""

import json
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from helpers import lspool, put, refusal, saved
from hypothesis import given
from hypothesis import strategies as st

import lspool_cli
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.roles import is_two_mode, node_type, shown_names


def studio(seed=0, strays=0):
    """People act in or direct films of their own genre, and know each other. Each stray pair is a component."""
    random, graph = np.random.default_rng(seed), nx.MultiDiGraph()
    for number in range(24 + strays):
        graph.add_node(f"p{number}", kind="person", name=f"Person {number}", born=1950 + number)
        graph.add_node(f"f{number}", kind="film", title=f"Film {number}", genre="abc"[number % 3])
        graph.add_edge(f"p{number}", f"f{number}", verb="directs", weight=3.0)
    for one, other in random.integers(24, size=(150, 2)).tolist():
        if one % 3 == other % 3:
            graph.add_edge(f"p{one}", f"f{other}", verb="acts", weight=1.0, scenes=other)
        elif one < 12:
            graph.add_edge(f"p{one}", f"p{other}", verb="knows" if other % 2 else "hires", weight=0.5)
    return graph


def cluster_of(result, level=-1):
    names = result.graphs[level].names.to_list()
    shares = result.assignments[level].shares.tocoo()
    return {result.source.names[int(node)]: names[cluster] for node, cluster in zip(*shares.coords, strict=True)}


def weights_by_type(coarse):
    """With the weight inside a cluster as its loops."""
    found = Counter()
    for source, target, data in coarse.edges(data=True):
        assert (source, target, data["verb"]) not in found
        found[source, target, data["verb"]] = data["weight"]
    for node, data in coarse.nodes(data=True):
        for name, weight in data.items():
            if name.startswith("pool_internal_weight="):
                found[node, node, name.partition("=")[2]] = weight
    return found


@pytest.mark.parametrize("preserve", [None, "structure", "roles"])
@pytest.mark.parametrize("count", [2, 3, 4, 9, 30])
def test_a_count_is_met_and_no_cluster_mixes_types(preserve, count):
    graph = studio(strays=3)
    result = lspool_cli.pool(graph, node_type="kind", nodes=count, preserve=preserve)
    coarse = result.to_networkx()
    assert len(coarse) == count
    assert all(coarse.nodes[cluster]["kind"] == graph.nodes[n]["kind"] for n, cluster in cluster_of(result).items())


@given(st.data())
def test_any_small_graph_keeps_its_types_apart_at_every_level(data):
    kinds = data.draw(st.lists(st.sampled_from("abc"), min_size=4, max_size=16))
    ends = st.integers(0, len(kinds) - 1)
    graph = nx.MultiGraph()
    graph.add_nodes_from((str(node), {"kind": kind}) for node, kind in enumerate(kinds))
    graph.add_edges_from((str(a), str(b)) for a, b in data.draw(st.lists(st.tuples(ends, ends), max_size=20)))
    counts = sorted(data.draw(st.sets(st.integers(len(set(kinds)), len(kinds)), min_size=1, max_size=2)))[::-1]
    how, preserve = (data.draw(st.sampled_from(each)) for each in ([None, "keep", "drop"], ["roles", "structure"]))
    result = lspool_cli.pool(graph, node_type="kind", nodes=counts, preserve=preserve, small_components=how)
    for level, (count, coarse) in enumerate(zip(counts, result.graphs, strict=True)):
        kind_of = dict(zip(coarse.names, coarse.node_data["kind"], strict=True))
        assert set(kind_of.values()) == set(kinds)
        assert all(kind_of[cluster] == kinds[int(node)] for node, cluster in cluster_of(result, level).items())
        if level == len(counts) - 1 and (how is None or (how, preserve) == ("keep", "roles")):
            assert coarse.node_count == count


def test_small_components_become_one_node_for_each_type():
    coarse = lspool_cli.pool(studio(strays=3), node_type="kind", nodes=8).to_networkx()
    assert [coarse.nodes[f"other {kind}"]["pool_size"] for kind in ("person", "film")] == [3, 3]
    assert coarse["other person"]["other film"]["weight"] == 9


def test_an_update_does_not_take_the_other_nodes_for_clusters():
    first = lspool_cli.pool(studio(strays=3), node_type="kind", nodes=8)
    first.assignment_table().write_csv("first.csv")
    second = lspool_cli.pool(studio(strays=3), node_type="kind", start_from="first.csv")
    assert cluster_of(second) == cluster_of(first)


@pytest.mark.parametrize(
    "options", [{"nodes": [12, 5]}, {"preserve": "spectrum", "levels": 2}, {"group_by": "genre"}, {"nodes": "auto"}]
)
def test_each_type_of_edge_keeps_its_own_weight(options):
    graph = studio()
    result = lspool_cli.pool(graph, node_type="kind", edge_type="verb", **options)
    cluster, expected = cluster_of(result), Counter()
    for source, target, data in graph.edges(data=True):
        expected[cluster[source], cluster[target], data["verb"]] += data["weight"]
    assert weights_by_type(result.to_networkx()) == expected


def test_typed_edges_split_the_spectral_weight_and_share_a_route():
    graph = nx.MultiGraph()
    for source, target in nx.convert_node_labels_to_integers(nx.grid_2d_graph(6, 6)).edges:
        graph.add_edge(source, target, mode="bus", weight=1.0, length=5.0 + source)
        graph.add_edge(source, target, mode="tram", weight=3.0, length=2.0 + source)
    summed, typed = (
        lspool_cli.pool(graph, nodes=8, preserve="spectrum", edge_type=name).to_networkx() for name in ("none", "mode")
    )
    assert typed.number_of_edges() == 2 * summed.number_of_edges()
    for source, target, data in typed.edges(data=True):
        whole, share = summed[source][target], 0.25 if data["mode"] == "bus" else 0.75
        assert data["spectral_weight"] == pytest.approx(share * whole["spectral_weight"], rel=1e-3)
        assert data["length"] == whole["length"]


def test_attributes_stay_with_their_type():
    graph = studio()
    nx.set_node_attributes(graph, {f"f{number}": number < 12 for number in range(24)}, "train_mask")
    options = {"aggregate": {"genre": "histogram", "born": "mean"}, "node_type": "kind", "edge_type": "verb"}
    coarse = lspool_cli.pool(graph, nodes=6, **options).to_networkx()
    own = {"person": {"name", "born"}, "film": {"title", "genre", "genre=a", "genre=b", "genre=c", "train_mask"}}
    for _, data in coarse.nodes(data=True):
        assert {name for name in data if not name.startswith("pool_")} == {"kind"} | own[data["kind"]]
    assert all(("scenes" in data) == (data["verb"] == "acts") for *_, data in coarse.edges(data=True))


def test_each_type_goes_by_its_own_name_attribute():
    result = lspool_cli.pool(studio(), node_type="kind", nodes=6, keep=["Film 7", "Person 3"])
    names = shown_names(result.graph).to_list()
    assert {"Film 7", "Person 3"} <= set(names)
    assert all(name.startswith(("Film ", "Person ")) for name in names)


def test_a_type_without_the_node_weight_counts_its_nodes():
    coarse = lspool_cli.pool(studio(), node_type="kind", nodes=2, node_weight="born").to_networkx()
    assert {data["kind"]: data["pool_size"] for _, data in coarse.nodes(data=True)} == {
        "film": 24,
        "person": sum(range(1950, 1974)),
    }


def test_a_pipe_remembers_the_types_and_the_summary_counts_them():
    graph = studio()
    lspool("pool", saved(graph), "--node-type", "KIND", "--edge-type", "verb", "--nodes", 12, "-o", "first.graphml")
    summary = json.loads(lspool("pool", "first.graphml", "--nodes", 2, "-o", "second.graphml", "--json").stdout)
    assert summary["preserve"] == "roles"
    assert [counts["after"] for counts in summary["node_types"].values()] == [1, 1]
    assert summary["edge_types"]["acts"]["after"] == 1
    totals = Counter()
    for *_, data in graph.edges(data=True):
        totals[data["verb"]] += data["weight"]
    assert {key[2]: weight for key, weight in weights_by_type(nx.read_graphml("second.graphml")).items()} == totals


def two_mode():
    return lspool_cli.read(
        put("likes.csv", "user,item\n" + "".join(f"u{n},i{n % 6}\nu{n},i{n % 5}\n" for n in range(20)))
    )


def test_sides_are_types_unless_communities_are_asked_for():
    assert is_two_mode(lspool_cli.pool(two_mode(), nodes=4).graph)
    for options in ({"preserve": "structure"}, {"node_type": "none"}, {"method": "heavy-edge"}):
        result = lspool_cli.pool(two_mode(), nodes=4, **options)
        assert node_type(result.graph) is None
        assert len({(node[0], cluster) for node, cluster in cluster_of(result).items()}) > 4
        assert [side[0] for side in result.graph.node_data["side"]] == [name[0] for name in result.graph.names]


@pytest.mark.parametrize("name", ["coarse.csv", "coarse.edges"])
def test_a_written_table_has_a_column_for_each_side(name):
    lspool_cli.write(lspool_cli.pool(two_mode(), nodes=12), name)
    back = lspool_cli.read(name)
    assert [{name[0] for name in back.names.gather(ends)} for ends in (back.source, back.target)] == [{"u"}, {"i"}]


def test_numbered_nodes_go_by_a_text_that_only_their_type_has():
    table = put("items.csv", "item,product\n1,Tea\n2,Jam\n")
    graph = lspool_cli.read(put("buys.csv", "user,item\n1,1\n2,2\n3,1\n"), node_table=table)
    assert set(shown_names(graph)) == {"user:1", "user:2", "user:3", "Tea", "Jam"}


def test_a_side_that_edges_stay_within_is_no_type():
    graph = nx.path_graph(6)
    nx.set_node_attributes(graph, dict(enumerate(["left"] * 3 + ["right"] * 3)), "side")
    assert lspool_cli.pool(graph, nodes=1).graph.node_count == 1


def test_a_purpose_that_cannot_merge_a_type_says_so():
    result = lspool_cli.pool(two_mode(), nodes=4, preserve="spectrum")
    assert result.graph.node_count == 26
    assert "26 have no link within their side" in result.notes[0]


def test_given_groups_are_split_by_type():
    groups = {name: "all" if name != "u0" else "first" for name in two_mode().names}
    assert set(lspool_cli.pool(two_mode(), partition=groups).graph.names) == {"first", "all/user", "all/item"}


def test_pajek_relations_are_types():
    path = put("g.net", '*Vertices 2\n*Arcs :1 "likes"\n1 2 2\n1 2 3\n*Arcs :2 "fears"\n1 2 7\n')
    coarse = lspool_cli.pool(lspool_cli.read(path), ratio=1).graph
    assert dict(zip(coarse.edge_data["relation"], coarse.weight, strict=True)) == {"likes": 5, "fears": 7}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"node_type": "sort"}, "--node-type sort is not an attribute; the nodes have kind"),
        ({"edge_type": "kind"}, "--edge-type kind is not an attribute; the edges have verb"),
        ({"node_type": "kind", "aggregate": {"kind": "max"}}, "because it holds the types"),
        ({"node_type": "kind", "method": "lspool"}, "--node-type works only with --method lspool-cover"),
    ],
)
def test_refusals_name_their_cause(options, cause):
    with pytest.raises(LspoolError, match=cause):
        lspool_cli.pool(studio(), **options)


def test_fewer_nodes_than_types_are_refused():
    assert "each of the 2 types in kind" in refusal("pool", saved(studio()), "--node-type", "kind", "--nodes", 1)


def test_the_first_distance_column_leads():
    graph = nx.path_graph(5)
    for name in ("length", "toll", "time"):
        nx.set_edge_attributes(graph, 2, name)
    assert lspool_cli.pool(graph, distance_column=["Time", "toll"]).rules.costs == ("time", "toll", "length")
