"""`lspool compare` on graphs: who takes part, who is best, and the reports."""

import json
from dataclasses import replace
from pathlib import Path

import networkx as nx
import pytest
from helpers import SAMPLES, json_lines, lspool, put, refusal, rows, saved

import lspool_cli
from lspool_cli.options.pooling import PoolOptions
from lspool_cli.options.training import TrainOptions

KARATE, TOWN = SAMPLES / "karate.graphml", SAMPLES / "town.graphml"
SIZED = ["lspool-cover", "lspool", "heavy-edge", "random"]


def compared(graph, **options):
    return lspool_cli.compare(lspool_cli.read(graph) if isinstance(graph, Path) else graph, **options)


@pytest.mark.parametrize("graph", [nx.Graph(), nx.empty_graph(3), nx.path_graph(2)])
def test_what_does_not_apply_is_not_zero(graph):
    found = compared(graph, report="r.html").rows
    assert [row.method for row in found] == [*SIZED, "louvain"]
    keys = ("eigenvalue_error", "feature_error", "purity", "nmi", "detour")
    assert {getattr(row, key) for row in found for key in keys} == {None}


def test_purposes_stand_side_by_side_within_80_columns():
    table = lspool("compare", TOWN, "--ratio", "0.5,0.1", "--preserve", "spectrum", "--preserve", "distances").stdout
    assert max(len(line.rstrip()) for line in table.splitlines()[1:]) <= 80 and "n/a" in table
    lines = [line.split() for line in table.splitlines()]
    headings = next(line for line in lines if "detour" in line)
    for purpose, column in (("spectrum", "eigen"), ("distances", "detour")):
        own = [line[1:] for line in lines if line[:2] == ["lspool-cover", purpose]]
        assert [line[headings.index(column)][-1] for line in own[2:]] == ["*", "*"]


def test_a_blob_is_not_the_best():
    graph = nx.connected_caveman_graph(4, 6)
    blob = put("blob.csv", "".join(f"{node},{max(node, 20)}\n" for node in graph))
    cover, crumbs = compared(graph, nodes=4, method="lspool-cover", assignment=blob).rows
    assert crumbs.largest_share == 21 / 24 and {"modularity", "largest_share"} <= set(cover.best)
    whole = put("whole.csv", "".join(f"{node},all\n" for node in graph))
    found = compared(graph, nodes=4, method="lspool-cover", assignment=[blob, whole])
    assert (found.rows[2].weight_inside, found.rows[2].best) == (1, ()) and "as whole.csv did" in found.notes[-1]
    assert not {"weight_inside", "edges"} & {key for row in found.rows for key in row.best}


def test_a_graph_that_fell_apart_has_not_the_best_spectrum():
    pieces, whole = compared(TOWN, ratio=0.1, method=["lspool", "heavy-edge"]).rows
    assert pieces.components > 1 and pieces.eigenvalue_error < whole.eigenvalue_error
    assert "eigenvalue_error" in set(whole.best) - set(pieces.best)


@pytest.mark.parametrize(("options", "nodes"), [({}, 9), ({"levels": 1}, 17), ({"ratio": 0.8}, 23), ({"nodes": 5}, 5)])
def test_methods_pool_as_far_as_the_weights(trained, options, nodes):
    found = compared(SAMPLES / "karate.edges", weights=trained("lspool"), **options).rows
    assert [row.nodes for row in found if row.method != "louvain"] == [nodes] * 5


def test_methods_take_the_size_of_weights_trained_with_nodes(trained):
    model = lspool_cli.load_model(trained("lspool"))
    model = replace(model, config=model.config.with_settings({"nodes": 6}))
    found = compared(SAMPLES / "karate.edges", weights=[model]).rows
    assert [(row.method, row.nodes, row.asked_nodes) for row in found[:-1]] == [(m, 6, 6) for m in [*SIZED, "model 1"]]


def test_a_star_is_not_squared_unless_that_was_asked_for():
    found = {
        row["method"]: row
        for row in json_lines("compare", put("star.txt", "".join(f"0 {n}\n" for n in range(1, 18_001))))
    }
    assert "--method lspool runs it anyway" in found.pop("lspool")["skipped"]
    assert all(row["edges"] <= 18_000 for row in found.values())
    assert compared(nx.star_graph(200), method="lspool").rows[0].edges == 101 * 100 / 2


