"""Graphs that do not fit in --memory. The budget leaves 4 MB beyond the interpreter, so 90,000 edges are too many."""

import gzip
import os
import re
import resource
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest
from helpers import LSPOOL, contents, json_lines, lspool, plant_groups, put, refusal, rows

from lspool_cli.__main__ import run
from lspool_cli.core.machine import find_cpu_quota, find_memory_room
from lspool_cli.io.tables.parquet import count_row_groups

TINY = "--memory", "124MB", "--scratch", "scratch"
GROUPS, SIZE = 12, 250


def plant(count=90_000, groups=GROUPS, seed=0):
    """Nine edges in ten stay in their group. They run from the lower node."""
    edges = plant_groups(groups * SIZE, count, groups, 0.9, seed)
    return edges.select(source=pl.min_horizontal(pl.all()), target=pl.max_horizontal(pl.all()))


def save_parts(edges, suffix=".parquet", parts=3, folder="parts"):
    Path(folder).mkdir()
    for number, part in enumerate(edges.iter_slices(-(-len(edges) // parts))):
        path = Path(folder, f"part-{number}{suffix}")
        if suffix == ".parquet":
            part.write_parquet(path)
        else:
            text = part.write_csv().encode()
            path.write_bytes(gzip.compress(text) if suffix.endswith(".gz") else text)
    return folder


def pool_on_disk(*arguments):
    (summary,) = json_lines("pool", *arguments, *TINY, "-o", "out.graphml", "--members", "members.csv")
    assert "on disk" in summary["notes"][0] and not os.listdir("scratch")
    return summary, nx.read_graphml("out.graphml"), rows("members.csv")


def check_sums(edges, coarse, cluster):
    """The coarse graph's sizes and weights, against those added up from the edges and each node's cluster."""
    between, inside = Counter(), Counter()
    for source, target, *weight in edges.iter_rows():
        ends = cluster[str(source)], cluster[str(target)]
        key = ends if coarse.is_directed() else tuple(sorted(ends))
        (inside if ends[0] == ends[1] else between)[key] += weight[0] if weight else 1
    found = {(a, b) if coarse.is_directed() else tuple(sorted((a, b))): w for a, b, w in coarse.edges(data="weight")}
    assert found == pytest.approx(between, rel=1e-12)
    assert dict(coarse.nodes(data="pool_internal_weight")) == pytest.approx(
        {n: inside[n, n] for n in coarse}, rel=1e-12
    )
    assert dict(coarse.nodes(data="pool_size")) == Counter(cluster.values())


def take(members, column="cluster_1"):
    return {row["node"]: row[column] for row in members}


@pytest.mark.parametrize(
    ("suffix", "prefix", "is_weighted", "is_directed"),
    [(".parquet", "", False, False), (".csv", "a longer name, ", True, True), (".csv.gz", "", True, False)],
)
def test_parts_give_the_planted_groups_and_exact_sums(suffix, prefix, is_weighted, is_directed):
    edges = plant()
    if prefix:
        edges = pl.DataFrame({name: prefix + edges[name].cast(pl.String) for name in edges.columns})
    if is_weighted:
        edges = edges.with_columns(weight=np.random.default_rng(1).random(len(edges)) * 1e-3)
    if is_directed:  # a fifth of the pairs are also listed the other way
        edges = pl.concat([edges, edges.head(20_000).with_columns(source="target", target="source")])
    summary, coarse, members = pool_on_disk(save_parts(edges, suffix), "--one-graph", "--nodes", GROUPS)
    assert summary["before"] == {"nodes": GROUPS * SIZE, "edges": len(edges), "components": 1}
    assert coarse.is_directed() == is_directed and len(coarse) == GROUPS
    cluster = take(members)
    assert all(int(n.removeprefix(prefix)) % GROUPS == int(c.removeprefix(prefix)) % GROUPS for n, c in cluster.items())
    check_sums(edges, coarse, cluster)


def test_levels_reports_and_the_page_describe_the_original():
    edges = plant(groups=20)
    edges.write_csv("edges.csv")
    put("nodes.csv", "id,name,team\n" + "".join(f"{n},N{n},t{n % 20}\n" for n in range(20 * SIZE)))
    outputs = "--assignment", "a.parquet", "--clusters", "clusters.csv", "-o", "page.html", "-o", "still.png"
    _, coarse, members = pool_on_disk("edges.csv", "--node-table", "nodes.csv", "--nodes", "20,5", *outputs)
    check_sums(edges, coarse, take(members, "cluster_2"))
    assert len({(row["cluster_1"], row["cluster_2"]) for row in members}) == 20 and len(coarse) == 5
    assert all(row["name"] == f"N{row['node']}" for row in members)
    assignment = pl.read_parquet("a.parquet")
    for level in 1, 2:
        own = assignment.filter(level=level)
        assert dict(own["node", "cluster"].iter_rows()) == take(members, f"cluster_{level}")
        assert set(own.filter(role="centre")["node"]) == set(own["cluster"])

    graph = nx.MultiGraph(edges.cast(pl.String).iter_rows())
    for row in rows("clusters.csv"):
        own = [node for node, cluster in take(members, f"cluster_{row['level']}").items() if cluster == row["cluster"]]
        degrees = dict(graph.degree(own))
        assert degrees[row["cluster"]] == max(degrees.values()) == degrees[row["top_members"].split(";")[0][1:]]
        assert float(row["cohesion"]) == pytest.approx(2 * graph.subgraph(own).size() / sum(degrees.values()))
        assert row["level"] == "2" or row["distinctive"].startswith(f"team=t{int(row['cluster']) % 20} ")
        assert f'"N{row["cluster"]}"' in Path("page.html").read_text()


def test_without_attributes_the_table_and_the_page_have_the_same_figures():
    plant().write_csv("edges.csv")
    put("nodes.csv", "id,team\n0,x\n")
    for name, options in ("bare", ()), ("full", ("--node-table", "nodes.csv")):
        pool_on_disk("edges.csv", "--nodes", "12,3", *options, "--clusters", f"{name}.csv", "-o", f"{name}.html")
    assert pl.read_csv("bare.csv").equals(pl.read_csv("full.csv").drop("team"))
    assert Path("bare.html").read_text() == Path("full.html").read_text()


def test_nodes_that_only_the_node_table_lists_come_in_the_order_of_their_names():
    plant().write_csv("edges.csv")
    put("nodes.csv", "id,team\n0,x\n900002,z\n900001,y\n")
    line, _, members = pool_on_disk("edges.csv", "--nodes", 5, "--node-table", "nodes.csv")
    assert [(row["node"], row["team"]) for row in members[-2:]] == [("900001", "y"), ("900002", "z")]
    assert "no edges" not in str(line["notes"])


def test_the_natural_size_is_the_planted_one():
    plant().write_parquet("edges.parquet")
    assert pool_on_disk("edges.parquet", "--nodes", "auto")[0]["after"]["nodes"] == GROUPS


def test_a_hub_small_components_and_lone_nodes():
    """The hub has more arcs than a task holds, and its leaves can join no other node."""
    star = pl.DataFrame({"source": np.full(20_000, 7), "target": np.arange(20_000) + 10_000})
    pairs = pl.DataFrame({"source": np.arange(50_000, 50_600, 2), "target": np.arange(50_001, 50_600, 2)})
    edges = pl.concat([plant(), star, pairs]).sample(fraction=1, shuffle=True, seed=0)
    put("edges.csv", edges.write_csv() + "alone,\n")
    summary, coarse, members = pool_on_disk("edges.csv", "--nodes", 9)
    cluster, graph = take(members), nx.Graph(edges.cast(pl.String).iter_rows())
    assert summary["before"]["components"] == 302 and len(coarse) == 9 and coarse.nodes["other"]["pool_size"] == 601
    assert all(nx.is_connected(graph.subgraph(n for n in graph if cluster[n] == c)) for c in coarse if c != "other")
    check_sums(edges, coarse, cluster)
    assert len(pool_on_disk("edges.csv", "--nodes", 9, "--small-components", "keep")[1]) > 301


def test_a_graph_without_communities_goes_through_several_levels():
    ends = np.random.default_rng(0).integers(20_000, size=(2, 120_000))
    edges = pl.DataFrame({"source": ends.min(axis=0), "target": ends.max(axis=0)})
    edges.write_parquet("edges.parquet")
    summary, coarse, members = pool_on_disk("edges.parquet", "--nodes", 60)
    check_sums(edges, coarse, take(members))
    (whole,) = json_lines("pool", "edges.parquet", "--nodes", 60)
    assert len(coarse) == 60 and summary["weight_inside"] > 0.9 * whole["weight_inside"]


@pytest.mark.parametrize("missing", [0, 1])
def test_mirrored_edges_are_read_as_in_memory(missing):
    edges = plant().filter(pl.col("source") != pl.col("target"))
    pl.concat([edges, edges.slice(missing).select(source="target", target="source")]).write_parquet("edges.parquet")
    summary, (whole,) = (
        pool_on_disk("edges.parquet", "--nodes", 5)[0],
        json_lines("pool", "edges.parquet", "--nodes", 5),
    )
    assert (summary["directed"], summary["before"]["edges"]) == (
        (True, 2 * len(edges) - 1) if missing else (False, len(edges))
    )
    assert summary["read_as"] == whole["read_as"] and summary["before"] == whole["before"]


def test_a_two_mode_table_keeps_its_sides_apart():
    plant().rename({"source": "user", "target": "item"}).write_csv("edges.csv")
    assert "--preserve structure" in refusal("pool", "edges.csv", "--nodes", 5, *TINY)
    summary, _, members = pool_on_disk("edges.csv", "--nodes", 5, "--preserve", "structure")
    (whole,) = json_lines("pool", "edges.csv", "--nodes", 5, "--preserve", "structure", "--members", "whole.csv")
    assert summary["read_as"] == whole["read_as"] and take(members, "side") == take(rows("whole.csv"), "side")


def test_a_pipe_and_a_batch_give_what_a_file_does():
    text = plant().write_csv(separator=" ", include_header=False)
    lspool("pool", put("in/g.edges", text), "--nodes", 7, *TINY, "-o", "g.edges")
    assert (
        lspool("pool", "-", "--nodes", 7, *TINY, "--to", "edgelist", stdin=text).stdout == Path("g.edges").read_text()
    )
    put("in/small.edges", "a b\n")
    assert "on disk" in lspool("pool", "in", "--nodes", 7, *TINY, "--out-dir", "out", "--jobs", 1).stderr
    assert contents("out")["g.edges"] == Path("g.edges").read_bytes() and not os.listdir("scratch")


def test_without_a_budget_the_free_memory_decides(monkeypatch, capsys):
    plant().write_parquet("edges.parquet")
    monkeypatch.setattr("lspool_cli.disk.budget.find_free_memory", lambda: 124_000_000)
    assert run(["pool", "edges.parquet", "--nodes", "5", "-o", "out.graphml"]) == 0
    assert "waited on disk" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/slurm/job/step",
            {"slurm/job/memory.max": "500", "slurm/job/step/memory.max": "max", "slurm/cpu.max": "250 100"},
        ),
        ("0::/elsewhere", {"memory.max": "500", "cpu.max": "250 100"}),
        (
            "4:memory:/job\n2:cpu,cpuacct:/job",
            {
                "memory/job/memory.limit_in_bytes": "500",
                "cpu,cpuacct/job/cpu.cfs_quota_us": "250",
                "cpu,cpuacct/job/cpu.cfs_period_us": "100",
            },
        ),
    ],
)
def test_the_limits_of_a_container_or_a_job_apply(membership, files, tmp_path):
    for name, text in files.items():
        (
            put(f"groups/{name}", f"{text}\n"),
            put(Path("groups", name).with_name("memory.stat"), "anon 400\ntotal_rss 400\n"),
        )
    places = tmp_path / "groups", tmp_path / put("cgroup", membership)
    assert (find_memory_room(*places), find_cpu_quota(*places)) == (100, 2.5)


