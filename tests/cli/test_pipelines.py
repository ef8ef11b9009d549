"""Pipes, batches, worker processes and a Dask cluster."""

import gzip
import json
import os
import resource
import subprocess
import time
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
from helpers import LSPOOL, SAMPLES, contents, json_lines, lspool, put, refusal, rows, saved

import lspool_cli
from lspool_cli.core.workers import Workers


def shell(line):
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", line.replace("lspool", LSPOOL)], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def many(count):
    for number in range(count):
        put(
            f"in/g{number:03}.txt",
            "\n".join(nx.generate_edgelist(nx.barabasi_albert_graph(40 + number % 50, 2, number))),
        )
    return "in"


def test_a_chain_keeps_sizes_direction_and_weight():
    edges = "".join(f"{node} {(node * 7 + 1) % 20_000} 2\n{node} {node + 1} 1\n" for node in range(20_000))
    put("g.txt.gz", gzip.compress(f"# Directed graph\n{edges}".encode()))
    chain = "zcat g.txt.gz | lspool pool - -q | lspool pool - -q"
    assert shell(f"{chain} --to csv | head -1") == "source,target,weight,spectral_weight,directed\n"
    coarse = nx.parse_graphml(shell(chain))
    assert coarse.is_directed() and (len(coarse), sum(size for _, size in coarse.nodes(data="pool_size"))) == (
        5001,
        20_001,
    )
    assert coarse.size("weight") + sum(weight for _, weight in coarse.nodes(data="pool_internal_weight")) == 60_000


def test_a_bad_file_is_reported_and_the_rest_go_on():
    (
        saved(nx.path_graph(4), "in/a.graphml"),
        put("in/b.txt", "x y 1\ny z heavy\n"),
        put("in/sub/c.csv", "p,q\n"),
        put("in/README.md", "Hi"),
    )
    command = ["pool", "in", "--out-dir", "out", "--assignment", ".clusters.csv", "--scores", "scores.jsonl"]
    found = json_lines(*command, status=1)
    assert [line["status"] for line in found] == ["ok", "error", "ok"] and "b.txt, line 2" in found[1]["error"]
    assert sorted(contents("out")) == [
        "a.clusters.csv",
        "a.graphml",
        "a.scores.jsonl",
        "sub/c.clusters.csv",
        "sub/c.csv",
        "sub/c.scores.jsonl",
    ]
    put("in/b.txt", "x y 1\n"), os.remove("out/sub/c.clusters.csv")
    assert [line["status"] for line in json_lines(*command, "--skip-existing")] == ["skipped", "ok", "ok"]


def test_files_from_lists_inputs():
    listing = "".join(f"{put(name, 'a b')}\r\n" for name in ("one/g.txt", "two/h i.txt"))
    assert len(json_lines("pool", "--files-from", "-", "--out-dir", "out", stdin=listing)) == 2
    assert "need --out-dir" in refusal("pool", "one", "two", "-o", "o.graphml", status=2)
    assert not Path("new").exists()


def test_inputs_whose_outputs_clash_are_reported_and_the_rest_go_on():
    saved(nx.path_graph(4), "in/other.graphml"), put("in/miserables.json", '{"nodes": [], "links": []}')
    nx.write_gml(nx.path_graph(4), "in/miserables.gml")
    gml, node_link, other = json_lines(
        "pool", "in", "in/other.graphml", "--out-dir", "out", "--to", "graphml", status=1
    )
    assert "in/miserables.gml: it would clash with in/miserables.json at out/miserables.graphml" in gml["error"]
    assert "in/miserables.json: it would clash with in/miserables.gml" in node_link["error"]
    assert other["status"] == "ok" and list(contents("out")) == ["other.graphml"]


def test_two_datasets_of_one_name_do_not_share_a_folder():
    for name in ("in/d.graphml", "in/d.xml"):
        put(name, "<graphml><graph/><graph/></graphml>")
    lspool("pool", "in", "--out-dir", "out")
    assert sorted(contents("out")) == ["d.graphml", "d.xml"]


