"""Other tools' partitions, in the forms in which they write them."""

import networkx as nx
import numpy as np
import pytest
from helpers import pooled, put, saved

import lspool_cli

TRIANGLES = [(4, 0), (1, 3), (0, 2), (2, 4), (3, 5), (5, 1), (0, 1)]  # the even nodes and the odd ones
PARITY = {frozenset("024"), frozenset("135")}


def edge_list(rename=str):
    return lspool_cli.read(put("g.txt", "".join(f"{rename(a)} {rename(b)}\n" for a, b in TRIANGLES)))


def groups(graph, partition):
    partition = put("p.txt", partition) if isinstance(partition, str) else partition
    table = lspool_cli.pool(graph, partition=partition).assignment_table()
    return {frozenset(part["node"]) for part in table.partition_by("cluster")}


def table(header, row):
    return header + "\n" + "".join(row.format(n=n, g=n % 2, third=n // 2) + "\n" for n in range(6))


@pytest.mark.parametrize(
    "text",
    [
        table("Id,Label,timeset,modularity_class", "{n},n{n},,{g}"),
        table("Id,Label,Cluster-ID,degree", "{n},n{n},{g},{third}"),
        table("Id,Label,Modularity Class", "{n},n{n},{g}"),
        table("name,pagerank,leiden", "{n},0.{n}1,{g}"),
        table("node,level,share,community", "{n},{third},x{n},{g}"),
        table("node,level,cluster", "{n},{third},{g}"),
        table("gene,score,colour", "{n},0.{n}1,c{g}"),
        table('"","name","membership"', '"1{n}",{n},{g}'),
        table("# v2.8\n# node_id module flow", "{n} {g} 0.{n}1"),
        table("", "{g}"),
        table("cluster", "{g}"),
        table("x", "{g}"),
        table("*Vertices 6", "{g}"),
        table("", "{g}.000000000000000000e+00"),
        table("community", "c{g}").replace("\n", "\r\n"),
    ],
)
def test_tables_and_columns(text):
    assert groups(edge_list(), text) == PARITY


def test_two_columns_that_could_hold_the_groups_are_refused():
    with pytest.raises(lspool_cli.LspoolError, match="any of leiden, louvain"):
        groups(edge_list(), table("node,leiden,louvain", "{n},{g},{third}"))


def test_a_metis_partition_follows_the_order_of_the_file():
    graph = nx.Graph(TRIANGLES)
    np.savetxt("g.part.2", [node % 2 for node in graph], "%d")
    coarse = pooled(saved(graph), "--partition", "g.part.2")
    assert list(coarse.edges(data="weight")) == [("0", "1", 1)]


def test_lists_arrays_and_tensors():
    import torch

    graph = nx.Graph(TRIANGLES)
    for form in (list, np.array, torch.tensor):
        assert groups(graph, form([node % 2 for node in graph])) == PARITY
    with pytest.raises(lspool_cli.LspoolError, match="5 groups in a row for 6 nodes"):
        groups(graph, [0] * 5)


def test_the_order_of_an_edge_list():
    by_number, by_appearance = [0, 1] * 3, [0, 0, 1, 1, 0, 1]
    assert groups(edge_list(lambda node: node + 1), by_number) == {frozenset("135"), frozenset("246")}
    assert groups(edge_list("012347".__getitem__), [0, 1, 0, 1, 0, 9, 9, 1]) == {frozenset("024"), frozenset("137")}
    assert groups(edge_list("abcdef".__getitem__), by_appearance) == {frozenset("ace"), frozenset("bdf")}
    for names, partition in ("012345", by_appearance), ("abcdef", by_number), ("012347", by_number):
        with pytest.raises(lspool_cli.LspoolError, match="sorted, or as they first appear"):
            groups(edge_list(names.__getitem__), partition)