def test_a_star_keeps_its_hub_and_leaves_together():
    pl.DataFrame({"source": 0, "target": np.arange(1, 100_001)}).write_csv("star.csv")
    (summary,) = json_lines("pool", "star.csv", "--nodes", 40, "--memory", "133MB")
    assert summary["after"] == {"nodes": 40, "edges": 39, "components": 1} and "on disk" in summary["notes"][0]


def test_a_folder_of_edges_and_nodes_goes_to_disk():
    put("club/edges.csv", plant().write_csv()), put("club/nodes.csv", "id,team\n0,x\n")
    assert take(pool_on_disk("club", "--nodes", 5)[2], "team")["0"] == "x"


def test_what_a_small_file_would_take_is_refused_at_once():
    put("g.mtx", "%%MatrixMarket matrix coordinate pattern general\n45000000 45000000 1\n1 2\n")
    assert "declares 45,000,000 nodes" in refusal("pool", "g.mtx", "--memory", "1GB")
    plant(900_000).with_columns(weight=np.random.default_rng(0).random(900_000)).write_parquet(
        "one.parquet", row_group_size=10**6
    )
    assert "its row groups need --memory" in refusal("pool", "one.parquet", "--nodes", 5, *TINY)


@pytest.mark.parametrize("groups", [1, 14, 15, 300])
def test_row_groups_are_counted(groups):
    plant(100 * groups).write_parquet("g.parquet", row_group_size=100)
    assert count_row_groups("g.parquet", 100 * groups) == groups


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ([], "--nodes"),
        (["--ratio", 0.1], "--ratio"),
        (["--nodes", 5, "--preserve", "roles"], "--preserve roles"),
        (["--nodes", 5, "--max-size", 900], "--max-size"),
        (["--nodes", 5, "--scores", "s.csv"], "--scores"),
    ],
)
def test_what_needs_the_whole_graph_is_refused_with_enough_memory_named(options, named):
    plant().write_parquet("edges.parquet")
    line = refusal("pool", "edges.parquet", *options, *TINY)
    assert named in line and not Path("scratch").exists()
    needed = re.search(r"needs (?:about|at least) (\d+)MB", line)[1]
    assert not json_lines("pool", "edges.parquet", *options, "--memory", f"{int(needed) + 1}MB")[0]["notes"]


