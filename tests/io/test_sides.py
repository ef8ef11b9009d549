"""Node tables for the sides of a two-mode graph, and the hint that a table may be one."""

import numpy as np
import pytest
from helpers import put

import lspool_cli
from lspool_cli.core.errors import LspoolError

RATINGS = "userId,movieId\n1,1\n1,2\n2,2\n2,3\n"


def read_with(edges, tables, **options):
    graph = lspool_cli.read(put("edges.csv", edges), node_table=[put(*item) for item in tables.items()], **options)
    data = graph.node_data
    return {node: {k: v[row] for k, v in data.items() if v[row] is not None} for row, node in enumerate(graph.names)}


@pytest.mark.parametrize(
    ("file", "head"),
    [("t.csv", "movieId,title\n"), ("t.csv", "Movie_ID,title\n"), ("Movies.csv", "id,title\n")],
)
def test_a_table_goes_to_the_side_that_it_names(file, head):
    assert read_with(RATINGS, {file: head + "1,Up\n2,Jaws\n9,Heat\n"}) == {
        "userId:1": {"side": "userId"},
        "userId:2": {"side": "userId"},
        "movieId:1": {"side": "movieId", "title": "Up"},
        "movieId:2": {"side": "movieId", "title": "Jaws"},
        "movieId:3": {"side": "movieId"},
        "movieId:9": {"side": "movieId", "title": "Heat"},
    }


def test_tables_that_list_just_one_side_need_no_names_and_may_share_a_column():
    nodes = read_with(RATINGS, {"a.csv": "id,name\n1,Ann\n2,Bo\n", "b.csv": "id,name\n3,Heat\n2,Jaws\n1,Up\n"})
    assert [nodes[key]["name"] for key in ("userId:2", "movieId:2")] == ["Bo", "Jaws"]


def test_the_node_key_may_name_the_side_of_a_table_without_a_header():
    films = {"movies.dat": "1::Up (2009)::Comedy|Drama\n2::Fly, The (1986)::Horror\n"}
    nodes = read_with("1::1\n1::2\n2::2\n2::3\n", films, bipartite=True, node_key="target")
    assert nodes["target:2"] == {"side": "target", "column_2": "Fly, The (1986)", "column_3": "Horror"}
    assert nodes["source:2"] == {"side": "source"}


def test_a_film_that_nobody_rated_is_not_the_user_with_its_number():
    nodes = read_with("user,movie\n1,7\n2,8\n", {"t.csv": "movie,title\n7,Up\n1,Heat\n"})
    assert (nodes["1"], nodes["movie:1"]) == ({"side": "user"}, {"side": "movie", "title": "Heat"})


def test_one_table_may_list_both_sides_and_cannot_change_them():
    nodes = read_with("user,movie\nann,up\n", {"t.csv": "id,side\nann,left\nup,right\n"}, header=True)
    assert nodes == {"ann": {"side": "user", "side_": "left"}, "up": {"side": "movie", "side_": "right"}}


def test_tables_give_a_plain_graph_its_types():
    tables = {"a.csv": "code,kind,age\nann,person,30\n", "b.csv": "kind,firm\ncompany,acme\n"}
    nodes = read_with("source,target\nann,acme\n", tables, node_key=["code", "firm"])
    assert nodes == {"ann": {"kind": "person", "age": 30}, "acme": {"kind": "company"}}


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ({"t.csv": "id,title\n1,Up\n"}, "could describe userId or movieId"),
        ({"t.csv": "isbn,title\nx7,Emma\n"}, r"the table has x7, the graph userId \(1, 2\), movieId \(1, 2\)"),
        ({"a.csv": "movieId,title\n1,Up\n", "b.csv": "movieId,title\n1,Down\n"}, "'movieId:1' another title"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(tables, cause):
    with pytest.raises(LspoolError, match=cause):
        read_with(RATINGS, tables)


def draw(first, second):
    random = np.random.default_rng(0)
    return np.column_stack([random.integers(*first, 2000), random.integers(*second, 2000)])


@pytest.mark.parametrize(
    ("rows", "options", "is_hinted"),
    [
        (draw((1, 40), (1, 120)), {}, True),
        (draw((1, 40), (100, 220)), {}, True),
        (draw((1, 40), (1, 120)), {"bipartite": False}, False),
        (draw((1, 120), (1, 120)), {}, False),
        ([(a, b) for a, b in draw((1, 40), (1, 120)) if a != b], {}, False),  # a crawl that was cut short
    ],
)
def test_two_kinds_of_number_get_a_hint(rows, options, is_hinted):
    graph = lspool_cli.read(put("g.txt", "".join(f"{a}\t{b}\n" for a, b in rows)), **options)
    assert any("--bipartite" in note for note in graph.notes) == is_hinted


@pytest.mark.parametrize(("header", "is_hinted"), [("reader,paper", True), ("source,target", False)])
def test_a_header_stops_the_hint_only_if_it_names_the_ends_of_one_kind(header, is_hinted):
    rows = "".join(f"{a},{b}\n" for a, b in draw((1, 40), (1, 120)))
    assert any("--bipartite" in note for note in lspool_cli.read(put("g.csv", f"{header}\n{rows}")).notes) == is_hinted
