"""`lspool compare --folds`, and its statistics."""

import json
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest
from helpers import LSPOOL, SAMPLES, lspool, put
from scipy import stats
from sklearn.metrics import f1_score, roc_auc_score

import lspool_cli
from lspool_cli.comparing.cache import fingerprint
from lspool_cli.comparing.folds import holm_adjusted, paired_p_value
from lspool_cli.nn.learning import trainer as folds

MOTIFS = lspool_cli.read(SAMPLES / "MOTIFS")
QUICK = {"method": "none", "epochs": 1, "folds": 2}
CACHE = Path(".cache/lspool/folds")


@pytest.fixture
def trainings(monkeypatch):
    """The configuration, split and result of each fold that is trained."""
    seen, train = [], folds.fold_result

    def recorded(graph, config, split, device):
        seen.append((config, split, train(graph, config, split, device)))
        return seen[-1][2]

    monkeypatch.setattr(folds, "fold_result", recorded)
    return seen


def test_folds_train_every_method_at_one_ratio_and_survive_an_interruption():
    command = ["compare", str(SAMPLES / "MOTIFS"), "--folds", "2", "--epochs", "3", "--jobs", "1", "--report", "r.html"]
    process = subprocess.Popen([LSPOOL, *command])
    while process.poll() is None and not list(CACHE.glob("*.json")):
        time.sleep(0.01)
    process.kill()
    process.wait()
    done = lspool(*command, "--json")
    found = {row["method"]: row for row in map(json.loads, done.stdout.splitlines())}
    assert "came from an interrupted run" in done.stderr and not list(CACHE.glob("*.json"))
    pooling = ["lspool-cover", "lspool", "diffpool", "mincut", "topk", "sag", "asap"]
    assert {name: row["ratio"] for name, row in found.items()} == dict.fromkeys(pooling, 0.5) | {
        "none": None,
        "linear": None,
        "majority": None,
    }
    assert found["lspool"]["parameters"] > found["none"]["parameters"]
    assert found["lspool"]["deviation"] == pytest.approx(np.std(found["lspool"]["folds"]))
    assert found["lspool"]["test"] > 0.7 and found["majority"]["test"] == 0.5


def test_repeats_scores_and_the_test_against_the_best(trainings):
    found = lspool_cli.compare(
        MOTIFS,
        method="none",
        epochs=2,
        folds=3,
        repeats=2,
        seed=4,
        ratio=[0.5, 0.2],
        report="r.tex",
        config=put("c.yaml", "direct: 0"),
    )
    network, majority = found.rows
    assert [config.seed for config, _, _ in trainings] == [4, 4, 4, 5, 5, 5]
    tests, labels = [split.test for _, split, _ in trainings], MOTIFS.graph_data["label"].rank("dense").to_numpy() - 1
    assert sorted(np.concatenate(tests[3:])) == list(range(200)) and set(tests[0]) != set(tests[3])
    pairs = [(labels[split.test], result.predicted) for _, split, result in trainings]
    assert network.folds == pytest.approx([np.mean(truth == p.argmax(axis=1)) for truth, p in pairs])
    assert network.macro_f1 == pytest.approx(
        np.mean([f1_score(truth, p.argmax(axis=1), average="macro") for truth, p in pairs])
    )
    assert network.roc_auc == pytest.approx(np.mean([roc_auc_score(truth, p[:, 1]) for truth, p in pairs]))
    guesses = [np.mean(labels[split.test] == stats.mode(labels[split.train]).mode) for _, split, _ in trainings]
    assert (majority.folds, majority.roc_auc, majority.parameters) == (pytest.approx(guesses), 0.5, None)

    plain = stats.ttest_rel(network.folds, majority.folds).statistic
    share = 400 / sum(len(split.train) for _, split, _ in trainings)
    assert majority.p_value == pytest.approx(2 * stats.t.sf(abs(plain) / np.sqrt(1 + 6 * share), 5))
    assert network.p_value is None and "test" in network.best
    assert rf"none & n/a & \textbf{{{100 * network.test:.1f}\%}}" in Path("r.tex").read_text()