def test_a_budget_too_small_for_the_nodes_names_one_that_works():
    pl.DataFrame({"source": np.arange(90_000), "target": np.arange(90_000) + 1}).select(
        pl.all().cast(pl.String).str.pad_start(7, "n")
    ).write_csv("path.csv")
    needed = re.search(r"its nodes need --memory (\w+)", refusal("pool", "path.csv", "--nodes", 5, *TINY))[1]
    (summary,) = json_lines("pool", "path.csv", "--nodes", 5, "--memory", needed)
    assert summary["after"] == {"nodes": 5, "edges": 4, "components": 1} and "on disk" in summary["notes"][0]


def test_what_the_disk_cannot_keep_is_refused():
    plant().with_columns(year=2020).write_csv("years.csv")
    assert "the edges' year" in refusal("pool", "years.csv", "--nodes", 5, *TINY)
    assert "year were not read" in pool_on_disk("years.csv", "--nodes", 5, "--columns", "1,2")[0]["notes"][1]
    plant().with_columns(weight=-1).write_parquet("signed.parquet")
    assert "row 1: a negative weight" in refusal("pool", "signed.parquet", "--nodes", 5, *TINY)
    assert not json_lines("pool", "signed.parquet", "--nodes", 5, "--memory", "140MB")[0]["notes"]
    plant().write_csv("edges.csv")
    assert "fewer --nodes" in refusal("pool", "edges.csv", "--nodes", 2000, *TINY)
    put(
        "counted.edges",
        "3000 3000 90000\n" + plant().with_columns(weight=1).write_csv(separator=" ", include_header=False),
    )
    assert pool_on_disk("counted.edges", "--nodes", 5)[0]["before"]["nodes"] == 3000
    put("big.graphml", "<graphml>" + " " * 2_000_000)
    assert "needs at least 127MB" in refusal("pool", "big.graphml", "--nodes", 5, *TINY)


