"""Which columns are the ends, matrices, counts, workbooks and archives: read on evidence, or asked about."""

import bz2
import re
import shutil
import zipfile
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from helpers import SAMPLES, edge_rows, json_lines, lspool, put, refusal
from hypothesis import given
from hypothesis import strategies as st

import lspool_cli
from lspool_cli import LspoolError
from lspool_cli.io.tables import numeric

KARATE = list(nx.karate_club_graph().edges)


def read(content, name="g.csv", **options):
    return lspool_cli.read(put(name, content), **options)


def pairs(graph):
    return " ".join(f"{a}-{b}" for a, b, _ in edge_rows(graph))


def lines(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        (",V1,V2\n1,4,9\n2,9,5\n", "4-9 9-5"),
        (",0,1\n0,a,b\n1,b,c\n", "a-b b-c"),
        ("Unnamed: 0,left,right\n7,a,b\n3,b,c\n", "a-b b-c"),
        ('"a" "b"\n"1" "fir" "oak"\n"2" "oak" "bay"\n', "fir-oak oak-bay"),
        ("from to\n1 4 9\n2 9 5\n", "4-9 9-5"),
        ('osmid,name,u,v\n"[5, 6]",Mill Lane,1,2\n', "1-2"),
        ("t,i,j\n20,7,8\n40,8,9\n", "7-8 8-9"),
        ("day,ID 1,ID 2\nMon,7,8\n", "7-8"),
        ("from_lat,from_id,to_lat,to_id\n1.5,a,2.5,b\n", "a-b"),
        ("km,from_city,to_city\n5,a,b\n", "a-b"),
        (":START_ID,role,:END_ID\na,Neo,b\n", "a-b"),
        ("u,v,start,end\na,b,1,2\n", "a-b"),
        ("person1,person2,from,to\na,b,1990,1995\n", "a-b"),
        ("left,right,from,to\na,b,2020-01-01,2020-02-01\n", "a-b"),
        ("plant,bee,count1,count2\na,x,1,2\na,y,2,1\n", "a-x a-y"),
        ("id,left,right\n1,a,b\n2,b,c\n", "a-b b-c"),
        ("weight,left,right\n1,a,b\n2,b,c\n", "a-b b-c"),
        ("a knows b\nb knows c\n", "a-b b-c"),
        ("2020-01-01,a,b\n2020-01-02,b,c\n", "a-b b-c"),
        ("source,target\n1,2.0\n2,3.0\n", "1-2 2-3"),
        ("source,target\n1,2\n1.0,2\n", "1-2 1.0-2"),
        ("source,target,n\na,b,1\nb,c,2\nTotal,,3\n", "a-b b-c"),
        ("1::2::3\n2::3::1\n", "1-2 2-3"),
        ("source,target\n#tea,#milk\njam,#milk\n", "#tea-#milk jam-#milk"),
        ("source,target\n%tea,milk\n# a remark, with a comma\n#nothing else\n", "%tea-milk"),
        ("source,target\n1,2\n#2,3\n", "1-2"),
        ("#tea jam\njam #tea\n# a b\n#old edge\njam x\n", "#tea-jam jam-#tea jam-x"),
        ("#tea #milk\n#milk #jam\n", "#tea-#milk #milk-#jam"),
        ("Calls in May\n\na,b\nb,c\n", "a-b b-c"),
        ("TF,Target\na,b\n", "a-b"),
        # These only resemble a special case.
        ("0 1\n1 2\n2 3\n", "0-1 1-2 2-3"),
        ("4 3\n3 2\n2 1\n1 0\n", "4-3 3-2 2-1 1-0"),
        ("1 2 3\n2 3 4\n3 4 5\n", "1-2 2-3 3-4"),
        ("0 1 2\n1 2 3\n2 0 1\n", "0-1 1-2 2-0"),
        ("1 2 1 9\n2 3 1 9\n3 4 1 9\n4 1 1 9\n", "1-2 2-3 3-4 4-1"),
        ("source,target,weight\n0,1,1\n1,0,1\n1,1,0\n", "0-1 1-1"),
        ("n1 n2\nn3 n4\n", "n1-n2 n3-n4"),
        ("v1 v2\nv3 v4\n", "v1-v2 v3-v4"),
        ("ann,tea,5\nbob,jam,4\n", "ann-tea bob-jam"),
    ],
)
def test_the_ends_are_found(text, edges):
    assert pairs(read(text)) == edges


