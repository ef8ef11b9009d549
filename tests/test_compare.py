"""`lspool compare`, with its measures checked against dense calculations."""

import json
import subprocess
import time
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from helpers import LSPOOL, SAMPLES, json_lines, lspool, put, refusal, rows, saved

from lspool_cli.metrics import spectrum

KARATE = SAMPLES / "karate.graphml"


def eigenvalues(adjacency, mass):
    return np.linalg.eigvalsh((np.diag(adjacency.sum(1)) - adjacency) / np.sqrt(np.outer(mass, mass)))[:10]


def test_measures_agree_with_dense_calculations():
    graph, random = nx.karate_club_graph(), np.random.default_rng(0)
    x, cluster = random.normal(size=(34, 2)) * (1, 50), np.arange(34) // 3
    for node, data in graph.nodes.items():
        data.update(p=x[node, 0], q=x[node, 1])
    partition = put("metis.txt", "".join(f"{node} {part}\n" for node, part in enumerate(cluster)))
    row = json_lines("compare", saved(graph), "--assignment", partition, "--method", "random")[1]

    s, adjacency, x = np.eye(12)[cluster], nx.to_numpy_array(graph), (x - x.mean(0)) / x.std(0)
    coarse, officer = s.T @ adjacency @ s, np.array([club == "Officer" for _, club in graph.nodes(data="club")])
    fine = eigenvalues(adjacency, np.ones(34))
    expected = {
        "nodes": 12,
        "edges": np.count_nonzero(np.triu(coarse, 1)),
        "coverage": 1,
        "components": 1,
        "weight_inside": np.trace(coarse) / adjacency.sum(),
        "eigenvalue_error": np.sum(abs(eigenvalues(coarse, s.sum(0))[1:] / fine[1:] - 1)) / 10,
        "feature_error": np.linalg.norm(x - s @ np.linalg.pinv(s) @ x) / np.linalg.norm(x),
        "purity": np.maximum(s.T @ officer, s.T @ ~officer).sum() / 34,
    }
    assert {key: row[key] for key in expected} == pytest.approx(expected)
    assert (row["method"], row["seconds"], row["spectral_weight_error"]) == ("metis.txt", None, None)


@pytest.mark.parametrize(("width", "tolerance"), [(2500, 1e-6), (0, 5e-3)])
@pytest.mark.parametrize(
    "make",
    [
        lambda: nx.grid_2d_graph(30, 30),
        lambda: nx.barabasi_albert_graph(900, 3, 1),
        lambda: nx.star_graph(600),
        lambda: nx.disjoint_union(nx.path_graph(700), nx.path_graph(90)),
    ],
)
def test_sparse_eigenvalues(make, width, tolerance, monkeypatch):
    monkeypatch.setattr(spectrum, "FACTORED_WIDTH", width)
    adjacency = nx.to_scipy_sparse_array(make(), dtype=float)
    mass = 1.0 + np.arange(adjacency.shape[0]) % 3
    expected = eigenvalues(adjacency.toarray(), mass)
    assert spectrum.smallest_eigenvalues(adjacency, mass, 10) == pytest.approx(expected, rel=tolerance, abs=1e-10)


@pytest.mark.parametrize("graph", [nx.Graph(), nx.empty_graph(3), nx.path_graph(2)])
def test_what_does_not_apply_is_not_zero(graph):
    found = json_lines("compare", saved(graph))
    assert [row["method"] for row in found] == ["lspool-cover", "lspool", "heavy-edge", "random"]
    assert {row[key] for row in found for key in ("eigenvalue_error", "feature_error", "purity")} == {None}


def test_table_marks_the_best_within_80_columns(trained):
    table = lspool(
        "compare",
        SAMPLES / "town.graphml",
        "--ratio",
        "0.5,0.1",
        "-w",
        put("diffpool", trained("diffpool").read_bytes()),
    ).stdout
    assert max(len(line.rstrip()) for line in table.splitlines()[1:]) <= 80 and "n/a" in table
    assert [line.split()[6][-1] for line in table.splitlines() if "lspool-cover" in line] == ["*", "*"]


@pytest.mark.parametrize(("options", "nodes"), [((), 9), (("--levels", 1), 17), (("--ratio", 0.8), 23)])
def test_methods_pool_as_far_as_the_weights(trained, options, nodes):
    found = json_lines("compare", SAMPLES / "karate.edges", "-w", trained("lspool"), *options)
    assert [row["nodes"] for row in found] == [nodes] * 5


def test_reports_keep_text_as_text():
    source = saved(nx.karate_club_graph(), "=[bold]<script>$x^$.graphml")
    partition = put("<script>$x^$.csv", "id,community\n" + "".join(f"{node},{node % 4}\n" for node in range(34)))
    for suffix in ("csv", "json", "md", "html"):
        table = lspool(
            "compare", source, "--ratio", 0.5, "--ratio", 0.3, "--assignment", partition, "--report", f"r.{suffix}"
        )
    assert "=[bold]<script>" in table.stdout
    assert rows("r.csv")[0]["input"] == f"'{source}" and json.loads(Path("r.json").read_text())[0]["nodes"] == 17
    page = Path("r.html").read_text()
    assert "<script>" not in page + Path("r.md").read_text()
    assert "Eigenvalue error against ratio" in page and page.count("&lt;script&gt;$x^$.csv") == 2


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
    assert cause in refusal("compare", KARATE, "--assignment", put("p.txt", text))


def test_folds_train_every_method_and_survive_an_interruption():
    command = ["compare", str(SAMPLES / "MOTIFS"), "--folds", "2", "--epochs", "3", "--jobs", "1", "--report", "r.html"]
    process = subprocess.Popen([LSPOOL, *command])
    while process.poll() is None and not list(Path(".cache").rglob("*.json")):
        time.sleep(0.01)
    process.kill()
    process.wait()
    done = lspool(*command, "--json")
    found = {row["method"]: row for row in map(json.loads, done.stdout.splitlines())}
    assert "came from an interrupted run" in done.stderr
    assert list(found) == ["lspool", "lspool-cover", "diffpool", "none", "topk", "sag", "asap"]
    assert found["lspool"]["parameters"] - found["none"]["parameters"] == (128 + 2) + (128 + 1 + 3)
    assert (
        found["lspool"]["deviation"] == pytest.approx(np.std(found["lspool"]["folds"]))
        and found["lspool"]["test"] > 0.7
    )


def test_splits_file():
    fold = {"test": list(range(7)), "model_selection": [{"train": list(range(20, 200)), "validation": [7, 8]}]}
    options = ["compare", SAMPLES / "MOTIFS", "--method", "none", "--epochs", 1, "--splits"]
    (row,) = json_lines(*options, put("s.json", json.dumps([fold])))
    assert row["test"] * 7 == pytest.approx(round(row["test"] * 7))
    assert "must not overlap" in refusal(*options, put("s.json", json.dumps([fold | {"test": [8]}])))
    assert "need labels" in refusal("compare", KARATE, "--folds", 3)