@pytest.mark.parametrize("budget", [TINY, ()])
def test_a_bad_part_is_named(budget):
    command = "--one-graph", "--nodes", 5, *budget
    lines = (
        Path(save_parts(plant().with_columns(weight=1.5), ".csv", folder="text"), "part-1.csv").read_text().splitlines()
    )
    put("text/part-1.csv", "\n".join([*lines[:24_999], "1,2,heavy", *lines[25_000:]]))
    assert "part-1.csv, line 25000: the weight 'heavy'" in refusal("pool", "text", *command)
    put("text/part-1.csv", "source,target,cost\n1,2,3\n")
    assert "part-1.csv: its columns (source, target, cost) are not those of" in refusal("pool", "text", *command)
    for suffix in ".parquet", ".csv.gz":
        path = Path(save_parts(plant(), suffix, folder=suffix[1:3]), f"part-2{suffix}")
        path.write_bytes(path.read_bytes()[:-2000])
        assert re.search(f"part-2{suffix}: .*truncated or corrupt", refusal("pool", path.parent, *command))
    assert not list(Path().glob("scratch/*"))


def test_a_full_scratch_disk_ends_with_one_line():
    plant().write_parquet("edges.parquet")

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    line = refusal("pool", "edges.parquet", "--nodes", 5, *TINY, preexec_fn=limit_files)
    assert "scratch files cannot be kept here" in line and not os.listdir("scratch")


