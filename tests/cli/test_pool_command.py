"""Sizes, attributes, reports, errors and outputs of `lspool pool`."""

import json
import os
import pty
import select
import subprocess
from pathlib import Path

import igraph
import networkx as nx
import polars as pl
import pytest
from helpers import AWKWARD_NAMES, LSPOOL, SAMPLES, json_lines, lspool, pooled, put, refusal, rows, saved

import lspool_cli

KARATE = SAMPLES / "karate.graphml"


@pytest.mark.parametrize("method", ["lspool-cover", "lspool"])
@pytest.mark.parametrize(
    ("size", "options", "kept"),
    [
        (50, ["--ratio", 1], 50),
        (50, ["--ratio", 0.3], 15),
        (100, ["--ratio", 0.07], 7),
        (4, ["--nodes", 10], 4),
        (64, ["--nodes", 4, "--levels", 2], 4),
    ],
)
def test_sizes_are_exact(method, size, options, kept):
    assert len(pooled(saved(nx.path_graph(size)), "--method", method, *options)) == kept


@pytest.mark.parametrize("method", ["lspool-cover", "lspool", "diffpool"])
@pytest.mark.parametrize(
    "graph", [nx.Graph(), nx.empty_graph(1), nx.empty_graph(4), nx.path_graph(2), nx.path_graph(3)]
)
def test_tiny_graphs(method, graph):
    result = lspool_cli.pool(graph, method=method, levels=2)
    lspool_cli.write(result, "o.graphml")
    assert (len(graph) > 0) <= len(nx.read_graphml("o.graphml")) <= len(graph)
    assert (
        set(result.assignment_table()["node"])
        == set(result.scores_table()["node"][: len(graph)])
        == set(map(str, graph))
    )


def test_two_levels_lift_back_to_every_node():
    (summary,) = json_lines("pool", saved(nx.cycle_graph(8)), "--levels", 2, "--assignment", "a.csv", "-o", "o.graphml")
    assert [level["nodes"] for level in summary["levels"]] == [4, 2]
    assert [row["level"] for row in rows("a.csv")] == ["1"] * 8 + ["2"] * 8
    values = put("v.csv", "node,side\n" + "".join(f"{node},s{node}\n" for node in nx.read_graphml("o.graphml")))
    lspool("lift", values, "--assignment", "a.csv", "-o", "l.csv")
    assert [row["side"] for row in rows("l.csv")] == [f"s{row['cluster']}" for row in rows("a.csv")[8:]]


def test_self_loop_counts_as_internal_weight():
    coarse = pooled(put("g.txt", "a b 1\nb c 2\nc a 4\na a 8\n"))
    assert coarse.size("weight") + sum(weight for _, weight in coarse.nodes(data="pool_internal_weight")) == 15


def attributed():
    """Two sides of three nodes, and three edges between them."""
    graph = nx.Graph(title="kept")
    graph.add_node("a", side="L", mass=1.0, label=7, tag="x", text="10", pool_size=4)
    graph.add_node("b", side="L", mass=2.0, label=9, tag="y", text="20", pool_size=1)
    graph.add_node("c", side="L", label=9, tag="z", text="31", pool_size=1)
    graph.add_nodes_from([("d", {"tag": "p"}), ("e", {"tag": "q"}), ("f", {"tag": "r"})], side="R")
    graph.add_edges_from(["ab", "bc", "de", "ef"], weight=1.0)
    for (a, b), weight, road, length in (
        ("ad", 1.0, "lane", 1.0),
        ("be", 5.0, "motorway", 2.0),
        ("cf", 2.0, "track", 6.0),
    ):
        graph.add_edge(a, b, weight=weight, road=road, length=length)
    return saved(graph)


