"""Tables whose words are in no list: their rows show what they mean, or lspool asks one good question."""

import json
import shlex
import uuid

import networkx as nx
import numpy as np
import polars as pl
import pytest
import xlsxwriter
from helpers import edge_rows, json_lines, lspool, put, refusal, rows

import lspool_cli

KARATE = list(nx.karate_club_graph().edges)
SYLLABLES = [a + b for a in "bdgklmnprstv" for b in "aeiou"]


def read(text, **options):
    return lspool_cli.read(put("g.csv", text.replace(" / ", "\n") + "\n"), **options)


def describe(graph):
    return " ".join(f"{a}{'>' if graph.directed[0] else '-'}{b}" for a, b, _ in edge_rows(graph))


def name(number):
    """A word without digits for each number."""
    return (name(number // 60) if number >= 60 else "") + SYLLABLES[number % 60]


@pytest.mark.parametrize("header", ["package,dependency", "TF,gene", "origen,destino", "Quelle,Ziel", "起点,终点"])
def test_a_first_row_whose_names_occur_nowhere_else_is_the_header(header):
    graph = read(f"{header} / ui,core / ui,log / core,db / db,log")
    assert describe(graph) == "ui-core ui-log core-db db-log" and graph.notes[1].startswith("header in the first row")


@pytest.mark.parametrize("has_header", [True, False])
def test_the_whole_of_a_long_table_shows_what_its_first_row_is(has_header):
    """The rows are shuffled, so most of the first ones share no node with each other."""
    ends = np.random.default_rng(0).permutation(np.tile(np.arange(60_000), 2)).reshape(-1, 2)
    graph = read("origen,destino\n" * has_header + "\n".join(f"{name(a)},{name(b)}" for a, b in ends))
    assert (graph.node_count, graph.edge_count) == (60_000, 60_000)
    assert graph.notes[1].startswith("header in" if has_header else "no header")


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("\ufeffsource,target / a,b / \ufeffsource,target / b,c", "a-b b-c"),
        ("\ufeffvon,nach / Ulm,Kiel / \ufeffvon,nach / Kiel,Bonn", "Ulm-Kiel Kiel-Bonn"),
        ("Target,Source / bob,ann / cy,ann / ann,", "ann-bob ann-cy"),
        ('citing,cited / 1,"[2, 3]" / 2,[3] / 3,[]', "1>2 1>3 2>3"),
        ("""code,n,neighbours / a,2,"['b', 'c, d']" / b,1,['e']""", "a-b a-c, d b-e"),
        ("Entrez ID 1,Symbol 1,Entrez ID 2,Symbol 2 / 1,A,2,B / 3,A,4,C", "1-2 3-4"),
        (
            "nombre_o,clave_o,nombre_d,clave_d / Sol,1,Mar,2 / Mar,2,Sol,3 / Sol,3,Sol,1 / Mar,2,Sol,1",
            "1>2 2>3 3>1 2>1",
        ),
        ("Entity1,Relation,Entity2 / s1,launched_by,r / s2,launched_by,r / r,built_by,x", "s1>r s2>r r>x"),
        (",a,b,c / a,0,5,inf / b,5,0,7 / c,inf,7,0", "a-b b-c"),
        ("de,a,b,c,Salidas / a,0,5,2,7 / b,5,0,7,12 / c,2,7,0,9 / Llegadas,7,12,9,28", "a-b a-c b-c"),
        ("source,target / 1,2 / 2,NULL / 3,\\N / NA,4 / 4,None", "1-2"),
        ("source,target / US,NA / NA,DE", "US-NA NA-DE"),
        ('source,target / "a, b",5" disk / "Al" Lee,c', 'a, b-5" disk "Al" Lee-c'),
    ],
)
def test_the_rows_show_the_graph(text, edges):
    assert describe(read(text)) == edges


def test_a_word_for_no_value_is_asked_about():
    text = "source,target\na,b\nb,NULL\nc,d\nd,NULL\n"
    assert "line 3: NULL may be a node's name" in (line := refusal("pool", put("g.csv", text)))
    assert line.endswith("add --missing NULL or --missing none")
    (gone,), (kept,) = (json_lines("pool", "g.csv", "--missing", word) for word in ("NULL", "none"))
    assert gone["before"] == {"nodes": 4, "edges": 2, "components": 2}
    assert "2 rows with a missing end, and so no edge" in gone["read_as"]
    assert kept["before"] == {"nodes": 5, "edges": 4, "components": 1}


def test_a_missing_word_counts_in_ends_weights_attributes_and_node_tables():
    nodes = put("n.csv", "id,age\n1,-9\n2,30\n")
    graph = read(
        "source,target,weight,km / 1,2,-9,lost / 2,3,4,2.5 / 3,-9,1,1", missing=["-9", "lost"], node_table=nodes
    )
    assert edge_rows(graph) == [("1", "2", 1), ("2", "3", 4)] and graph.edge_data["km"].to_list() == [None, 2.5]
    assert graph.node_data["age"].to_list() == [None, 30, None]


