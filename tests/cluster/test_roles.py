"""--preserve roles: who links to whom, and how its clusters are steered."""

from collections import Counter
from itertools import product
from unittest.mock import patch

import networkx as nx
import numpy as np
import pytest
from helpers import SAMPLES, lspool, multigraphs, rows
from hypothesis import given
from hypothesis import strategies as st

import lspool_cli

RATINGS, FILMS, WEB = (SAMPLES / name for name in ("ratings.csv", "films.csv", "food-web.csv"))


def pool(graph, **options):
    return lspool_cli.pool(graph, preserve="roles", **options)


def clusters(result, level=1):
    """Each cluster's members, by its name."""
    found = {}
    for node, cluster in result.assignment_table().filter(level=level).select("node", "cluster").rows():
        found.setdefault(cluster, set()).add(node)
    return found


def planted(roles=6, size=30, directed=True, chance=0.4, seed=0):
    """A ring of roles, each linked to the next and never to itself. Node n has the role n // size."""
    links = np.roll(np.eye(roles), 1, axis=1)
    links = links if directed else links + links.T
    edges = nx.stochastic_block_model([size] * roles, chance * links, seed=seed, directed=directed).edges
    return nx.DiGraph(edges) if directed else nx.Graph(edges)


def are_pure(found, size=30):
    return all(len({int(node) // size for node in members}) == 1 for members in found.values())


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(("roles", "nodes"), [(6, 6), (6, "auto"), (17, "auto")])
def test_planted_roles_are_found_and_named_after_the_strongest(directed, roles, nodes):
    graph = planted(roles, directed=directed)
    found = clusters(pool(graph, nodes=nodes))
    assert len(found) == roles and are_pure(found)
    for name, members in found.items():
        assert graph.degree[int(name)] == max(graph.degree[int(node)] for node in members)


def test_a_random_graph_has_one_role():
    assert pool(nx.gnm_random_graph(300, 2000, 1), nodes="auto").graph.node_count == 1


def test_weights_tell_roles_apart():
    graph = nx.complete_graph(40)
    nx.set_edge_attributes(graph, {(a, b): 9e12 if a // 20 != b // 20 else 1e12 for a, b in graph.edges}, "weight")
    assert are_pure(clusters(pool(graph, nodes=2)), 20)


def test_pure_senders_stay_apart_from_pure_receivers():
    chain = nx.DiGraph((a, b) for a, b in product(range(90), repeat=2) if b // 30 == a // 30 + 1)
    for nodes in 3, "auto":
        assert sorted(map(len, (found := clusters(pool(chain, nodes=nodes))).values())) == [30] * 3 and are_pure(found)


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
def test_relations_tell_roles_apart(kind):
    graph = kind(nx.complete_graph(40))
    nx.set_edge_attributes(graph, {(a, b): "ally" if a // 20 == b // 20 else "foe" for a, b in graph.edges}, "tie")
    assert are_pure(clusters(pool(graph, nodes=2, edge_type="tie")), 20)


def test_beyond_the_table_twins_merge_first(monkeypatch):
    monkeypatch.setattr("lspool_cli.cluster.block_search.MOST_BLOCKS", 10)
    halves = nx.random_regular_graph(5, 100, 1)
    twins = nx.Graph((2 * a + i, 2 * b + j) for a, b in halves.edges for i, j in product((0, 1), repeat=2))
    found = clusters(pool(twins, ratio=0.5))
    assert len(found) == 100 and are_pure(found, 2)


def test_a_stronger_centre_has_a_higher_score():
    graph = planted()
    coarse = pool(graph, nodes=40).graph
    degrees = [graph.degree[int(name)] for name in coarse.names.gather(coarse.node_data["pool_score"].arg_sort())]
    assert degrees == sorted(degrees) and degrees[0] < degrees[-1]


def test_levels_nest():
    result = pool(planted(), nodes=[20, 6, 2])
    assert [len(clusters(result, level)) for level in (1, 2, 3)] == [20, 6, 2]
    assert are_pure(clusters(result, 1))


@pytest.mark.parametrize("options", [{"max_size": 19}, {"min_size": 15}, {"min_size": 16, "max_size": 20}])
def test_size_bounds_hold_at_the_count(options):
    sizes = [len(members) for members in clusters(pool(planted(), nodes=10, **options)).values()]
    assert len(sizes) == 10 and options.get("min_size", 1) <= min(sizes) and max(sizes) <= options.get("max_size", 180)


def test_a_side_makes_up_for_clusters_that_the_other_is_too_small_for():
    found = clusters(pool(lspool_cli.read(RATINGS, bipartite=True), nodes=10, min_size=33))
    assert len(found) == 10 and min(map(len, found.values())) >= 33


def test_kept_nodes_separating_values_and_node_weights():
    graph = planted()
    nx.set_node_attributes(graph, {node: {"odd": node % 2, "people": 1 + node % 5} for node in graph})
    found = clusters(pool(graph, nodes=14, keep=["0", "2"], separate_by="odd", node_weight="people", max_size=50))
    assert len(found) == 14 and {"0", "2"} <= found.keys()
    for members in found.values():
        assert len({int(node) % 2 for node in members}) == 1 and sum(1 + int(node) % 5 for node in members) <= 50


def test_small_components_become_one_node_or_none():
    graph = planted()
    graph.add_edges_from([(200, 201), (202, 203)])
    found = clusters(pool(graph, nodes=7))
    assert found.pop("other") == {"200", "201", "202", "203"} and len(found) == 6 and are_pure(found)
    assert pool(graph, nodes=6, small_components="drop").graph.node_data["pool_size"].to_list() == [30] * 6


def test_an_update_keeps_the_names_and_places_new_nodes():
    graph = planted()
    earlier = pool(graph.subgraph(node for node in graph if node % 3), nodes=6)
    earlier.assignment_table().write_csv("earlier.csv")
    found = clusters(pool(graph, start_from="earlier.csv"))
    assert are_pure(found) and found.keys() == clusters(earlier).keys()
    assert all(members <= found[name] for name, members in clusters(earlier).items())
    assert [pool(graph, start_from="earlier.csv", nodes=count).graph.node_count for count in (4, 9)] == [4, 9]


@given(multigraphs(), st.integers(1, 8) | st.just("auto"), st.sampled_from([0, 1000]))
def test_any_graph_gets_its_count(graph, nodes, most_blocks):
    with patch("lspool_cli.cluster.block_search.MOST_BLOCKS", most_blocks):
        result = pool(graph, nodes=nodes, small_components="keep")
    assert sum(map(len, clusters(result).values())) == len(graph)
    assert nodes == "auto" or result.graph.node_count == min(nodes, len(graph))


def test_each_graph_of_a_dataset_is_pooled_as_if_alone():
    dataset = lspool_cli.read(SAMPLES / "MOTIFS").subset(np.arange(6))
    together = pool(dataset, nodes=5).graph
    alone = [pool(dataset.subset(np.array([number])), nodes=5).graph for number in range(6)]
    assert together.sizes.tolist() == [5] * 6 and together.names.to_list() == [n for g in alone for n in g.names]


def test_the_sides_share_the_count_by_what_they_tell():
    """By their sizes, the 100 films would get at most three of ten clusters, but they have five genres."""
    lspool("pool", RATINGS, "--bipartite", "--preserve", "roles", "--nodes", 10, "--assignment", "a.csv")
    cluster, genres = {row["node"]: row["cluster"] for row in rows("a.csv")}, {}
    for film in rows(FILMS):
        genres.setdefault(cluster[f"film:{film['film']}"], Counter()).update([film["genre"]])
    assert len(genres) == 5 and sum(max(counts.values()) for counts in genres.values()) >= 97
    assert not genres.keys() & {name for node, name in cluster.items() if node.startswith("user:")}


def test_plants_and_hunters_of_the_sample_web_stay_apart():
    web = lspool_cli.read(WEB, directed=True)
    assert {"seal", "dolphin", "shark", "cormorant", "heron", "osprey"} in clusters(pool(web, nodes=8)).values()
    assert not any({"kelp", "shark"} <= members for members in clusters(pool(web, nodes="auto")).values())


def test_the_cores_do_not_matter(monkeypatch):
    graph, found = nx.gnm_random_graph(2000, 60_000, 1, directed=True), []
    for threads in "14":
        monkeypatch.setenv("LSPOOL_THREADS", threads)
        found.append(clusters(pool(graph, nodes=5)))
    assert found[0] == found[1]