def with_closed_pipe(stream, *arguments):
    """The exit status of a command whose reader has gone, as `head` goes."""
    ours, theirs = os.pipe()
    os.close(ours)
    with open(theirs, "wb") as pipe:
        return subprocess.run([LSPOOL, *map(str, arguments)], timeout=120, **{stream: pipe}).returncode


def test_a_batch_finishes_after_head_has_gone():
    (line,) = shell(f"lspool pool {many(70)} --out-dir out --json | head -1").splitlines()
    assert json.loads(line)["input"] == "in/g000.txt" and len(contents("out")) == 70
    put("in/a.txt", "x y 1\ny z heavy\n")
    assert with_closed_pipe("stderr", "pool", "in", "--out-dir", "again") == 1
    assert contents("again") == contents("out")


def test_files_are_written_although_stdout_is_closed():
    karate = SAMPLES / "karate.graphml"
    assert with_closed_pipe("stdout", "pool", karate, "-o", "-", "-o", "o.gml", "--scores", "s.csv") == 0
    assert len(nx.read_gml("o.gml")) == 17 and len(rows("s.csv")) == 34
    assert with_closed_pipe("stdout", "compare", karate, "--method", "random", "--json", "--report", "r.csv") == 0
    assert {row["method"] for row in rows("r.csv")} == {"random"}


def test_a_folder_named_like_an_input_is_not_taken_for_its_output():
    saved(nx.path_graph(4), "in/a/b.graphml"), put("in/a.graphml", "<graphml><graph/><graph/></graphml>")
    lspool("pool", "in", "--out-dir", "out")
    assert sorted(contents("out")) == ["a.graphml", "a/b.graphml"]


def test_graph_names_cannot_leave_the_folder():
    lspool("pool", put("d.graphml", '<graphml><graph id="../x"/><graph id=".."/></graphml>'), "--out-dir", "out")
    assert sorted(contents("out")) == ["d/%2E%2E%2Fx.graphml", "d/%2E%2E.graphml"]


def test_a_full_disk_leaves_no_partial_file():
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    assert "out/town.graphml: cannot be written" in refusal(
        "pool", SAMPLES / "town.graphml", "--out-dir", "out", preexec_fn=small_disk
    )
    assert contents("out") == {}