def test_trips_with_a_blank_end_are_counted():
    trips = [f"s{n % 7},{'' if n % 120 == 0 else f's{n % 11}'},{n}" for n in range(6000)]
    graph = read("\n".join(["start_station,end_station,seconds", *trips]))
    assert (graph.node_count, graph.edge_count) == (
        11,
        5950,
    ) and "50 rows with a missing end, and so no edge" in graph.notes


@pytest.mark.parametrize("gap", [None, float("nan")])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_missing_weight_is_1_and_is_counted(suffix, gap):
    frame = pl.DataFrame({"source": ["a", "b"], "target": ["b", "c"], "weight": [gap, 2.5]})
    getattr(frame, f"write_{suffix}")(f"g.{suffix}")
    graph = lspool_cli.read(f"g.{suffix}")
    assert graph.weight.tolist() == [1, 2.5] and "1 edge without a weight, taken as 1" in graph.notes


def test_a_question_lists_the_columns_and_its_suggestion_reads_the_file():
    visits = [f"NA,order{a % 3},bee{a},flower{b},{1 + a % 4}" for a, b in KARATE]
    line = refusal("pool", put("g.csv", "\n".join(["animalID,animalOrder,animal,plant,visits", *visits])))
    assert "animalID (NA), animalOrder (order0), animal (bee0), plant (flower1), visits (1)" in line
    assert line.endswith("such as --columns animal,plant --bipartite")
    assert json_lines("pool", "g.csv", *shlex.split(line.partition("such as")[2]))[0]["before"]["edges"] == 78


def test_a_suggestion_that_would_fail_is_completed_or_left_out():
    line = refusal("pool", put("g.csv", "site,plant,bee\nhill,fir,wasp\nhill,oak,NULL\nbay,elm,ant\n"), "--header")
    assert line.endswith("--columns plant,bee --bipartite --missing NULL")
    assert "such as" not in refusal(
        "pool", put("g.csv", "site,plant,bee,weight\nhill,fir,wasp,1\nhill,oak,ant,x\n"), "--header"
    )


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("g.csv", "spam,text\n" + "".join(f"{n % 2},{name(n)} {name(n + 1)}\n" for n in range(9)), "list of labels"),
        ("g.tsv", "".join(f"{'ham' if n % 3 else 'spam'}\t{name(n)} now\n" for n in range(50)), "list of labels"),
        ("g.off", "OFF\n# a cube\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n", "a mesh"),
        ("g.off", "# a cube\nOFF\n3 1 0\n0 0 0\n", "a mesh"),
        ("g.npy", b"\x93NUMPY\x01\x00v\x00", "one NumPy array"),
        ("g.h5ad", b"\x89HDF\r\n\x1a\n\x00", "HDF5"),
    ],
)
def test_what_is_no_graph_is_refused_as_what_it_is(file, content, cause):
    assert cause in refusal("pool", put(file, content))


