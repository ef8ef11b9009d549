"""Models that measure edges: trained on example groups, or on labels of nodes."""

import json
import subprocess
import sys
from collections import Counter
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
import torch
from helpers import ROOT, SAMPLES, json_lines, lspool, put, refusal, rows, saved
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import lspool_cli
from lspool_cli.layers import Network
from lspool_cli.nn.examples import measure_agreement
from lspool_cli.nn.features import Schema
from lspool_cli.nn.ops import SINGLE
from lspool_cli.nn.pairs import PairInputs, describe_pairs


def chain(seed, length=8):
    """A path whose groups have 2 to 5 nodes. Each starts at a head and ends at a tail, which the links do not show."""
    graph = nx.Graph()
    for number, size in enumerate(np.random.default_rng(seed).integers(2, 6, length)):
        for kind in ["head", *["body"] * (size - 2), "tail"]:
            graph.add_node(len(graph), kind=kind, bead=f"b{number}")
    nx.add_path(graph, list(graph))
    return graph


def without(graph, name):
    for values in (graph := graph.copy()).nodes.values():
        del values[name]
    return graph


def clusters_of(graph, **options):
    return lspool_cli.pool(graph, **options).members_table().select(r"^cluster_\d+$").to_series(-1).to_list()


def beads_of(graph):
    return [bead for _, bead in graph.nodes(data="bead")]


def papers():
    """A graph in which the links say little about the class and a feature says much."""
    random = np.random.default_rng(0)
    graph = nx.random_regular_graph(8, 300, seed=0)
    for node, values in graph.nodes.items():
        values.update(topic=f"t{node % 3}", **{f"word{n}": (node % 3 == n) + random.normal(0, 0.2) for n in range(3)})
    return graph


@pytest.fixture(scope="module")
def beads(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "beads.safetensors"
    lspool_cli.train([chain(seed) for seed in range(40)], path, groups="bead", epochs=15)
    return path


@pytest.fixture(scope="module")
def topics():
    return lspool_cli.train(papers(), target="topic", epochs=10)


def test_a_folder_of_examples_teaches_groups_that_a_new_graph_gets_without_torch():
    for seed in range(30):
        saved(chain(seed), f"known/{seed}.graphml")
    (report,) = json_lines("train", "known", "--groups", "bead", "--epochs", 15, "-o", "m.safetensors")
    assert (report["metric"], report["features"], report["metrics"]["test"]["ari"]) == ("ari", "kind", 1)
    assert report["clusters"]["untrained"] == report["baseline"]["test"] < 0.7

    new = chain(99, length=30)
    arguments = ["pool", saved(without(new, "bead")), "-w", "m.safetensors", "--members", "m.csv", "-o", "o.graphml"]
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "lspool_cli", *arguments], capture_output=True)
    assert done.returncode == 0 and b" torch" not in done.stderr
    assert adjusted_rand_score(beads_of(new), [row["cluster_1"] for row in rows("m.csv")]) == 1
    assert "use lspool pool -w" in refusal("predict", "in.graphml", "-w", "m.safetensors")


def test_a_centre_is_the_best_scoring_member(beads):
    result = lspool_cli.pool(chain(50, length=30), weights=beads)
    scores, members = result.scores_table(), result.members_table()
    for (name,), own in members.with_columns(scores["score"]).group_by("cluster_1"):
        assert own.filter(node=name)["score"][0] == own["score"].max()
    threes = members.filter(members["bead"].is_in([bead for bead, n in Counter(members["bead"]).items() if n == 3]))
    assert set(threes.filter(threes["node"] == threes["cluster_1"])["kind"]) == {"body"}  # its local set is the group


def test_another_count_splits_the_groups_or_merges_them_whole(beads):
    graph = chain(60, length=12)
    finer, coarser = (clusters_of(graph, weights=beads, nodes=count) for count in (20, 5))
    assert len(set(finer)) == len(set(zip(finer, beads_of(graph), strict=True))) == 20
    assert len(set(coarser)) == 5 and len(set(zip(coarser, beads_of(graph), strict=True))) == 12


def test_start_from_keeps_the_names_and_new_groups_stay_apart(beads):
    known, grown = chain(62, length=30), nx.disjoint_union(chain(62, length=30), chain(63, length=30))
    earlier = [f"old {name}" for name in clusters_of(known, weights=beads)]
    put("m.csv", "node,cluster\n" + "".join(f"{node},{name}\n" for node, name in enumerate(earlier)))
    found = clusters_of(grown, weights=beads, start_from="m.csv")
    assert found == earlier + clusters_of(grown, weights=beads)[len(known) :]