def test_workers_give_the_same_bytes_and_a_killed_run_resumes():
    command = ["pool", many(400), "--assignment", ".csv", "--quiet", "--out-dir"]
    lspool(*command, "serial", "--jobs", 1)
    process = subprocess.Popen(
        [LSPOOL, *command, "parallel", "--json"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    process.stdout.readline()
    process.kill()
    process.communicate(timeout=60)  # ends only when the workers, which share the pipe, have gone too
    expected = contents("serial")
    assert all(data == expected[name] for name, data in contents("parallel").items() if not name.startswith("."))
    lspool(*command, "parallel", "--skip-existing")
    assert contents("parallel") == expected
    assert lspool("pool", "in/g007.txt", "--to", "edgelist").stdout.encode() == expected["g007.txt"]


def test_a_large_dataset_or_graph_is_the_same_on_any_number_of_cores():
    motifs = lspool_cli.read(SAMPLES / "MOTIFS")
    lspool_cli.write(lspool_cli.Graph.join([motifs] * 30), "big.zip")
    put("big.txt", "\n".join(nx.generate_edgelist(nx.gnm_random_graph(40_000, 120_000, 1), data=False)))
    for source in ("big.zip", "big.txt"):
        assert lspool("pool", source).stdout == lspool("pool", source, env=os.environ | {"LSPOOL_THREADS": "1"}).stdout


def test_a_small_job_starts_no_workers():
    with Workers(jobs=8).mapper(tasks=20, seconds=0.2) as mapper:
        assert mapper is map


def test_a_cluster_survives_a_killed_worker_and_runs_folds(cluster, trained):
    address, (_, *workers) = cluster
    weights = os.path.relpath(trained("lspool-cover"))
    command = ["pool", many(80), "-w", weights, "--to", "graphml", "--json", "--out-dir"]
    lspool(*command, "local")
    process = subprocess.Popen([LSPOOL, *command, "remote", "--scheduler", address], stdout=subprocess.PIPE, text=True)
    first = [process.stdout.readline() for _ in range(10)]
    time.sleep(0.05)
    workers[0].kill()
    assert [json.loads(line)["status"] for line in [*first, *process.stdout]] == ["ok"] * 80
    assert process.wait(60) == 0 and contents("remote") == contents("local")

    folds = ["compare", SAMPLES / "MOTIFS", "--folds", 2, "--epochs", 1, "--method", "lspool,diffpool"]
    remote, local = (json_lines(*folds, *where) for where in (["--scheduler", address], ["--jobs", 1]))
    assert [(row["folds"], row["validation"]) for row in remote] == [(row["folds"], row["validation"]) for row in local]


def test_a_dead_scheduler_ends_the_run_with_one_line(cluster):
    address, (scheduler, *_) = cluster
    command = [LSPOOL, "pool", many(300), "--out-dir", "out", "--json", "--scheduler", address]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    process.stdout.readline()
    scheduler.kill()
    errors = process.communicate(timeout=120)[1]
    assert (process.returncode, errors.count("\n")) == (1, 1) and "scheduler stopped answering" in errors, errors


def test_losing_the_last_worker_ends_the_wait(cluster, monkeypatch):
    address, (_, *workers) = cluster
    monkeypatch.setattr("lspool_cli.core.workers.WORKER_SECONDS", 2)
    with (
        pytest.raises(lspool_cli.LspoolError, match="no workers for 2 s"),
        Workers(scheduler=address).mapper(1, 60) as mapper,
    ):
        for worker in workers:
            worker.kill()
        list(mapper(abs, [-1]))


def test_windows_gets_no_more_processes_than_it_allows(monkeypatch):
    started = []
    monkeypatch.setenv("LSPOOL_THREADS", "128")
    monkeypatch.setattr("lspool_cli.core.workers.sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr("lspool_cli.core.workers._processes", lambda count: nullcontext(started.append(count)))
    with Workers().mapper(tasks=500, seconds=60):
        assert started == [61]


@pytest.mark.parametrize("options", [{}, {"ratio": 0.1}, {"levels": 2, "preserve": "spectrum", "aggregate": "age=sum"}])
def test_files_that_are_pooled_together_keep_their_bytes(options):
    random = np.random.default_rng(0)
    for number in range(24):
        graph = nx.gnm_random_graph(3 + 9 * number, 2 + 15 * number, number, directed=number % 3 == 0)
        for node, data in graph.nodes.items():
            data.update(
                age=node % 7, heat=random.choice([np.nan, -0.0, 0.3]), kind=f"k{node % (3 if number % 5 else 999)}"
            )
        for data in graph.edges.values():
            data.update(weight=random.random() - 0.2 * (number == 7), length=random.random() - (number == 8))
        saved(graph, f"in/{number}.graphml")
    flags = [f"--{name}={value}" for name, value in options.items()]
    lines = json_lines("pool", "in", "--out-dir", "out", "--scores", ".jsonl", *flags)
    assert len(lines) == 24
    for line in lines:
        alone = lspool_cli.pool(lspool_cli.read(line["input"]), **options)
        lspool_cli.write(alone, "alone.graphml")
        assert Path(line["output"]).read_text() == Path("alone.graphml").read_text()
        assert Path(line["scores"]).read_text() == alone.scores_table().write_ndjson()
        assert line["before"]["components"] == nx.number_connected_components(nx.Graph(nx.read_graphml(line["input"])))