@pytest.mark.parametrize(
    "rows",
    [
        [(20 * (100 + n // 3), a, b) for n, (a, b) in enumerate(KARATE)],
        [(a, "likes" if n % 3 else "knows", b) for n, (a, b) in enumerate(KARATE)],
        [(a, b, 1 + n % 30) for n, (a, b) in enumerate(KARATE)],
        [(n, a, b) for n, (a, b) in enumerate(KARATE)],
        [(a, n % 2, b) for n, (a, b) in enumerate(KARATE)],
        [("Member", "Friend"), *KARATE],
        [(34, 78), *KARATE],
        [(n, a, b, 0.5) for n, (a, b) in enumerate(KARATE)],
        [("", "p", "q"), *((n % 5, a, b) for n, (a, b) in enumerate(KARATE))],
        [("V1", "V2", "V3"), *((n + 1, a, b, 0.5) for n, (a, b) in enumerate(KARATE))],
        [(0, 1, 2), *((a, b, 0.5) for a, b in KARATE)],
        [(34,), (78,), *KARATE],
    ],
)
def test_a_table_is_read_rightly_or_its_question_has_the_right_answer(rows):
    try:
        readings = [read(lines(rows))]
    except LspoolError as error:
        readings = [read(lines(rows), columns=columns) for columns in re.findall(r"--columns ([\w,]+)", str(error))]
        assert len(readings) == 2
    assert " ".join(f"{a}-{b}" for a, b in KARATE) in map(pairs, readings)


NAMED = [(f"m{a}", f"m{b}") for a, b in KARATE]
LETTERED = [("x" + chr(97 + a % 26) * (1 + a // 26), "x" + chr(97 + b % 26) * (1 + b // 26)) for a, b in KARATE]


def test_a_header_of_unknown_words_stands_apart():
    assert read(lines([("who", "whom"), *NAMED])).edge_count == 78
    assert "--header or --no-header" in refusal("pool", put("g.csv", lines([("who", "whom"), *LETTERED])))
    assert [lspool_cli.read("g.csv", header=header).edge_count for header in (True, False)] == [78, 79]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("source,weight\na,1\nb,2\n", "there is no target"),
        ("id,club\na,red\nb,red\n", "like a table for --node-table"),
        (
            "name,role,boss\na,r,b\nb,s,c\nc,t,a\nd,u,a\n",
            r"a – r \(--columns name,role\) or a – b \(--columns name,boss\)",
        ),
        ("p,q,start,end\n1,2,7,8\n2,3,8,9\n", "--columns p,q.*--columns start,end"),
        (",a,b,c\nx,1,0,0\ny,0,1,1\n", "--from matrix"),
        ("0 1 2\n3 0 4\n5 6 0\n", "--from matrix"),
        ("when,city,n\n2020-01-01,a,1\n2020-01-02,b,2\n", "when holds measures or dates"),
        (",a,b,c\na,0,1,1\nb,1,0,some\nc,1,1,0\n", "line 3: the matrix holds 'some'"),
        (lines([("id", "group"), *((n, n % 3) for n in range(40))]), "like a table for --node-table"),
        (lines(zip(*KARATE, strict=True)), "an edge in each column"),
        (lines((n, (n + 1) % 20, (n + 3) % 20, (n + 7) % 20) for n in range(20)), "--from adjlist"),
        (lines((100 + n // 20, n * 7 % 19, n * 5 % 17) for n in range(323)), "--columns 1,2.*--columns 2,3"),
        ("0,1,0,1\n" * 6, "--from matrix"),
        ("4 3\n0 1\n0 2\n0 3\n", "--header for counts, or --no-header"),
        ("1 2 3\n2 3\n3\n", "--from adjlist"),
        ("a;b;c;d\nb;c\n", "--from adjlist"),
        ("", "no edge was found"),
        ("source,target\n", "no edge was found"),
        ("a>b\nb>c\n", "no edge was found"),
        ("99999999999 99999999999 1\n0 1\n", "past the limit"),
    ],
)
def test_questions_and_refusals(text, cause):
    with pytest.raises(LspoolError, match=cause):
        read(text)


def test_columns_option():
    text = "Report\nwho,role,boss\na,r,b\n"
    assert pairs(read(text, columns="BOSS,who")) == "b-a"
    assert pairs(read("a,r,b\n", columns=[1, 3])) == "a-b"
    assert "(who, role, boss)" in refusal("pool", put("g.csv", "who,role,boss\n1,2,3\n"), "--columns", "who,chief")
    assert "two different columns" in refusal("pool", "g.csv", "--columns", "who", status=2)


@pytest.mark.parametrize(
    ("text", "nodes", "edges"),
    [("4 4 3\n0 1\n1 2\n2 3\n", 4, 3), ("5 2\n1 2 7\n2 3 1\n", 5, 2), ("3\n0 1\n1 2\n", 3, 2)],
)
def test_a_first_line_of_counts(text, nodes, edges):
    graph = read(text)
    assert (graph.node_count, graph.edge_count) == (nodes, edges)


def test_bipartite():
    graph = read("reader,paper\n1,1\n1,2\n", bipartite=True)
    assert pairs(graph) == "reader:1-paper:1 reader:1-paper:2"
    assert graph.node_data["side"].to_list() == ["reader", "paper", "paper"]
    assert pairs(read("a,x\nb,x\n", bipartite=True)) == "a-x b-x"
    assert [read("userId,movieId\n1,1\n", bipartite=flag).node_count for flag in (None, False)] == [2, 1]


def test_the_summary_names_what_was_left_aside():
    notes = " ".join(json_lines("pool", put("g.csv", "Source,Target,Type,calls\na,b,Orienté,3\n"))[0]["read_as"])
    assert "Type 'Orienté' was not understood" in notes and "--weight-column could name calls" in notes
    assert read("protein1 protein2 combined_score\na b 900\n").weight.tolist() == [900]


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize(
    "save",
    [
        lambda frame: frame.to_csv(),
        lambda frame: frame.to_csv(index_label="name"),
        lambda frame: frame.to_csv(index_label=False, sep=" "),
        lambda frame: frame.to_csv(index=False),
        lambda frame: frame.to_csv(sep=";", decimal=","),
        lambda frame: frame.replace(0, np.nan).to_csv(),
        lambda frame: frame.iloc[:, ::-1].to_csv(),
        lambda frame: (
            frame.assign(Total=frame.sum(axis=1)).pipe(lambda f: pd.concat([f, f.sum().to_frame("Total").T])).to_csv()
        ),
        lambda frame: "12\n" + frame.to_csv(index=False, header=False, sep=" "),
        lambda frame: "Calls in May\n\n" + frame.to_csv(),
        lambda frame: frame.to_csv(index=False, header=False, sep="\t"),
        lambda frame: pd.DataFrame(frame.to_numpy()).to_csv(),
        lambda frame: pd.DataFrame(frame.to_numpy()).to_csv(index=False),
        lambda frame: frame.set_axis([f"V{n + 1}" for n in range(12)], axis=1).to_csv(),
    ],
)
def test_adjacency_matrices_as_pandas_saves_them(save, kind):
    graph = kind(nx.gnp_random_graph(12, 0.3, seed=1, directed=kind is nx.DiGraph))
    nx.set_edge_attributes(graph, {edge: 0.5 + number for number, edge in enumerate(graph.edges)}, "weight")
    frame = nx.to_pandas_adjacency(nx.relabel_nodes(graph, "n{}".format))
    found = read(save(frame))
    assert found.directed[0] == graph.is_directed()
    assert np.array_equal(lspool_cli.pool(found, ratio=1).to_scipy().toarray(), frame.to_numpy())


def test_incidence_and_half_matrices():
    graph = read(",a,b,c\nx,1,0,0\ny,0,2,1\n", format="matrix")
    assert edge_rows(graph) == [("x", "a", 1), ("y", "b", 2), ("y", "c", 1)]
    assert graph.node_data["side"].to_list() == ["row"] * 2 + ["column"] * 3
    assert pairs(read("source,b,c,d\na,1,0,0\nb,0,1,0\nc,0,0,1\n", format="matrix")) == "a-b b-c c-d"
    assert "--no-bipartite" in refusal("pool", put("g.csv", ",1,2,3\n1,0,1,0\n2,1,0,1\n"), "--from", "matrix")
    graph = read(",a,b,c\na,,,\nb,2,,\nc,0,3,\n")
    assert (edge_rows(graph), graph.directed[0]) == ([("b", "a", 2), ("c", "b", 3)], False)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (",name,age\n1,2,20\n2,1,10\n", {}),
        ('"who" "age"\n"1" "2" 20\n"2" "1" 10\n', {}),
        ("age,member\n20,2\n10,1\n", {}),
        ("id,age\n2.0,20\n1.0,10\n", {}),
        ("id,age\n1,10\n2,20\nTotal,30\n", {}),
        ("member,age\n2,20\n1,10\n", {"node_key": "Member"}),
    ],
)
def test_node_table_keys(table, options):
    graph = read("1 2\n", node_table=put("n.csv", table), **options)
    assert (graph.names.to_list(), {k: v.to_list() for k, v in graph.node_data.items()}) == (
        ["1", "2"],
        {"age": [10, 20]},
    )


def test_node_key_overrules_the_best_match():
    graph = read("1 2\n", node_table=put("n.csv", "id,old\n1,2\n2,1\n"), node_key=2)
    assert graph.node_data["id"].to_list() == [2, 1]


def test_marked_rows_in_node_tables_and_lifted_values():
    for table in ("id,age\n#tea,1\n# a remark\njam,2\n", "#tea,1\njam,2\n"):
        graph = read("source,target\n#tea,jam\n", node_table=put("n.csv", table))
        assert [column.to_list() for column in graph.node_data.values()] == [[1, 2]]
    assignment = put("a.csv", "node,cluster\n#a,#a\nb,#a\nc,c\n")
    lifted = lspool("lift", put("v.csv", "node,v\n#a,1\nc,2\n"), "--assignment", assignment).stdout
    assert lifted == 'node,v\n"#a",1\nb,1\nc,2\n'


def workbook(**sheets):
    with xlsxwriter.Workbook("g.xlsx") as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number + 1, 1, row)
    return "g.xlsx"


EDGES = [["Calls"], [], ["from", "to", "weight"], [1, "007", 1.25e-12], [1, 2, 3]]


def test_workbooks():
    graph = lspool_cli.read(workbook(Edges=EDGES, Empty=[], Nodes=[["id", "age"], [2, 20]]))
    assert edge_rows(graph) == [("1", "007", 1.25e-12), ("1", "2", 3)]
    assert graph.node_data["age"].to_list() == [None, None, 20]
    assert "--sheet; the sheets with tables are: May, June" in refusal("pool", workbook(May=EDGES, June=[["a", "b"]]))
    assert pairs(lspool_cli.read("g.xlsx", sheet="june")) == "a-b"
    assert pairs(lspool_cli.read(workbook(M=[[None, "a", "b"], ["a", 0, 1], ["b", 1, 0]]))) == "a-b"


def test_a_far_cell_is_refused_before_room_is_made():
    with xlsxwriter.Workbook("g.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 1)
    assert "past the limit" in refusal("pool", "g.xlsx")


def test_a_folder_or_archive_of_edges_and_nodes():
    shutil.copy(SAMPLES / "karate.edges", put("club/edges.csv", ""))
    shutil.copy(SAMPLES / "karate-nodes.csv", "club/nodes.csv")
    put("club/README.txt", "About the club")
    archives = [shutil.make_archive(kind, kind, ".", "club") for kind in ("gztar", "zip")]
    for graph in map(lspool_cli.read, ["club", *archives]):
        assert (graph.graph_count, graph.edge_count, list(graph.node_data)) == (1, 78, ["club"])
    assert "nodes.csv was not read: add --node-table" in lspool_cli.read("club/edges.csv").notes
    lspool("pool", "club", archives[0], "--out-dir", "out")
    assert [len(nx.read_graphml(path)) for path in sorted(Path("out").iterdir())] == [17, 17]


def test_an_archive_of_several_graphs_is_refused():
    with zipfile.ZipFile("two.zip", "w") as archive:
        archive.writestr("a.txt", "a b\n")
        archive.writestr("//../b.txt", "a b\n")
        archive.writestr("c.txt", "a b\n")
    assert "2 files that could be graphs (a.txt, c.txt)" in refusal("pool", "two.zip")


def test_bzip2_at_any_level():
    assert [pairs(read(bz2.compress(b"BZh1 b\n", level))) for level in (1, 9)] + [pairs(read("BZh1 b\n"))] == [
        "BZh1-b"
    ] * 3


CELLS = st.sampled_from(["0", "7", "12", "007", "+7", "-3", "1.5", "1e3", "", " 4", "x", "#", "4294967296", "9" * 20])


@given(
    st.sampled_from(["", "# note\n", "source,target,weight\n"]),
    st.sampled_from(["{},{},1", "{},{},0.5", "{},{},2\r"]),
    st.lists(st.lists(CELLS, min_size=1, max_size=4), max_size=1),
    st.sampled_from(",; \t"),
)
def test_the_quick_way_through_numbers_changes_nothing(head, row, odd_rows, separator):
    def outcome():
        try:
            graph = lspool_cli.read("g.txt")
        except LspoolError as error:
            return str(error)
        return edge_rows(graph), graph.notes, {name: column.to_list() for name, column in graph.edge_data.items()}

    body = "".join(row.format(*edge) + "\n" for edge in KARATE)
    put("g.txt", (head + body + lines(odd_rows) + body).replace(",", separator))
    usual = outcome()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(numeric, "SAMPLE_BYTES", 200)
        patch.setattr(numeric, "BLOCK_BYTES", 300)
        assert outcome() == usual
        assert odd_rows or numeric.read_numbers(lspool_cli.io.files.source.Source.load("g.txt")) is not None