@pytest.mark.parametrize("kind", ["beads", "topics"])
def test_sizes_levels_and_steering_work_as_without_a_model(kind, request):
    model, graph = request.getfixturevalue(kind), chain(61, length=30) if kind == "beads" else papers()
    first, second = map(str, list(graph)[:2])
    assert [level.node_count for level in lspool_cli.pool(graph, weights=model, nodes=[40, 9, 3]).graphs] == [40, 9, 3]
    assert len(lspool_cli.pool(graph, weights=model, ratio=0.5, levels=3).levels) == 3
    assert max(Counter(clusters_of(graph, weights=model, nodes="auto", max_size=3)).values()) <= 3
    assert min(Counter(clusters_of(graph, weights=model, nodes="auto", min_size=6)).values()) >= 6
    assert {first, second} <= set(clusters_of(graph, weights=model, nodes=6, keep=[first, second]))
    graph.add_nodes_from((name, graph.nodes[0]) for name in "abc")
    assert clusters_of(graph, weights=model, nodes=6, small_components="merge")[-3:] == ["other"] * 3
    assert clusters_of(graph, weights=model, nodes=[12, 4], small_components="drop")[-3:] == [None] * 3


def test_a_model_of_labels_keeps_the_classes_of_an_unlabelled_graph_apart(topics):
    def purity(**options):
        found = clusters_of(without(papers(), "topic"), nodes=12, **options)
        votes = Counter(zip(found, (topic for _, topic in papers().nodes(data="topic")), strict=True))
        return sum(max(n for (own, _), n in votes.items() if own == cluster) for cluster in set(found)) / 300

    assert purity(weights=topics) > 0.9 and purity() < 0.6
    assert topics.report.clusters.trained > topics.report.clusters.untrained + 0.2


def test_a_note_tells_of_a_model_whose_clusters_are_worse(topics):
    """The links show the classes, and the one feature is noise."""
    graph, random = nx.random_partition_graph([20] * 15, 0.4, 0.01, seed=0), np.random.default_rng(0)
    for values in graph.nodes.values():
        values["noise"] = random.normal()
    report = lspool_cli.train(graph, target="block", epochs=3, config=put("c.yaml", "split: [0.2, 0.3, 0.5]")).report
    note = "by their purity, pool's clusters are better without this model than with it"
    assert report.clusters.trained < report.clusters.untrained and note in report.notes
    assert note not in topics.report.notes


def test_a_node_is_weighed_apart_from_its_neighbours():
    """A node's class is whether its value is above its neighbours' mean, which a sum over both cannot tell."""
    graph, values = nx.random_regular_graph(4, 600, seed=1), np.random.default_rng(0).normal(size=600)
    for node in graph:
        graph.nodes[node].update(value=values[node], peak=bool(values[node] > values[list(graph[node])].mean()))
    assert lspool_cli.train(graph, target="peak", epochs=15).report.metrics.parts["test"].value > 0.88


def test_a_released_model_of_node_labels_keeps_its_predictions_and_with_scores_its_clusters():
    """The file, and the values that it gave when it was written, must never be made again."""
    graph, model = lspool_cli.read(SAMPLES / "karate.graphml"), ROOT / "tests/models/format-3-nodes.safetensors"
    expected = json.loads(model.with_suffix(".json").read_text())
    assert lspool_cli.predict(graph, model).table["probability_Officer"][:4].to_list() == pytest.approx(
        expected["probabilities"], rel=1e-6
    )
    assert clusters_of(graph, weights=model, preserve="scores") == expected["clusters"]
    assert "needs --weights" in refusal("pool", SAMPLES / "karate.graphml", "--preserve", "scores", status=2)


