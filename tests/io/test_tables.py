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

import lspool_cli
from lspool_cli import LspoolError
from lspool_cli.io.files import walking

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
        ("source,target\n1,1.5\n1.0,2\n", "1-1.5 1.0-2"),
        ("name,role,boss\na,r,b\nb,s,c\nc,t,a\nd,u,a\n", "a-b b-c c-a d-a"),
        ("source,target,n\na,b,1\nb,c,2\nTotal,,3\n", "a-b b-c"),
        ("1::2::3\n2::3::1\n", "1-2 2-3"),
        ("source,target\n#tea,#milk\njam,#milk\n", "#tea-#milk jam-#milk"),
        ("source,target\n%tea,milk\n# a remark, with a comma\n#nothing else\n", "%tea-milk"),
        ("source,target\n1,2\n#2,3\n", "1-2"),
        ("#tea jam\njam #tea\n# a b\n#milk x\n", "#tea-jam jam-#tea #milk-x"),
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
    assert [read(lines([("who", "whom"), *edges])).edge_count for edges in (NAMED, LETTERED)] == [78, 78]
    assert "--header or --no-header" in refusal("pool", put("g.csv", "who,whom\nann,bob\ncy,dee\n"))
    assert [lspool_cli.read("g.csv", header=header).edge_count for header in (True, False)] == [2, 3]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("source,weight\na,1\nb,2\n", "no two columns seem to hold nodes"),
        ("id,club\na,red\nb,red\n", "a table for --node-table"),
        ("p,q,start,end\n1,2,7,8\n2,3,8,9\n", "--columns p,q.*--columns start,end"),
        (",a,b,c\nx,1,0,0\ny,0,1,1\n", "--from matrix"),
        ("0 1 2\n3 0 4\n5 6 0\n", "--from matrix"),
        ("when,city,n\n2020-01-01,a,1\n2020-01-02,b,2\n", r"the columns are when \(2020-01-01\), city \(a\), n \(1\)"),
        (",a,b,c\na,0,1,1\nb,1,0,some\nc,1,1,0\n", "line 3: the matrix holds 'some'"),
        (lines([("id", "group"), *((n, n % 3) for n in range(40))]), "a table for --node-table"),
        (lines(zip(*KARATE, strict=True)), "an edge in each column"),
        (lines((n, (n + 1) % 20, (n + 3) % 20, (n + 7) % 20) for n in range(20)), "--from adjlist"),
        (lines((100 + n // 20, n * 7 % 19, n * 5 % 17) for n in range(323)), "--columns 1,2.*--columns 2,3"),
        ("0,1,0,1\n" * 6, "--from matrix"),
        ("4 3\n0 1\n0 2\n0 3\n", "counts 4 nodes and 3 edges.*--header or --no-header"),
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


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("source,target,weight,year\nann,7,1,2020\nbob,7,2,2021\ncy,8,2,2021\n", "ann-7 bob-7 cy-8"),
        ("UID,From Bus,To Bus,R,X\nA1,101,102,0.003,0.014\nA2,101,103,0.055,0.211\n", "101-102 101-103"),
        ("link,o_nodeidx,d_nodeidx,time\n1,10,11,2.5\n2,11,12,1\n3,12,10,4\n", "10-11 11-12 12-10"),
        ("n,fbus,tbus\n1,1,2\n2,1,3\n", "1-2 1-3"),
        ("from_stop_id,to_stop_id,from_trip_id,to_trip_id\na,b,1,2\na,b,3,4\n", "a-b a-b"),
        ("row,userId,movieId,rating\n1,5,7,3\n2,6,8,4\n", "5-7 6-8"),
        ("personId:START_ID(Person),role,:END_ID(Movie)\na,Neo,m\n", "a-m"),
        ("interaction,name\npp,A (pp) B\npp,B (pp) C\n", "A-B B-C"),
        ("SUID,interaction,shared name\n7,binds,A (x) (binds) B\n8,is,B (is) C (y)\n", "A (x)-B B-C (y)"),
        ("0,1\nann,bob\nbob,cy\n", "ann-bob bob-cy"),
        ("0,1\n1,2\n2,3\n", "0-1 1-2 2-3"),
        ("source,target\na,b\nsource,target\nb,c\n", "a-b b-c"),
        ("#row id\tfirst gene\tsecond gene\tkind\n1\ta\tb\tx\n2\tb\tc\ty\n", "a-b b-c"),
        ("from,to,km\na,b,unknown\nb,c,2\n", "a-b b-c"),
    ],
)
def test_headers_of_real_tables(text, edges):
    assert pairs(read(text)) == edges


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (1, 0, 3, 2), (1, 3, 0, 2)])
def test_ids_are_the_ends_and_symbols_their_names(order):
    rows = [("ID 1", "Symbol 1", "ID 2", "Symbol 2"), (1, "TP53", 2, "MDM2"), (3, "TP53", 2, "MDM2")]
    graph = read(lines([row[place] for place in order] for row in rows))
    assert (pairs(graph), graph.node_data["name"].to_list()) == ("1-2 3-2", ["TP53", "MDM2", "TP53"])
    assert not graph.edge_data


