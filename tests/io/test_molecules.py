"""SMILES and SDF as datasets, and the picture of a model's scores."""

import sys
from pathlib import Path

import networkx as nx
import polars as pl
import pytest
from helpers import json_lines, lspool, put, refusal, rows
from rdkit import Chem

import lspool_cli

TABLE = "id,SMILES,toxic\nethanol,CCO,0\nnitrobenzene,O=[N+]([O-])c1ccccc1,1\nalanine,C[C@H](N)C(=O)O,0\n"


def write_sdf(path):
    with Chem.SDWriter(path) as writer:
        for name, smiles, toxic in (line.split(",") for line in TABLE.split()[1:]):
            molecule = Chem.AddHs(Chem.MolFromSmiles(smiles))
            molecule.SetProp("_Name", name)
            molecule.SetProp("toxic", toxic)
            for atom in molecule.GetAtoms():
                atom.SetProp("bead", "ab"[atom.GetIdx() > 1])
            Chem.CreateAtomStringPropertyList(molecule, "bead")
            writer.write(molecule)
    return path


def test_a_table_with_a_smiles_column_is_a_dataset():
    lspool("export", put("m.csv", TABLE), "--graph", "nitrobenzene", "-o", "one.graphml")
    graph = nx.read_graphml("one.graphml")
    assert list(graph) == ["O1", "N2", "O3", "C4", "C5", "C6", "C7", "C8", "C9"] and graph.graph["toxic"] == 1
    assert [graph.nodes[atom]["charge"] for atom in ("N2", "O3")] == [1, -1] and graph.nodes["C5"]["hydrogens"] == 1
    assert [graph.edges[pair]["bond"] for pair in [("O1", "N2"), ("N2", "C4"), ("C4", "C9")]] == [
        "double",
        "single",
        "aromatic",
    ]


def test_every_way_of_saving_gives_the_same_atoms_and_bonds():
    table, expected = pl.read_csv(put("m.csv", TABLE)), lspool_cli.read("m.csv")
    table.write_parquet("m.parquet")
    table.write_excel("m.xlsx")
    lines = "".join(f"{smiles}\t{name}\r\n" for name, smiles, _ in table.rows())
    others = [put("m.smi", lines), put("m.tsv", "\ufeff" + TABLE.replace(",", "\t")), "m.parquet", "m.xlsx"]
    for graph in map(lspool_cli.read, [*others, write_sdf("m.sdf")]):
        assert graph.graph_names.to_list() == ["ethanol", "nitrobenzene", "alanine"]
        assert all(graph.node_data[name].equals(column) for name, column in expected.node_data.items())
        assert graph.edge_data["bond"].equals(expected.edge_data["bond"])
    assert graph.graph_data["toxic"].to_list() == [0, 1, 0] and graph.node_data["bead"][:3].to_list() == list("aab")
    assert graph.node_data["chirality"].to_list().count("S") == 1


def test_faulty_molecules_are_refused_by_their_place_or_kept_as_written():
    assert "m.csv, line 3: 'C1CC(' is not valid SMILES" in refusal("pool", put("m.csv", "smiles,y\nCC,1\nC1CC(,0\n"))
    text = Path(write_sdf("m.sdf")).read_text().split("$$$$\n")
    assert "molecule 2 is not a valid" in refusal("pool", put("m.sdf", "$$$$\n".join([text[0], "junk\n", *text[2:]])))
    (line,) = json_lines("pool", put("m.smi", "CC(C)(C)(C)C\nCC\n"))
    assert line["before"]["nodes"] == 8 and "1 break the rules of valence" in line["read_as"][1]


def test_columns_make_it_a_table_of_edges_and_rdkit_is_asked_for(monkeypatch):
    path = put("m.csv", "drug,protein,smiles\na,p,CCO\nb,p,CCN\n")
    assert lspool_cli.read(path, columns="drug,protein").edge_data["smiles"].to_list() == ["CCO", "CCN"]
    monkeypatch.setitem(sys.modules, "rdkit", None)
    with pytest.raises(lspool_cli.LspoolError, match=r"lspool\[molecules\]"):
        lspool_cli.read(path)


def test_a_picture_shows_one_molecules_scores_under_its_prediction():
    lines = (
        f"m{n},{'C' * (2 + n // 2)}{'[N+](=O)[O-]' if n % 2 else 'O'},{'yes' if n % 2 else 'no'}\n" for n in range(40)
    )
    table = put("m.csv", "name,smiles,nitro\n" + "".join(lines))
    lspool("train", table, "--target", "nitro", "--epochs", 10, "-o", "m.safetensors")
    lspool("predict", table, "-w", "m.safetensors", "-o", "p.csv")
    chance = float(rows("p.csv")[5]["probability_yes"])
    options = ["--graph", "m5", "--color-by", "score", "--scores", "s.csv", "-o", "p.svg", "-o", "p.html"]
    lspool("pool", table, "-w", "m.safetensors", *options)
    for picture in "p.svg", "p.html":
        assert f"m5: nitro is predicted as yes ({chance:.0%}), truly yes" in Path(picture).read_text()
    scores = [float(row["score"]) for row in rows("s.csv") if row["level"] == "1"]
    assert len(scores) == 7 and f">{min(scores):.4g}"[:5] in Path("p.svg").read_text()


def test_tables_as_databases_export_them():
    text = (
        "name,Canonical SMILES\n" + "".join(f"m{n},{'C' * n}\n" for n in range(1, 30)) + "m1,[*:1]C\ngap,\nlost,N/A\n"
    )
    graph = lspool_cli.read(put("m.csv", text), missing="N/A")
    assert graph.graph_names[[0, 1, -1]].to_list() == ["m1#1", "m2", "m1#30"] and "left out 2 rows" in graph.notes[-1]
    model = lspool_cli.train(graph, epochs=1)
    assert lspool_cli.pool(lspool_cli.read(put("plain.smi", "CCC")), weights=model).graph.node_count == 1
    graph = lspool_cli.read(put("m.smi", "CCO |$a;b;c$| ethyl alcohol\t1.5\nCN\tamine\t2\n"))
    assert graph.graph_names.to_list() == ["ethyl alcohol", "amine"] and graph.graph_data["column_3"].to_list() == [
        1.5,
        2,
    ]