def test_one_graph_with_gaps_learns_from_texts_that_match_and_never_from_a_copy_of_the_groups():
    graph = nx.Graph(nx.circulant_graph(600, [1, 2]))
    for node, values in graph.nodes.items():
        values |= {"code": f"{'cC'[node % 2]}{node // 4} ", "twin": node // 4 * 7}
        values |= {"code": "", "account": ""} if node == 9 else {"account": f"a{node // 4}"} if node < 400 else {}
    graph.nodes[5]["code"] = "mistyped"
    del graph.nodes[30]["twin"]
    model = lspool_cli.train(graph, groups="account", epochs=15)
    assert [feature.name for feature in (*model.schema.node, *model.schema.edge) if feature.kind != "structural"] == [
        "code"
    ]
    assert any("201 of 600 nodes have no account" in note for note in model.report.notes)
    assert "twin repeats the groups, and so is no feature" in model.report.notes
    assert adjusted_rand_score(np.arange(400, 600) // 4, clusters_of(graph, weights=model)[400:]) > 0.95
    with pytest.raises(lspool_cli.LspoolError, match="twin names the groups"):
        lspool_cli.train(graph, groups="account", features="twin")
    with pytest.raises(lspool_cli.LspoolError, match="need the node attribute code"):
        lspool_cli.pool(without(graph, "code"), weights=model)


@pytest.mark.parametrize(
    ("groups", "cause"),
    [
        ("aaaaaa", "nothing shows where a group ends"),
        ("abcdef", "no edge lies inside"),
        ("a b c ", "no edge joins two nodes that both have"),
    ],
)
def test_examples_that_teach_nothing_are_refused(groups, cause):
    graph = nx.path_graph(6)
    nx.set_node_attributes(graph, dict(enumerate(groups)), "team")
    assert cause in refusal("train", saved(graph), "--groups", "team")


def test_options_that_do_not_go_with_groups_are_refused(beads):
    path = saved(chain(0))
    for option in ["--ratio", 0.5], ["--target", "kind"], ["--method", "diffpool"], ["--metric", "auc"]:
        assert "--groups" in refusal("train", path, "--groups", "bead", *option, status=2)
    assert "is not a node attribute" in refusal("train", path, "--groups", "team")
    assert "leave out --preserve" in refusal("pool", path, "-w", beads, "--preserve", "spectrum", status=2)


def test_groups_that_are_not_connected_are_named_in_a_note():
    graphs = [chain(seed) for seed in range(12)]
    for values in graphs[0].nodes.values():
        values["bead"] = values["bead"].replace("b7", "b0")
    assert "1 of 95 groups are not connected" in lspool_cli.train(graphs, groups="bead", epochs=1).report.notes[0]


def test_odd_graphs_get_groups_too(beads):
    tangled = nx.MultiDiGraph(chain(3))
    tangled.add_edges_from([(0, 0), (0, 1), (1, 0)])
    assert clusters_of(tangled, weights=beads) == clusters_of(chain(3), weights=beads)
    apart = nx.create_empty_copy(chain(3))
    assert len(set(clusters_of(apart, weights=beads))) == len(apart)
    assert lspool_cli.pool(nx.Graph(), weights=beads).graph.node_count == 0


def test_numpy_gives_the_torch_networks_odds(beads):
    model = lspool_cli.load_model(beads)
    inputs = describe_pairs(lspool_cli.read(saved(chain(7, length=1500))), model.schema)[0]  # several blocks of rows
    ours = model.group_network()(SINGLE, inputs)
    with torch.no_grad():
        theirs = Network.of(model)(PairInputs(inputs.pairs, torch.tensor(inputs.x), torch.tensor(inputs.e)))
    assert np.allclose(ours.first_odds, theirs.first_odds, atol=1e-3)
    assert np.allclose(ours.scores.score, theirs.scores.score, atol=1e-3)
    lspool("export", beads, "-o", "card.yaml")


def test_a_resumed_run_gives_the_same_model():
    def stop(_, epoch):
        if epoch.epoch == 2:
            raise KeyboardInterrupt

    graphs, options = [chain(seed) for seed in range(12)], {"groups": "bead", "epochs": 4}
    with pytest.raises(KeyboardInterrupt):
        lspool_cli.train(graphs, "m.safetensors", progress=stop, **options)
    resumed = lspool_cli.train(graphs, "m.safetensors", resume=True, **options)
    assert resumed.to_bytes() == lspool_cli.train(graphs, **options).to_bytes()


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1, max_size=14))
def test_rings_and_common_neighbours_are_those_of_networkx(edges):
    graph = nx.empty_graph(10)
    graph.add_edges_from(edges)
    inputs = describe_pairs(lspool_cli.pool(graph, ratio=1).source, Schema((), ()))[0]
    for low, high, facts in zip(inputs.pairs.low.tolist(), inputs.pairs.high.tolist(), inputs.e, strict=True):
        rest = nx.restricted_view(graph, [], [(low, high)])
        ring = min(nx.shortest_path_length(rest, low, high) + 1, 7) if nx.has_path(rest, low, high) else 0
        assert facts[:5].tolist() == [ring == size for size in (4, 5, 6, 7, 3)]
        assert np.expm1(facts[5]) == pytest.approx(len(set(graph[low]) & set(graph[high]) - {low, high}), abs=1e-5)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.booleans()), min_size=2, max_size=12))
def test_the_agreement_is_the_adjusted_rand_index_of_the_scored_pairs(nodes):
    group, cluster, scored = map(np.array, zip(*nodes, strict=True))
    owner, every = np.zeros(len(group), np.int32), np.ones(len(group), bool)
    assert measure_agreement(owner, 1.0 * group, cluster, every) == pytest.approx(adjusted_rand_score(group, cluster))
    pairs = [(a[0] == b[0], a[1] == b[1]) for a, b in combinations(nodes, 2) if a[2] or b[2]]
    if pairs:
        grouped, clustered, both = (sum(map(pick, pairs)) for pick in (lambda p: p[0], lambda p: p[1], all))
        chance = grouped * clustered / len(pairs)
        expected = (both - chance) / room if (room := (grouped + clustered) / 2 - chance) else 1
        assert measure_agreement(owner, 1.0 * group, cluster, scored) == pytest.approx(expected)
