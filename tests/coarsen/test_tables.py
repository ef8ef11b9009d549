"""The reports that explain clusters: parents, distinctive values, cohesion and members."""

import networkx as nx
import numpy as np
import polars as pl
import pytest
from helpers import SAMPLES, multigraphs
from hypothesis import given, settings
from hypothesis import strategies as st

import lspool_cli
from lspool_cli.coarsen.distinctive import describe_clusters
from lspool_cli.coarsen.tables import hierarchy_table, members_table
from lspool_cli.graph.graph import Graph


def report(table, result):
    return table(result.source, result.graphs, result.assignments)


def unlinked(**columns):
    data, none = {name: pl.Series(values) for name, values in columns.items()}, np.zeros(0, np.int32)
    names = pl.Series(range(len(next(iter(data.values()))))).cast(pl.String)
    return Graph.single(names, none, none, None, False, node_data=data)


def describe(cluster, **columns):
    return describe_clusters(unlinked(**columns), np.array(cluster), np.zeros(max(cluster) + 1, int)).to_list()


@pytest.mark.parametrize(
    ("column", "phrase"),
    [
        (["PT"] * 16 + ["ES"] * 184, "a=PT 80% (all 8%)"),
        (["PT"] * 10 + [None] * 10 + [""] * 180, "a=PT 50% (all 5%)"),
        ([True] * 20 + [False, False, False, True] * 45, "a=true 100% (all 32%)"),
        ([7.0] * 20 + [1.0, float("nan")] * 90, "a=7 100% (all 10%)"),
        ([60.5] * 20 + [20.5] * 180, "a mean 60.5 (all 24.5)"),
        (["1.5"] * 10 + [None] * 100 + ["11.5"] * 90, "a mean 1.5 (all 10.5)"),
        ([2020.2] * 20 + [2020.5] * 180, "a mean 2020.2 (all 2020.5)"),
    ],
)
def test_a_value_that_sets_a_cluster_apart(column, phrase):
    assert describe([0] * 20 + [1] * 180, a=column)[0] == [phrase]


def test_the_most_telling_values_come_first():
    columns = {f"k{count}": ["u"] * count + ["v"] * (200 - count) for count in (10, 20, 5, 15)}
    assert describe([0] * 20 + [1] * 170 + [-1] * 10, **columns)[0] == [
        "k20=u 100% (all 10%)",
        "k15=u 75% (all 8%)",
        "k10=u 50% (all 5%)",
    ]


def test_identities_masks_and_own_attributes_are_never_listed():
    first = [True] * 50 + [False] * 50
    columns = {"id": range(100), "train_mask": first, "pool_score": np.linspace(0, 1, 100)}
    columns |= {"name": ["Smith"] * 20 + [f"n{n}" for n in range(80)], "split": np.where(first, "train", "test")}
    assert describe([0] * 50 + [1] * 50, **columns) == [[], []]


@pytest.mark.parametrize("size", [1, 2, 3, 5, 50])
def test_chance_and_outliers_set_no_cluster_apart(size):
    random = np.random.default_rng(size)
    columns = {"kind": random.choice(list("abcdefgh"), 3000), "flag": random.random(3000) < 0.1}
    columns |= {"wealth": random.pareto(0.7, 3000), "height": random.normal(size=3000)}
    assert not any(describe(np.arange(3000) // size, **columns))


def test_each_graph_of_a_dataset_is_its_own_whole():
    dataset = Graph.join([unlinked(a=["u"] * 20 + ["v"] * 20, b=[0.5] * 40), unlinked(a=["w"] * 40, b=[9.5] * 40)])
    phrases = describe_clusters(dataset, np.arange(80) // 20, np.array([0, 0, 1, 1])).to_list()
    assert phrases == [["a=u 100% (all 50%)"], ["a=v 100% (all 50%)"], [], []]


def test_every_level_refers_to_the_original_graph():
    graph = nx.les_miserables_graph()
    graph["Valjean"]["Javert"]["weight"] = -17
    absolute = nx.Graph((a, b, {"weight": abs(weight)}) for a, b, weight in graph.edges(data="weight"))
    result = lspool_cli.pool(graph, nodes=4, levels=3)
    members = report(members_table, result)
    assert members.columns == ["graph", "node", "cluster_1", "cluster_2", "cluster_3"]
    for row in report(hierarchy_table, result).iter_rows(named=True):
        inside = members.filter(pl.col(f"cluster_{row['level']}") == row["cluster"])
        nodes = inside["node"].to_list()
        leaving = nx.cut_size(absolute, nodes, weight="weight") / nx.volume(absolute, nodes, "weight")
        assert row["cohesion"] == pytest.approx(1 - leaving) and row["size"] == len(nodes)
        assert {row["parent"]} == (set(inside[f"cluster_{row['level'] + 1}"]) if row["level"] < 3 else {None})


def test_new_columns_follow_the_attributes_and_take_none_of_their_names():
    graph = nx.karate_club_graph()
    for name in ("parent", "node", "cluster_1"):
        nx.set_node_attributes(graph, "x", name)
    result = lspool_cli.pool(graph, group_by="club")
    clusters, members = report(hierarchy_table, result), report(members_table, result)
    assert clusters.columns[:7] == ["graph", "level", "cluster", "size", "internal_weight", "top_members", "club"]
    assert clusters.columns[-3:] == ["parent", "distinctive", "cohesion"] and "parent_" in clusters.columns
    assert sorted(clusters["distinctive"]) == ["club=Mr. Hi 100% (all 50%)", "club=Officer 100% (all 50%)"]
    assert members.columns == ["graph", "node", "club", "parent", "node_", "cluster_1_", "cluster_1"]
    assert members["cluster_1"].to_list() == [club for _, club in graph.nodes(data="club")]


def test_a_dataset_has_a_row_for_every_node():
    result = lspool_cli.pool(lspool_cli.read(SAMPLES / "MOTIFS"), levels=2)
    clusters = report(hierarchy_table, result)
    children = clusters.filter(level=1).group_by("graph", cluster="parent").agg(pl.col("size").sum())
    assert sorted(children.rows()) == sorted(clusters.filter(level=2).select("graph", "cluster", "size").rows())
    assert report(members_table, result).height == result.source.node_count


@settings(max_examples=25)
@given(multigraphs(), st.sampled_from(["lspool-cover", "lspool"]))
@pytest.mark.filterwarnings("error")
def test_cohesion_is_a_share(graph, method):
    cohesion = report(hierarchy_table, lspool_cli.pool(graph, ratio=0.5, method=method))["cohesion"]
    assert cohesion.drop_nulls().is_between(0, 1).all()