@pytest.mark.parametrize("place", ["D2", "F3", "F9", "A9"])
@pytest.mark.parametrize("is_matrix", [False, True])
def test_a_stray_cell_beside_a_sheet_is_noted(place, is_matrix):
    table = [[None, "a", "b"], ["a", 0, 2], ["b", 2, 0]] if is_matrix else [["from", "to", "weight"], ["a", "b", 2]]
    with xlsxwriter.Workbook("g.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(table):
            sheet.write_row(number, 2 * (place == "A9"), row)
        sheet.write(place, "check this")
    graph = lspool_cli.read("g.xlsx")
    assert (graph.node_count, edge_rows(graph)) == (2, [("a", "b", 2)])
    assert any(note.startswith("1 cell beside the table") for note in graph.notes)


def test_a_symmetric_table_with_some_repeated_rows_is_undirected():
    edges = pl.DataFrame({"source": np.arange(110_000), "target": np.arange(110_000) * 7 + 1})
    both = pl.concat([edges, edges.select(source="target", target="source")])
    graph = read(pl.concat([both, both.sample(50, seed=0)]).sample(fraction=1, shuffle=True, seed=0).write_csv())
    assert (graph.edge_count, graph.directed[0]) == (110_000, False) and "50 repeated rows" in graph.notes[-1]


def test_a_late_decimal_comma_is_found_between_semicolons():
    graph = read("\n".join([*(f"{n};{n + 1};1" for n in range(20_000)), "1;3;1,5"]), header=False)
    assert graph.weight.sum() == 20_001.5


def test_parquet_uuids_lists_and_extension_types_come_out_as_text():
    ids = [uuid.UUID(int=2**127 + 977 * number) for number in range(3)]
    shapes = pl.Series([b"\x01\xff", b"\x01\xfe"])
    shapes = shapes.ext.to(pl.Extension("geoarrow.wkb", pl.Binary)) if hasattr(pl, "Extension") else shapes
    ends = {"source": [ids[0].bytes, ids[1].bytes], "target": [[ids[1].bytes, ids[2].bytes], [ids[2].bytes]]}
    pl.DataFrame(ends | {"tags": [["a", "b"], []], "shape": shapes}).write_parquet("g.parquet")
    lspool("pool", "g.parquet", "--members", "members.csv", "-o", "out.graphml")
    assert [row["node"] for row in rows("members.csv")] == list(map(str, ids))
    data = lspool_cli.read("g.parquet").edge_data
    assert list(map(json.loads, data["tags"])) == [["a", "b"], ["a", "b"], []] and data["shape"][2] == "01fe"


def test_columns_that_add_a_number_to_the_labels_of_the_rows_are_the_same_nodes():
    towns = [name(number) for number in range(5)]
    lines = [
        ",".join([town, *("0" if other != row + 1 else "7" for other in range(5))]) for row, town in enumerate(towns)
    ]
    graph = read(" / ".join(["born," + ",".join(f"{town} ({n})" for n, town in enumerate(towns, 2)), *lines]))
    assert describe(graph) == "ba>be be>bi bi>bo bo>bu"


def test_infinity_in_a_matrix_is_no_edge_and_a_key_below_it_is_named():
    matrix = ",0,1,2 / 0,0,4,∞ / 1,4,0,2 / 2,∞,2,0"
    assert edge_rows(read(matrix)) == [("0", "1", 4), ("1", "2", 2)]
    with pytest.raises(lspool_cli.LspoolError, match="line 6: the matrix ends above this row"):
        read(matrix + " /  / place,gate,hall,pool")


def test_a_code_beside_each_name_is_no_relation():
    lands = [(name(n).upper(), name(n) + "land") for n in range(37)]
    borders = [",".join(lands[a] + lands[b]) for a, b in KARATE] + [",".join(land) + ",," for land in lands[34:]]
    graph = read(" / ".join(["Kürzel,Land,Nachbarkürzel,Nachbar", *borders]))
    assert (graph.node_count, graph.edge_count, graph.directed[0]) == (37, 78, False)


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("kinase,substrate,from / SRC,EGFR,kinase / EGFR,AKT,lit / AKT,SRC,lit", "SRC-EGFR EGFR-AKT AKT-SRC"),
        ("source,target / 1,2.0 / 2,1.0 / root,1.0", "1>2 2>1 root>1"),
        ("source,date,target / a,2020-01-01,b / b,2020-01-02,c", "a-b b-c"),
        ("source,source_type,target / a,firm,b / b,bank,c", "a-b b-c"),
        ("#source\ttarget / #a\t#b / x\t#a", "#a-#b x-#a"),
        ("#friends list / ann bob / ann #tea", "ann-bob ann-#tea"),
        ("hashtag,user / #tea,ann / #tea,bob / #milk,ann", "#tea-ann #tea-bob #milk-ann"),
    ],
)
def test_words_that_could_mislead(text, edges):
    assert describe(read(text)) == edges


def test_a_node_that_happens_to_sum_the_others_is_no_total():
    graph = read(",A,B,C,D,E / A,0,1,2,3,6 / B,1,0,4,5,10 / C,2,4,0,6,12 / D,3,5,6,0,14 / E,6,10,12,14,0")
    assert (graph.node_count, graph.edge_count) == (5, 10)


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        ("source,target,,weight / a,b,,5 / b,c,,7", [5, 7]),
        ('source,target,weight,ids / a,b,2.125,"1,2" / b,c,1.375,"3,4,5"', [2.125, 1.375]),
        ("a;b;674,6 / " * 6000 + "x;y;1.234,5", [674.6, 1234.5]),
        ("a\tb\t3 / " * 6000 + "x\ty\t2,5", [3, 2.5]),
    ],
    ids=range(4),
)
def test_the_last_weights(text, weights):
    assert read(text).weight[-2:].tolist() == weights


def test_each_missing_word_is_asked_about_and_may_be_negative():
    put("g.csv", "source,target\na,b\nb,NULL\nc,NA\n")
    assert "add --missing NULL or --missing none" in refusal("pool", "g.csv")
    assert "add --missing NA or --missing none" in refusal("pool", "g.csv", "--missing", "NULL")
    put("g.csv", "source,target\n1.0,2.0\n2.0,-1.0\n3.0,-1.0\n")
    assert json_lines("pool", "g.csv", "--missing", -1)[0]["before"] == {"nodes": 3, "edges": 1, "components": 2}


def test_parts_from_two_locales_are_refused():
    parts = put("a.csv", "source;target;weight\nb;c;1.234,5\n"), put("b.csv", "source,target,weight\na,b,2.125\n")
    assert "save all the parts alike" in refusal("pool", *parts, "--one-graph")


def test_the_tip_of_a_triangle_in_a_sheet_is_no_stray_cell():
    with xlsxwriter.Workbook("g.xlsx") as book:
        sheet = book.add_worksheet()
        for row in range(12):
            sheet.write_row(row, 0, [1] * row + [0])
    graph = lspool_cli.read("g.xlsx")
    assert (graph.node_count, graph.edge_count) == (12, 66)