def test_an_option_of_pool_goes_to_the_methods_that_take_it():
    found = compared(KARATE, nodes=6, separate_by="club", method="lspool-cover,random")
    assert [row.purity == 1 for row in found.rows] == [True, False]
    assert "--separate-by applies only to lspool-cover" in found.notes


def test_every_option_of_pool_and_train_is_one_of_compare():
    text = lspool("compare", "--help").stdout
    flags = {group.flag(name) for group in (PoolOptions, TrainOptions) for name in group.declarations()}
    assert {flag for flag in flags if flag not in text} == {
        "--aggregate",
        "--group-by",
        "--group-by-prefix",
        "--partition",
        "--start-from",
        "--groups",
    }


def test_one_bad_input_leaves_the_others():
    first, second = json_lines("compare", "absent.csv", KARATE, "--method", "random", "--report", "r.csv", status=1)
    assert "absent.csv" in first["error"] and second["nodes"] == 17 and len(rows("r.csv")) == 1


def test_reports_keep_text_as_text():
    name, graph = "=[bold]<script>$x^$_%", nx.karate_club_graph()
    partition = put("<script>$x^$.csv", "id,community\n" + "".join(f"{node},{node % 4}\n" for node in range(34)))
    for suffix in ("json", "md", "html", "tex"):
        compared(graph, name=name, ratio=[0.5, 0.3], assignment=partition, report=f"r.{suffix}")
    assert name in lspool("compare", saved(graph, f"{name}.graphml"), "--report", "r.csv").stdout
    assert rows("r.csv")[0]["input"] == f"'{name}.graphml" and json.loads(Path("r.json").read_text())[0]["nodes"] == 17
    assert list(rows("r.csv")[0])[:13] == [
        *("input", "method", "ratio", "nodes", "edges", "coverage", "components", "weight_inside", "eigenvalue_error"),
        *("spectral_weight_error", "feature_error", "purity", "seconds"),
    ]
    page = Path("r.html").read_text()
    assert "<script>" not in page + Path("r.md").read_text()
    assert "Eigenvalue error against ratio" in page and "<td>&lt;script&gt;$x^$.csv</td>" in page
    assert r"={[}bold{]}\textless{}script\textgreater{}\$x\textasciicircum{}\$\_\%" in Path("r.tex").read_text()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0 a\n", "33 of the graph's nodes are not listed"),
        ("x a\n", "'x' is not in the graph"),
        ("0 a\n0 b\n", "two clusters"),
        ("1\n2\n", "a node and a cluster column"),
    ],
)
def test_bad_partitions(text, cause):
    with pytest.raises(lspool_cli.LspoolError, match=cause):
        compared(KARATE, assignment=put("p.txt", text))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"epochs": 3}, "--epochs does not apply without --folds"),
        ({"device": "cpu"}, "--device does not apply without --folds"),
        ({"repeats": 2}, "--repeats does not apply without --folds"),
        ({"folds": 2, "eigenvalues": 5}, "--eigenvalues does not apply on folds"),
        ({"folds": 2, "preserve": "spectrum"}, "--preserve does not apply on folds"),
        ({"folds": 2, "splits": "s.json"}, "not both"),
        ({"ratio": 0.5, "nodes": 3}, "not both"),
        ({"min_share": 0.1}, "--min-share works only with --method diffpool"),
        ({"method": "random", "preserve": "spectrum"}, "--preserve works only with --method lspool-cover"),
        ({"method": "louvain", "ratio": 0.1}, "--ratio works only with"),
        ({"preserve": "distances"}, "--distance-column"),
        ({"method": "topk"}, "needs --folds"),
        ({"method": "random", "folds": 2}, "no network to train"),
        ({"method": 3}, "--method must be one of"),
        ({"ratio": [0.5, None]}, "--ratio is the fraction"),
        ({"weights": 3}, "--weights must be a path or a Model"),
        ({"nodez": 3}, "did you mean nodes"),
        ({"report": "r.pdf"}, "must end in one of"),
        ({"assignment": "a.csv", "report": "a.csv"}, "would replace an input"),
        ({"target": "nothing"}, "not a node attribute"),
        ({"keep": "nobody"}, "nobody"),
    ],
)
def test_bad_arguments(options, cause):
    put("a.csv", "")
    with pytest.raises(lspool_cli.LspoolError, match=cause):
        compared(KARATE, **options)


def test_an_option_without_effect_is_bad_usage():
    assert "--jobs does not apply" in refusal("compare", KARATE, "--jobs", 2, status=2)