def test_the_paired_test_keeps_its_level_where_the_plain_one_does_not():
    """Ten folds of two equal methods, whose differences are correlated by the share of the data that a fold tests."""
    random = np.random.default_rng(0)
    differences = 0.1**0.5 * random.normal(size=(1000, 1)) + 0.9**0.5 * random.normal(size=(1000, 10))
    assert np.mean([paired_p_value(row, 1 / 9) < 0.05 for row in differences]) == pytest.approx(0.05, abs=0.015)
    assert np.mean(stats.ttest_1samp(differences, 0, axis=1).pvalue < 0.05) > 0.12
    assert holm_adjusted([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_latex_reports_compile():
    lspool_cli.compare(MOTIFS, name=r"a_b & 5% <x> $ # {\} ~^", report="folds.tex", **QUICK)
    lspool_cli.compare(lspool_cli.read(SAMPLES / "town.graphml"), report="graph.tex")
    put(
        "paper.tex",
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{folds}\input{graph}\end{document}",
    )
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper.tex"], capture_output=True, text=True)
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout


def test_repeats_on_one_fixed_split_get_no_p_value():
    fold = {"test": list(range(7)), "model_selection": [{"train": list(range(20, 200)), "validation": [7, 8]}]}
    options = {"method": "none", "epochs": 1, "splits": put("s.json", json.dumps([fold]))}
    network, _, majority = lspool_cli.compare(MOTIFS, repeats=2, **options).rows
    assert [score * 7 for score in network.folds] == pytest.approx([round(score * 7) for score in network.folds])
    assert len(network.folds) == 2 and network.p_value is majority.p_value is None
    put("s.json", json.dumps([fold | {"test": [8]}]))
    with pytest.raises(lspool_cli.LspoolError, match="must not overlap"):
        lspool_cli.compare(MOTIFS, **options)


def test_a_quantity_is_compared_with_its_median(trainings):
    graph = nx.path_graph(40)
    nx.set_node_attributes(graph, {node: node**2 / 10 for node in graph}, "height")
    *_, median = lspool_cli.compare(graph, target="height", **QUICK).rows
    errors = [np.mean(abs(split.test**2 / 10 - np.median(split.train**2 / 10))) for _, split, _ in trainings]
    assert (median.method, median.metric, median.folds) == ("median", "mae", pytest.approx(errors))
    assert median.macro_f1 is median.roc_auc is None
    with pytest.raises(lspool_cli.LspoolError, match="need labels"):
        lspool_cli.compare(nx.path_graph(40), **QUICK)


def test_methods_that_square_a_star_are_skipped(monkeypatch):
    monkeypatch.setattr("lspool_cli.comparing.folds.NETWORKS", ["lspool", "asap", "none"])
    graph = nx.star_graph(5000)
    nx.set_node_attributes(graph, {node: "ab"[node % 2] for node in graph}, "side")
    found = lspool_cli.compare(graph, target="side", folds=2, epochs=1)
    assert [row.method for row in found.rows if row.skipped] == ["lspool", "asap"] and len(found.table()) == 3


def interrupted():
    def stop(done):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lspool_cli.compare(MOTIFS, progress=stop, **QUICK)
    (kept,) = CACHE.glob("*.json")
    return kept


@pytest.mark.parametrize(
    "damage",
    [None, lambda text: text[:50], lambda text: "{}", lambda text: text.replace(r"\"test\": ", r"\"test\": -")],
)
def test_a_damaged_fold_is_trained_again(damage, trainings):
    kept = interrupted()
    kept.write_text((damage or str)(kept.read_text()))
    found = lspool_cli.compare(MOTIFS, **QUICK)
    assert len(trainings) == (3 if damage else 2) and found.rows[0].folds[0] == trainings[0][2].test


def test_an_unwritable_cache_costs_only_a_note():
    put(".cache", "a file, where a folder should be")
    found = lspool_cli.compare(MOTIFS, **QUICK)
    assert len(found.rows[0].folds) == 2 and "could not have resumed" in found.notes[0]


def test_the_cache_key_follows_the_data_and_not_polars_hash(monkeypatch):
    monkeypatch.delattr(pl.Series, "hash")
    columns = [pl.Series(values) for values in ([1, 0], [1, None], [1.0, 0.0], ["1", "0"], ["10", ""], [True, False])]
    assert len(set(map(fingerprint, columns))) == len(columns)
    assert fingerprint(pl.concat([pl.Series([1]), pl.Series([0])], rechunk=False)) == fingerprint(columns[0])
    path = put("g.csv", "a,b\nb,c\n")
    graphs = [lspool_cli.read(path, directed=directed) for directed in (True, True, False)]
    assert fingerprint(graphs[0]) == fingerprint(graphs[1]) != fingerprint(graphs[2])


@pytest.mark.parametrize(("device", "processes"), [("auto", []), ("cuda", []), ("cpu", [2])])
def test_folds_on_a_gpu_share_one_process(device, processes, monkeypatch):
    started = []
    monkeypatch.setenv("LSPOOL_THREADS", "2")
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("lspool_cli.core.workers._processes", lambda n: started.append(n) or ThreadPoolExecutor(n))
    monkeypatch.setattr("lspool_cli.comparing.folds._attempt", lambda graph, device, keyed: (keyed[0], "not trained"))
    found = lspool_cli.compare(MOTIFS, method="none", folds=2, epochs=10_000, jobs=2, device=device, strict=False)
    assert started == processes and any("share a GPU" in note for note in found.notes) == (not processes)
