"""Runs the real command, and reads what it writes with other people's libraries."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
from forking import run_forked
from hypothesis import strategies as st

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "sample_graphs"
LSPOOL = str(Path(sys.executable).with_name("lspool"))
AWKWARD_NAMES = ["=1+1", "[bold]", "<script>", "$x^$", "../x"]


def lspool(*arguments, status=0, stdin=None, **options):
    """With `stdin` or any option of `subprocess.run`, the command starts from scratch, as the docs' examples do."""
    command = [LSPOOL, *map(str, arguments)]
    if stdin is None and not options:
        done = run_forked(command, timeout=300)
    else:
        done = subprocess.run(command, capture_output=True, text=True, input=stdin, timeout=300, **options)
    assert done.returncode == status, done.stderr
    return done


def refusal(*arguments, status=1, **options):
    """The one line of an error."""
    lines = lspool(*arguments, status=status, **options).stderr.splitlines()
    assert len(lines) == 1, lines
    assert "unexpected" not in lines[0]
    return lines[0]


def json_lines(*arguments, **options):
    return [json.loads(line) for line in lspool(*arguments, "--json", **options).stdout.splitlines()]


def pooled(*arguments):
    return nx.parse_graphml(lspool("pool", *arguments).stdout)


def put(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def saved(graph, name="in.graphml"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    nx.write_graphml(graph, name)
    return name


def rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def tu_folder(name="T", **parts):
    for part, text in parts.items():
        put(f"{name}/{name}_{part}.txt", text)
    return name


def contents(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in Path(folder).rglob("*")
        if path.is_file() and path.name != ".lspool-files"
    }


def edge_rows(graph):
    """(source, target, weight) for each edge of an lspool graph."""
    names = graph.names.to_list()
    return [(names[a], names[b], w) for a, b, w in zip(graph.source, graph.target, graph.weights.tolist(), strict=True)]


def plant_groups(count, edges, groups, inside, seed=0):
    """A table of edges. Node n is in group n % groups, and the share `inside` of the edges is drawn within a group."""
    random = np.random.default_rng(seed)
    first, second = random.integers(count, size=(2, edges))
    second = np.where(random.random(edges) < inside, second - second % groups + first % groups, second)
    return pl.DataFrame({"source": first, "target": second})


@st.composite
def multigraphs(draw, most=24, weights=(1, 2, 0.5, -1, 0, 7.25)):
    """Any direction, with loops, parallel edges, isolated nodes, and zero and negative weights."""
    graph = draw(st.sampled_from([nx.MultiGraph, nx.MultiDiGraph]))()
    count = draw(st.integers(0, most))
    graph.add_nodes_from(
        (node, {"kind": draw(st.integers(0, 2)), "u": draw(st.integers(-3, 3)) / 2}) for node in range(count)
    )
    if count:
        ends = st.integers(0, count - 1)
        graph.add_weighted_edges_from(
            draw(st.lists(st.tuples(ends, ends, st.sampled_from(weights)), max_size=3 * count))
        )
    return graph