def test_attributes_carry_over():
    coarse = pooled(attributed(), "--separate-by", "side", "--nodes", 2)
    (_, left), (centre, right) = coarse.nodes.items()
    assert (left["mass"], left["label"], left["tag"], left["text"], left["pool_size"]) == (
        pytest.approx(1.2),
        7,
        "y",  # text that identifies a node is the centre's
        "20",
        6,
    )
    assert right["tag"] == {"d": "p", "e": "q", "f": "r"}[centre] and "mass" not in right
    (edge,) = coarse.edges.values()
    assert (edge["weight"], edge["road"], edge["length"]) == (8, "motorway", 3)
    assert coarse.graph["title"] == "kept"


def test_aggregate_rules():
    rules = ["--aggregate", "text=sum,length=max", "--aggregate", "label=mean", "--aggregate", "mass=min,tag=max"]
    coarse = pooled(attributed(), "--separate-by", "side", "--nodes", 2, *rules)
    left = next(iter(coarse.nodes.values()))
    assert (left["text"], left["label"], left["mass"], left["tag"]) == (61, pytest.approx(46 / 6), 1, "z")
    assert [length for *_, length in coarse.edges(data="length")] == [6]


def test_output_opens_in_igraph_and_the_summary_tells_the_story():
    summary = lspool(
        "pool", SAMPLES / "karate.edges", "--node-table", SAMPLES / "karate-nodes.csv", "-o", "o.graphml"
    ).stderr
    coarse = igraph.Graph.Read_GraphML("o.graphml")
    assert (coarse.vcount(), sum(coarse.vs["pool_size"]), set(coarse.vs["club"])) == (17, 34, {"Mr. Hi", "Officer"})
    assert all(
        word in summary
        for word in (
            "34",
            "17",
            "components",
            "100.0%",
            "Largest clusters",
            "club (commonest value)",
            "weights from column 3",
        )
    )


def imported(*arguments):
    lines = lspool(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr.splitlines()
    return {line.split()[-1].partition(".")[0] for line in lines if line.startswith("import time:")}


@pytest.mark.parametrize(
    ("model", "options", "origin"),
    [
        (None, [], "the multilevel engine, without training"),
        (None, ["--method", "lspool"], "LSPool's rule on untrained scores"),
        (None, ["--group-by", "club"], "the groups that you gave"),
        ("lspool-cover", [], "LSPool's learned scores"),
        ("lspool-cover", ["--preserve", "spectrum"], "the multilevel engine, around centres that LSPool's learned"),
        ("diffpool", [], "the trained network"),
    ],
)
def test_the_summary_says_what_made_the_clusters(model, options, origin, trained):
    weights = ["-w", trained(model)] if model else []
    assert f"Clusters from: {origin}" in lspool("pool", KARATE, *weights, *options, "-o", "o.graphml").stderr


def test_pool_never_imports_torch(trained):
    for method in ("lspool", "diffpool"):
        packages = imported("pool", KARATE, "-w", trained(method))
        assert "numpy" in packages and "torch" not in packages


@pytest.mark.parametrize("options", [[], ["-q", "--out-dir", "out"]])
def test_a_small_run_imports_no_library_that_it_does_not_use(options):
    unused = {"torch", "networkx", "matplotlib", "sklearn", "yaml", "psutil", "pandas", "dask"}
    assert imported("pool", KARATE, *options) & {"numpy", *unused} == {"numpy"}


def test_help_imports_no_numerical_library():
    assert imported("--help") & {"typer", "numpy", "polars"} == {"typer"}


def test_names_stay_text():
    source = saved(nx.path_graph([*AWKWARD_NAMES[:4], "-3"]))
    summary = lspool(
        "pool", source, "--ratio", 1, "--assignment", "a.csv", "--scores", "s.parquet", "-o", "o.csv"
    ).stderr
    assert all(name in summary for name in AWKWARD_NAMES[:4])
    assert [row["node"] for row in rows("a.csv")] == ["'=1+1", "[bold]", "<script>", "$x^$", "-3"]
    assert pl.read_parquet("s.parquet")["node"][0] == "=1+1" and "=1+1" in lspool_cli.read("o.csv").names
    lspool("lift", put("v.csv", "node,note\n'=1+1,@sum\n"), "--assignment", "a.csv", "-o", "l.jsonl")
    assert pl.read_ndjson("l.jsonl").row(0) == ("=1+1", "@sum")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--ratio", "0"], "above 0"),
        (["--ratio", "nan"], "above 0"),
        (["--ratio", ".5", "--nodes", "3"], "not both"),
        (["--method", "metis"], "lspool-cover"),
        (["--method", "lspool", "--separate-by", "club"], "only with --method lspool-cover"),
        (["--aggregate", "club"], "ATTR=RULE"),
        (["-o", "o.unknown"], "--to"),
        (["--scores", "s.xlsx"], ".csv"),
        (["-o", "same.csv", "--scores", "./same.csv"], "two outputs"),
        (["-o", "-", "--json"], "stdout"),
        (["--bogus"], "--bogus"),
        (["--nodes", "5x"], "or auto, not '5x'"),
        (["--out-dir", ""], "--out-dir must be a path"),
        (["-o", "a.csv", "-o", "a.gml", "--to", "gexf"], "leave out --to"),
        (["-o", "a.csv", "--color-by", "club"], "needs a picture"),
    ],
)
def test_bad_usage(options, cause):
    assert cause in refusal("pool", KARATE, *options, status=2)


