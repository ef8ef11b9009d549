import shutil
from pathlib import Path

import pytest
from helpers import SAMPLES, edge_rows, json_lines, lspool, put, refusal, tu_folder

import lspool_cli

GOOD = {"A": "1, 2\n2, 1\n2, 1\n3, 4\n4, 3\n", "graph_indicator": "1\n1\n3\n3\n3\n"}


def test_isolated_nodes_empty_graphs_and_repeated_arcs():
    graph = lspool_cli.read(tu_folder(**GOOD, graph_labels="0\n1\n0\n1\n", node_attributes="1, 2\n" * 5))
    assert graph.sizes.tolist() == [2, 0, 3, 0]
    assert edge_rows(graph) == [("1", "2", 1), ("3", "4", 1)]
    assert list(graph.node_data) == ["attribute_0", "attribute_1"]


def test_folder_zip_and_raw_layouts_agree():
    shutil.copytree(SAMPLES / "MOTIFS", "root/MOTIFS/raw")
    archive = shutil.make_archive("m", "zip", SAMPLES, "MOTIFS")
    outputs = {lspool("pool", path).stdout for path in (SAMPLES / "MOTIFS", "root/MOTIFS", "./root", archive)}
    assert len(outputs) == 1 and outputs.pop().count("<graph ") == 200


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"node_labels": "1\n1\n1, 2\n1\n1\n"}, "T_node_labels.txt, line 3: this row has 2 values"),
        ({"node_labels": "1\n"}, "1 rows for 5 nodes"),
        ({"A": "1, 2\n0, 1\n"}, "T_A.txt, line 2: found 0, but nodes, across the whole dataset, are numbered from 1"),
        ({"A": "2, 3\n"}, "line 1: this edge joins graph 1 to graph 3; nodes are numbered from 1"),
        ({"graph_indicator": "1\n1\n1\n99999999999\n"}, "line 4"),
    ],
)
def test_bad_datasets(change, cause):
    assert cause in refusal("pool", tu_folder(**GOOD | change))


def test_out_dir_keeps_the_format_or_gives_a_file_each():
    source = tu_folder(**GOOD)
    lspool("pool", source, "--out-dir", "same")
    lspool("pool", source, "--out-dir", "each", "--to", "graphml")
    assert json_lines("pool", "same/T")[0]["before"]["nodes"] == 3
    assert sorted(path.name for path in Path("each/T").glob("[!.]*")) == ["1.graphml", "2.graphml", "3.graphml"]


def test_a_folder_of_other_files_is_not_replaced():
    put("out/notes.txt", "mine")
    assert "holds other files" in refusal("export", tu_folder(**GOOD), "-o", "out", "--to", "tu")
    assert Path("out/notes.txt").read_text() == "mine"


def test_a_bare_name_is_fetched_through_pyg(monkeypatch, tmp_path):
    from torch_geometric.datasets import TUDataset

    shutil.make_archive("mirror/MOTIFS", "zip", SAMPLES, "MOTIFS")
    monkeypatch.setattr(TUDataset, "url", str(tmp_path / "mirror"))
    assert lspool_cli.read("MOTIFS").graph_count == 200
    with pytest.raises(lspool_cli.LspoolError, match="no such file, and no TU dataset"):
        lspool_cli.read("ABSENT")
