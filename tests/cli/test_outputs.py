"""lspool replaces or removes only the output that was named, or what it can show that it wrote."""

import bz2
import gzip
import lzma
import os
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pytest
from helpers import LSPOOL, SAMPLES, contents, json_lines, lspool, put, refusal, rows, saved, tu_folder

import lspool_cli
from lspool_cli.io.files.outputs import Outputs

KARATE = SAMPLES / "karate.graphml"


def dataset(*names):
    return put("d.graphml", f"<graphml>{''.join(f'<graph id={name!r}/>' for name in names)}</graphml>")


def test_a_folder_of_graphs_keeps_what_the_user_put_or_changed_there():
    put("out/d/mine.graphml", "mine")
    lspool("pool", dataset("a", "b", "c"), "--out-dir", "out")
    put("out/d/c.graphml", "edited")
    lspool("pool", dataset("a", "e"), "--out-dir", "out")
    found = contents("out/d")
    assert sorted(found) == ["a.graphml", "c.graphml", "e.graphml", "mine.graphml"]
    assert (found["mine.graphml"], found["c.graphml"]) == (b"mine", b"edited")
    assert "mine.graphml" in refusal("pool", dataset("a", "mine"), "--out-dir", "out")
    assert contents("out/d") == found


@pytest.mark.parametrize("name", ["OTHER", "data"])
def test_another_tu_dataset_is_not_replaced(name):
    put(f"data/raw/{name}_A.txt", "1, 2\n"), put(f"data/raw/{name}_graph_indicator.txt", "1\n1\n")
    before, source = contents("data"), tu_folder(A="1,2\n2,1\n3,4\n4,3\n", graph_indicator="1\n1\n2\n2\n")
    assert "holds other files" in refusal("pool", source, "--ratio", 1, "-o", "data", "--to", "tu")
    assert contents("data") == before


def test_a_partition_is_not_taken_for_a_report():
    put("mine.csv", "node,cluster\n0,a\n")
    assert "--partition" in refusal("pool", KARATE, "--assignment", "mine.csv", status=2)
    assert rows("mine.csv") == [{"node": "0", "cluster": "a"}]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv.gz", "a.jsonl", "a.parquet"])
def test_an_earlier_report_is_replaced(name):
    put(name, "")
    lspool("pool", KARATE, "--assignment", name)
    first = Path(name).read_bytes()
    lspool("pool", KARATE, "--nodes", 3, "--assignment", name)
    assert b"" != first != Path(name).read_bytes()


@pytest.mark.parametrize("output", ["/dev/stdout >>", "/dev/fd/3 3>>", "link >>"])
def test_a_log_is_appended_to(output):
    put("log", "earlier\n"), os.symlink("/dev/stdout", "link")
    subprocess.run(["bash", "-ec", f"{LSPOOL} pool {KARATE} -q -o {output} log"], check=True)
    first, rest = Path("log").read_text().split("\n", 1)
    assert first == "earlier" and len(nx.parse_graphml(rest)) == 17


@pytest.mark.parametrize("output", ["/dev/stdout", "/dev/fd/2"])
def test_a_cluster_is_not_given_our_descriptors(output):
    assert "cannot reach" in refusal("pool", KARATE, "-o", output, "--scheduler", "tcp://127.0.0.1:1", status=2)


def test_a_batch_sweeps_only_the_parts_of_dead_runs():
    die = "from lspool_cli.io.files.outputs import *\nwith Outputs().file('out/karate.graphml'): os._exit(0)"
    subprocess.run([sys.executable, "-c", die], check=True)
    put("out/.karate.graphml.mine.lspool-part", "mine")
    with Outputs() as outputs, outputs.file("out/karate.graphml") as file:
        assert len(os.listdir("out")) == 3
        lspool("pool", KARATE, "--out-dir", "out")
        file.write(b"the slower run")
    assert contents("out") == {"karate.graphml": b"the slower run", ".karate.graphml.mine.lspool-part": b"mine"}


def test_only_finished_outputs_are_skipped():
    def statuses():
        return [line["status"] for line in json_lines("pool", *inputs, "--out-dir", "out", "--skip-existing")]

    inputs = saved(nx.path_graph(4), "g.graphml"), dataset("a", "b")
    put("out/g/notes.txt", ""), put("out/d/notes.txt", "")
    assert (statuses(), statuses()) == (["ok"] * 2, ["skipped"] * 2)
    os.remove("out/d/b.graphml")
    assert statuses() == ["skipped", "ok"]


@pytest.mark.parametrize(("suffix", "library"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_a_compressed_name_gets_compressed_data(suffix, library):
    lspool_cli.write(nx.path_graph(5), f"g.graphml.{suffix}")
    lspool("pool", f"g.graphml.{suffix}", "--out-dir", "out")
    assert len(nx.parse_graphml(library.decompress(Path(f"out/g.graphml.{suffix}").read_bytes()))) == 3


@pytest.mark.parametrize("options", [["-o", "loop.csv"], ["--out-dir", "loop.csv"], ["--assignment", "loop.csv"]])
def test_a_loop_of_links_gets_one_line(options):
    os.symlink("loop.csv", "loop.csv")
    assert "symbolic links" in refusal("pool", KARATE, *options)


@pytest.mark.parametrize("options", [["--to", "csv", "--json"], ["--skip-existing"]])
def test_output_options_without_an_output(options):
    assert "has no effect" in refusal("pool", KARATE, *options, status=2)