def test_a_commented_header_with_blanks_in_its_names():
    names = [f"{kind} Interactor {end}" for kind in ("Entrez Gene", "BioGRID ID", "Official Symbol") for end in "AB"]
    rows = [("#BioGRID Interaction ID", *names), (9, 51, "-", 11, 12, "A", "B"), (8, "-", 51, 13, 11, "C", "A")]
    graph = read(lines(rows, "\t"))
    assert (pairs(graph), graph.weight, graph.node_data["name"].to_list()) == ("11-12 13-11", None, ["A", "B", "C"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("link,p,q,time\n1,10,11,2.5\n2,11,12,1\n3,12,10,4\n", "--columns link,p.*--columns p,q"),
        ("1,10,11,2.5\n2,11,12,1\n3,12,10,4\n", "--columns 1,2.*--columns 2,3"),
        ("site,plant,bee,visits\nhill,fir,wasp,1\nhill,oak,ant,2\n", "such as --columns plant,bee --bipartite"),
        ("ann likes tea\nbob likes jam\n", "--columns 1,3"),
        ("1 likes 2\n2 likes 3\n", "--columns 1,3"),
        ("Id,Label,born\nann,ann,1900\nbob,bob,1910\n", "a table for --node-table"),
        ("<html><body>502 Bad Gateway</body></html>", "web page"),
        ("<h1>Not found</h1>\n<p>Try again</p>\n", "web page"),
        ("404: Not Found", "error message"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n", "Git LFS"),
        ("nodedef>name VARCHAR,label VARCHAR\na,Ann\n", "GDF"),
        ("3 9\n1 2 3\n4 5 6\n7 8 9\n", "hypergraph"),
        ("from,to,length\nnode,node,km\na,b,5\n", "line 2: .* units"),
        ("from,to\nid,id\n1,2\n2,3\n", "line 2: .* units"),
        ("from,to\n(name),(name)\na,b\n", "line 2: .* units"),
        ("from,to\na,b\nb,c\nSource: a survey\n", "line 4: .* note"),
        ("from,to\na,b\nb,#N/A\n", "line 3: .* spoilt a node's name, which is now #N/A"),
        ("from,to\n1.23457E+17,5\n1.23457E+17,6\n", "line 2: .* spoilt"),
        ("name,a,b,c,team\na,0,1,1,x\nb,1,0,0,y\nc,1,0,0,y\n", "further columns"),
        ("x1,y1,x2,y2\n0,0,1,1\n1,1,2,0\n", "coordinates"),
        ("e 1 2\ne 2 3\n", "--columns 2,3"),
        ("1: 2 3\n2: 3 4\n", "--from adjlist"),
        ("(1, 2)\n(2, 3)\n", "Python tuples"),
        ("0,1\n10,11\n11,12\n", "pandas.*--header or --no-header"),
        (lines([(0, 1), (33, 32), *KARATE[1:]]), "pandas.*--header or --no-header"),
        (lines([(0, 1), *((a, 30 + a) for a in range(1, 30))]), "pandas.*--header or --no-header"),
        (lines([(0, 1), *KARATE]), "pandas.*--header or --no-header"),
        (lines([(0, 1), *((a + 1, b + 1) for a, b in KARATE)]), "pandas.*--header or --no-header"),
        ('source,target,weight\na,b,1.125\nb,c,2.25\nc,d,"1,5"\n', "line 4: the weight '1,5' is ambiguous"),
        (",G,G,H\n,a,b,c\na,0,1,1\nb,1,0,0\nc,1,0,0\n", "one row of labels"),
        (",a,b,c\n,G,G,H\na,0,1,1\nb,1,0,0\nc,1,0,0\n", "one row of labels"),
        (",,G,G,H\n,,a,b,c\nG,a,0,1,1\nG,b,1,0,0\nH,c,1,0,0\n", "one row of labels"),
        ("kind,G,G,H\nname,a,b,c\nx,0,1,1\ny,1,0,0\nz,1,0,0\n", "matrix"),
        ("Table 1,Visits\n,a,b,c\nx,0,1,1\ny,1,0,0\nz,1,0,0\nNote,from a survey\n", "matrix"),
        (",a,b,c\na,0,1,1\nb,1,0,#DIV/0!\nc,1,1,0\n", "line 3: the matrix holds '#div/0!'"),
    ],
)
def test_what_may_be_misread_is_refused(text, cause):
    with pytest.raises(LspoolError, match=cause):
        read(text)


def test_a_few_kinds_beside_two_columns_of_many_names_are_no_end():
    rows = [(f"d{a}", f"p{b}", "binds" if a % 2 else "blocks") for a, b in KARATE]
    assert pairs(read(lines([("drug", "protein", "kind"), *rows]), header=True)).startswith("d0-p1 d0-p2")


def test_a_hypergraph_is_refused_by_its_suffix():
    assert "hypergraph" in refusal("pool", put("g.hgr", "2 3\n1 2\n2 3\n"))


@pytest.mark.parametrize("options", [{}, {"format": "matrix"}])
@pytest.mark.parametrize("margin", ["", ","])
def test_a_matrix_between_captions_and_notes(margin, options):
    rows = ["Table 1,Trips", ",To", "From,a,b,c", "a,0,2,0", "b,1,0,3", "c,0,0,0", "", "Source,a survey", "In May"]
    graph = read("".join(f"{margin}{row}\n" for row in rows), **options)
    assert (graph.names.to_list(), edge_rows(graph)) == (["a", "b", "c"], [("a", "b", 2), ("b", "a", 1), ("b", "c", 3)])


@pytest.mark.parametrize(
    "header", ["u,v,w", "from,to,Edge Weight", ":START_ID,:END_ID,weight:float", "V1,V2,V3", "Var1,Var2,Freq"]
)
def test_other_names_of_the_weight(header):
    assert edge_rows(read(f"{header}\nann,bob,2.5\nbob,cy,4\n")) == [("ann", "bob", 2.5), ("bob", "cy", 4)]


def test_an_option_matches_a_column_in_any_case_if_only_one_fits():
    text = "P,Q,Km,cost,COST\na,b,5,1,2\n"
    assert edge_rows(read(text, columns="q,p", weight_column="KM")) == [("b", "a", 5)]
    assert edge_rows(read(text, weight_column="COST")) == [("a", "b", 2)]
    with pytest.raises(LspoolError, match="Cost is not among"):
        read(text, weight_column="Cost")


def test_columns_option():
    text = "Report\nwho,role,boss\na,r,b\n"
    assert pairs(read(text, columns="BOSS,who")) == "b-a"
    assert pairs(read("a,r,b\n", columns=[1, 3])) == "a-b"
    assert "who (1), role (2), boss (3)" in refusal(
        "pool", put("g.csv", "who,role,boss\n1,2,3\n"), "--columns", "who,chief"
    )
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
    notes = " ".join(json_lines("pool", put("g.csv", "Source,Target,calls\na,b,3\n"))[0]["read_as"])
    assert "--weight-column can take the weights from calls" in notes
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
        lambda frame: frame.assign(name=frame.index).to_csv(index=False),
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
    result = lspool_cli.pool(found, ratio=1)
    assert np.array_equal((result.assignment @ result.to_scipy() @ result.assignment.T).toarray(), frame.to_numpy())


def test_a_first_edge_that_could_be_the_header_of_pandas_is_pointed_out():
    graph = read(lines(KARATE))
    assert graph.edge_count == 78 and "first row '0,1' taken as an edge" in graph.notes[1]


def test_a_length_is_not_offered_as_the_weight():
    assert "unweighted" in read("source,target,length\na,b,3\n").notes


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


def edge_sheet(change):
    """A workbook of three edges in B2:D4, after `change(sheet)`."""
    with xlsxwriter.Workbook("g.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["from", "to", "weight"], ["a", "x", 1.125], ["b", "y", 2], ["c", "z", 3]]):
            sheet.write_row(number, 1, row)
        change(sheet)
    return edge_rows(lspool_cli.read("g.xlsx"))


def test_merged_cells_filters_and_typed_numbers_in_a_workbook():
    assert edge_sheet(lambda s: s.merge_range("C2:C4", "x")) == [("a", "x", 1.125), ("b", "x", 2), ("c", "x", 3)]
    assert len(edge_sheet(lambda sheet: sheet.autofilter("A1:BZ1048576"))) == 3
    assert [weight for *_, weight in edge_sheet(lambda sheet: sheet.write("D4", "1,5"))] == [1.125, 2, 1.5]
    assert edge_sheet(lambda sheet: sheet.write_formula("D4", "=2*3", None, 6))[2] == ("c", "z", 6)


@pytest.mark.parametrize(
    ("value", "cause"), [("#DIV/0!", "row 3: the weight '#DIV/0!'"), ("", "formula in D3"), (0, "formula in D3")]
)
def test_a_formula_without_a_number_is_no_weight(value, cause):
    with pytest.raises(LspoolError, match=cause):
        edge_sheet(lambda sheet: sheet.write_formula("D3", "=1/A1", None, value))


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
    assert "nodes.csv was not read (add --node-table to read it)" in lspool_cli.read("club/edges.csv").notes
    lspool("pool", "club", archives[0], "--out-dir", "out")
    assert [len(nx.read_graphml(path)) for path in sorted(Path("out").glob("[!.]*"))] == [17, 17]


@pytest.mark.parametrize("names", [("Edges.csv", "Nodes.csv"), ("edges.csv", "Nodes.csv")])
def test_edges_and_nodes_on_a_disk_that_ignores_case(names):
    class Caseless(type(Path())):
        def is_file(self):
            return self.name.lower() in [entry.name.lower() for entry in self.parent.iterdir()]

    for name in names:
        put(f"club/{name}", "")
    assert walking.edges_with_nodes(Caseless("club")).name == names[0]
    assert [file.name for file in walking.walk(Caseless("club"), lambda folder: False)] == [names[0]]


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
