"""The direction that an edge table shows is kept."""

import pytest
from helpers import edge_rows, put

import lspool_cli
from lspool_cli import LspoolError
from lspool_cli.io import direction

CHAIN = "".join(f"n{number},n{number + 1},1\n" for number in range(40))


def read(content, **options):
    return lspool_cli.read(put("g.csv", content), **options)


def describe(graph):
    return " ".join(f"{a}{'>' if graph.directed[0] else '-'}{b}" for a, b, _ in edge_rows(graph))


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("link_id,from_node_id,to_node_id,directed,length\n1,a,b,1,5\n2,b,c,0,5\n", "a>b b>c c>b"),
        ("from,to,Directed\na,b,Yes\nb,a,Yes\n", "a>b b>a"),
        ("from,to,is_directed\na,b,0\nb,c,0\n", "a-b b-c"),
        ("u,v,oneway\na,b,yes\nb,c,\nc,d,-1\n", "a>b b>c c>b d>c"),
        ("u,v,oneway,reversed\na,b,True,False\nb,c,False,False\nc,b,False,True\n", "a>b b>c c>b"),
        ("u,v,oneway,reversed\nb,c,False,False\nc,b,False,True\n", "b>c c>b"),
        ("from_stop_id,to_stop_id,is_bidirectional\na,b,0\nb,c,1\n", "a>b b>c c>b"),
        ("from,to,direction\na,b,one-way\nb,c,both\n", "a>b b>c c>b"),
        ("from,to,direction\na,b,north\nb,c,east\n", "a-b b-c"),
        ("Source,Target,Type\na,b,Orienté\nb,c,Non orienté\n", "a>b b>c c>b"),
        ("Source,Target,Type,Weight\na,b,Undirected,1\nb,a,Undirected,2\n", "a-b b-a"),
        ("origin,destination,trips\nA,B,90\nB,A,10\n", "A>B B>A"),
        ("origin,destination,trips\nA,B,90\nB,C,10\n", "A>B B>C"),
        ("origin,destination,km\nA,B,90\nB,A,90\n", "A-B"),
        ("a -- b\nb -- c\n", "a-b b-c"),
        ("tail,head\nann,bob\n", "ann>bob"),
        ("head,relation,tail\nann,knows,bob\n", "ann>bob"),
        (":START_ID,:END_ID\na,b\n", "a>b"),
        ("aspirin,treats,pain\npain,causes,stress\n", "aspirin>pain pain>stress"),
        ("source,target\na,b\nb,a\nb,c\nc,b\nc,d\n", "a>b b>a b>c c>b c>d"),
        ("source,target,weight\na,b,1\nb,c,2\n", "a-b b-c"),
        ("source,target,weight\na,b,1\nb,a,1\nb,b,2\n", "a-b b-b"),
        ("# Undirected graph\na,b\nb,a\nb,c\n", "a-b b-a b-c"),
        ("% sym weighted\na b 1\nb a 2\n", "a-b b-a"),
    ],
)
def test_direction(text, edges):
    assert describe(read(text)) == edges


def test_one_pair_among_many_shows_direction_only_by_two_weights():
    assert [read(f"{CHAIN}n1,n0,{weight}\n").directed[0] for weight in (1, 9)] == [False, True]


def test_a_sample_of_pairs_holds_both_of_their_directions(monkeypatch):
    monkeypatch.setattr(direction, "SAMPLED_EDGES", 100)
    once = "".join(f"{number},{number * 7 + 3}\n" for number in range(1000))
    back = "".join(f"{number * 7 + 3},{number}\n" for number in range(0, 1000, 2))
    assert [read(text).directed[0] for text in (once, once + back)] == [False, True]


def test_an_unknown_direction_is_refused_unless_an_option_settles_it():
    text = "from,to,directed\na,b,1\nb,c,perhaps\n"
    with pytest.raises(LspoolError, match="line 3: directed 'perhaps' does not say which way"):
        read(text)
    graph = read(text, directed=False)
    assert (describe(graph), graph.edge_data["directed"].to_list()) == ("a-b b-c", ["1", "perhaps"])


def test_n_triples():
    text = '# people\n<u:a> <u:knows> <u:b> .\n<u:a> <u:name> "Ann \\"A\\" Lee"@en .\n_:c <u:age> "7"^^<u:int> .\n'
    graph = read(text)
    assert (describe(graph), graph.edge_data["predicate"].to_list()) == ("<u:a>><u:b>", ["<u:knows>"])
    assert graph.node_data["<u:age>"].to_list() == [None, None, 7]
    with pytest.raises(LspoolError, match="line 5: expected a subject"):
        read(text + "<u:a> <u:knows>\n")