def start_run(*arguments, files=5):
    """Returns once the run has this many scratch files."""
    process = subprocess.Popen([LSPOOL, "pool", *map(str, arguments), *TINY], stderr=subprocess.PIPE, text=True)
    while process.poll() is None and len(list(Path().glob("scratch/*/*"))) < files:
        time.sleep(0.005)
    assert process.poll() is None, process.stderr.read()
    return process


def test_scratch_files_go_after_ctrl_c_and_those_of_a_killed_run_with_the_next():
    plant(400_000).write_parquet("edges.parquet")
    process = start_run("edges.parquet", "--nodes", 5, "-o", "out.graphml")
    process.send_signal(signal.SIGINT)
    assert process.communicate()[1].count("\n") == 1 and process.returncode == 130
    assert not os.listdir("scratch") and not Path("out.graphml").exists()

    process = start_run("edges.parquet", "--nodes", 5, "-o", "out.graphml")
    process.kill()
    process.communicate()
    assert os.listdir("scratch")
    pool_on_disk("edges.parquet", "--nodes", 5)


def test_a_cluster_that_loses_a_worker_gives_the_same_bytes(cluster):
    address, (_, worker, _) = cluster
    edges = plant(groups=30).cast(pl.String).select(pl.all().str.pad_start(5, "n"))
    command = save_parts(edges, ".csv"), "--one-graph", "--nodes", "20,4"
    lspool("pool", *command, *TINY, "-o", "local/g.graphml", "--members", "local/m.csv", "--jobs", 1)
    process = start_run(
        *command, "-o", "remote/g.graphml", "--members", "remote/m.csv", "--scheduler", address, files=30
    )
    worker.kill()
    assert "on disk" in process.communicate(timeout=200)[1] and process.returncode == 0
    assert contents("remote") == contents("local") and not os.listdir("scratch")


def test_a_terminal_shows_the_pass_and_the_time_left():
    plant(400_000).write_parquet("edges.parquet")
    screen, terminal = os.openpty()
    command = [LSPOOL, "pool", "edges.parquet", "--nodes", "5", *TINY, "-o", "out.graphml"]
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm", "COLUMNS": "160"}):
        shown = b""
        while b"Wrote" not in shown and b"error" not in shown:
            shown += os.read(screen, 1 << 16)
    os.close(screen), os.close(terminal)
    assert re.search(rb"pass \d+: [a-z' ]+; about \d+ (s|min) left", shown)


def test_attributes_tell_mirrors_apart_by_their_values_as_in_memory():
    pairs = plant().filter(pl.col("source") < pl.col("target")).unique(maintain_order=True).rows()
    put("years.txt", "".join(f"{a} {b} {{'year': 1}}\n{b} {a} {{'year': 2}}\n" for a, b in pairs))
    assert "the edges' year" in refusal("pool", "years.txt", "--nodes", 5, *TINY)
    put("notes.csv", "source,target,y,note\n" + "".join(f'{a},{b},1,"p\nq"\n{b},{a},1.0,"p\nq"\n' for a, b in pairs))
    for name, edges in ("years.txt", 2 * len(pairs)), ("notes.csv", len(pairs)):
        assert pool_on_disk(name, "--nodes", 5, "--columns", "1,2")[0]["before"]["edges"] == edges


@pytest.mark.parametrize("prefix", ["", "n"])
def test_the_order_of_the_rows_changes_nothing(prefix):
    found, edges = [], plant(40_000).vstack(plant(50_000, 5)).select((prefix + pl.all().cast(pl.String)).name.keep())
    for seed in 0, 1:
        edges.sample(fraction=1, shuffle=True, seed=seed).write_csv("edges.csv", include_header=False)
        pool_on_disk("edges.csv", "--no-header", "--nodes", 30)
        found.append((Path("out.graphml").read_text(), Path("members.csv").read_text()))
    assert found[0] == found[1]