def test_unknown_attribute_lists_the_known_ones():
    assert "no node attribute is called clb; the nodes have club" in refusal("pool", KARATE, "--separate-by", "clb")


def test_an_input_is_never_replaced():
    source = put("g.csv", "a,b\n")
    os.symlink("g.csv", "link.csv")
    for options in (["-o", "./g.csv"], ["--scores", "link.csv"], ["--out-dir", "."]):
        assert "would replace an input" in refusal("pool", source, *options, status=2)
    assert Path(source).read_text() == "a,b\n"


def test_a_failed_run_leaves_earlier_outputs_alone():
    put("o.graphml", "earlier")
    assert "control character" in refusal(
        "pool", put("g.csv", "a\x01,b\n"), "--ratio", 1, "-o", "o.graphml", "--assignment", "a.csv"
    )
    assert sorted(os.listdir()) == ["g.csv", "o.graphml"] and Path("o.graphml").read_text() == "earlier"


def test_a_terminal_gets_progress_and_the_summary_but_no_graph():
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [LSPOOL, "pool", "-"], stdin=subprocess.PIPE, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    )
    screen = b""
    while b"0:00:0" not in screen:  # the bar appears while lspool waits for its input
        assert select.select([ours], [], [], 60)[0]
        screen += os.read(ours, 100_000)
    process.communicate(KARATE.read_bytes(), timeout=60)
    screen += os.read(ours, 100_000)
    assert process.returncode == 0 and b"coverage" in screen and b"<graphml" not in screen


def test_several_outputs_each_take_the_format_of_their_name():
    (line,) = json_lines("pool", KARATE, "--nodes", 5, "-o", "a.graphml", "-o", "a.png", "-o", "a.gml")
    assert (line["output"], line["outputs"]) == ("a.graphml", ["a.graphml", "a.png", "a.gml"])
    assert len(nx.read_graphml("a.graphml")) == len(nx.read_gml("a.gml")) == 5
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    piped = lspool("pool", KARATE, "--nodes", 3, "-o", "-", "-o", "b.graphml", "--to", "gml").stdout
    assert len(nx.parse_gml(piped)) == len(nx.read_graphml("b.graphml")) == 3


def test_a_progress_bar_does_not_wrap_the_json_line():
    ours, theirs = pty.openpty()
    command, narrow = [LSPOOL, "pool", "-", "--json"], os.environ | {"TERM": "xterm", "COLUMNS": "40"}
    process, screen = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=theirs, stderr=theirs, env=narrow), b""
    while b"0:00:0" not in screen:
        assert select.select([ours], [], [], 60)[0]
        screen += os.read(ours, 100_000)
    process.communicate(KARATE.read_bytes(), timeout=60)
    while select.select([ours], [], [], 0.2)[0]:
        screen += os.read(ours, 100_000)
    assert json.loads(screen[screen.index(b'{"input"') :])["before"]["nodes"] == 34
