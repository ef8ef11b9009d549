import gc
import gzip
import resource
from xml.etree import ElementTree

import pytest
from helpers import edge_rows, lspool, put, refusal
from hypothesis import given
from hypothesis import strategies as st

import lspool_cli
from lspool_cli.io.files.source import Source

AGES = """<graphml>
<key id="n" for="node" attr.name="age" attr.type="int">{}</key>
<key id="e" for="edge" attr.name="age" attr.type="string"/>
<graph edgedefault="undirected">
<node id="a"><data key="n">30</data></node><node id="b"/>
<edge source="a" target="b"><data key="e">old</data></edge>
</graph></graphml>"""


def document(body, head=""):
    root = '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    return f'{root}{head}\n<graph edgedefault="undirected">{body}</graph></graphml>'


def read(text, **options):
    return lspool_cli.read(put("g.graphml", text), **options)


@pytest.mark.parametrize(("default", "age"), [("<default>7</default>", 7), ("", None)])
def test_defaults_and_shared_names(default, age):
    graph = read(AGES.format(default))
    assert (graph.node_data["age"].to_list(), graph.edge_data["age"].to_list()) == ([30, age], ["old"])


def test_no_namespace_from_a_pipe():
    assert (
        lspool("pool", "-", "--ratio", 1, "--to", "csv", stdin=AGES.format("")).stdout.splitlines()[1]
        == "a,b,1.0,old,1.0,false"
    )


def test_nested_graphs_ports_and_undeclared_things():
    inner = '<graph edgedefault="undirected"><node id="c"><data key="k">in</data></node></graph>'
    graph = read(
        document(
            f'<node id="a"><port name="p"><data key="k">port</data></port>'
            f'{inner}<data key="k">out</data></node><edge source="c" target="z"/>'
        )
    )
    assert (graph.names.to_list(), graph.node_data["k"].to_list()) == (["a", "c", "z"], ["out", "in", None])


def test_mixed_direction():
    graph = read(document('<edge source="a" target="b"/><edge source="b" target="c" directed="true"/>'))
    assert graph.directed[0] and edge_rows(graph) == [("a", "b", 1), ("b", "a", 1), ("b", "c", 1)]


def test_weight_in_any_case_and_under_several_keys():
    keys = '<key id="i" for="edge" attr.name="Weight" attr.type="long"/>'
    keys += '<key id="f" for="edge" attr.name="Weight" attr.type="float"/>'
    edges = "".join(
        f'<edge source="a" target="b">{data}</edge>'
        for data in ('<data key="i">2</data>', '<data key="f">0x1.8p+0</data>', "")
    )
    assert read(document(edges, keys)).weight.tolist() == [2, 1.5, 1]


def test_prefixes_declared_encodings_and_drawing_markup():
    shape = '<y:ShapeNode><y:Geometry x="1.5" y="2.5"/><y:NodeLabel>Café</y:NodeLabel></y:ShapeNode>'
    text = '<?xml version="1.0" encoding="ISO-8859-1"?><g:graphml><g:graph>'
    text += f'<g:node id="a"><g:data key="d">{shape}</g:data></g:node></g:graph></g:graphml>'
    assert {name: column[0] for name, column in read(text.encode("latin-1")).node_data.items()} == {
        "x": 1.5,
        "y": 2.5,
        "label": "Café",
    }


def test_several_graphs_are_a_dataset_with_their_own_ids():
    graph = read(
        '<graphml><graph id="p"><edge source="a" target="b"/></graph><graph id="q"><node id="a"/></graph></graphml>'
    )
    assert (graph.graph_names.to_list(), graph.sizes.tolist()) == (["p", "q"], [2, 1])


def test_markup_and_other_namespaces():
    body = '<node id="a"><data key="k">one <b>bold</b> &lt;word</data><data key="s"><svg/></data></node>'
    body += '<node xmlns="urn:other" id="x"><node id="y"/></node><o:node xmlns:o="urn:other" id="z"/>'
    body += '<g:node xmlns:g="http://graphml.graphdrawing.org/xmlns" id="b"/><node id="b"/>'
    graph = read(document(body))
    assert (graph.names.to_list(), list(graph.node_data)) == (["a", "b"], ["k"])
    assert graph.node_data["k"][0] == "one bold <word"


def test_mirrored_arcs_count_once_when_undirected():
    text = document('<edge source="a" target="b"/><edge source="b" target="a"/>').replace("undirected", "directed")
    assert [read(text, directed=directed).edge_count for directed in (None, False)] == [2, 1]


def test_nan_is_a_missing_weight():
    edges = "".join(f'<edge source="a" target="b"><data key="w">{weight}</data></edge>' for weight in ("NaN", 3))
    assert read(document(edges, '<key id="w" attr.name="weight" attr.type="double"/>')).weight.tolist() == [1, 3]


PIECES = st.lists(st.sampled_from([*"a é>'\"\t\n/=", "\r\n", "&amp;", "&#10;", "&#x41;", "&quot;"]), max_size=5).map(
    "".join
)
TEXTS = st.lists(PIECES | st.sampled_from(["<!-- <a> -->", "<![CDATA[<&]]>", "<?p ?>"]), max_size=3).map("".join)


@given(
    st.lists(st.tuples(PIECES, TEXTS, st.sampled_from(["", " ", "\n"])), min_size=1, max_size=4),
    st.sampled_from([1, 100]),
)
def test_values_are_what_elementtree_reads(items, copies):
    body = ""
    for number, (name, text, gap) in enumerate(items * copies):
        quoted = (
            f"'{number}-{name}'" if '"' in name and "'" not in name else '"{}-{}"'.format(number, name.replace('"', ""))
        )
        body += f'<node {gap}id{gap}={gap}{quoted}{gap}><data key="k">{text}</data{gap}></node>{gap}'
    graph, nodes = read(document(body)), ElementTree.fromstring(document(body))[0]
    assert graph.names.to_list() == [node.get("id") for node in nodes]
    assert graph.node_data["k"].to_list() == [node[0].text or "" for node in nodes]


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
BAD = {
    "line 2: hyperedges": document("<hyperedge/>"),
    "line 2: not well-formed": document("<node id=a/>"),
    "truncated": document('<node id="a"/>')[:-20],
    "line 2: this element lacks its target": document('<edge source="a"/>'),
    "line 5: age is declared int but is 'old'": AGES.format("").replace("30", "old"),
    "line 2: the weight 'INF'": document('<edge source="a" target="b"><data key="weight">INF</data></edge>'),
    "declared again with another k": document("".join(f'<node id="a"><data key="k">{n}</data></node>' for n in (1, 2))),
    "another nested graph": document('<node id="a"><graph><node id="a"/></graph></node>'),
    "--encoding": document('<node id="é"/>').encode("latin-1"),
    "not GraphML": "<svg/>",
    "nesting is past the limit": document("".join(f'<node id="{n}"><graph>' for n in range(100_000))),
    "limit of 256": document('<node id="a"><data key="k">' + "<b>" * 100_000),
    "expansion limit": f'<!DOCTYPE graphml [<!ENTITY e0 "ha">{LAUGHS}]>' + document('<node id="&e12;"/>'),
    "never fetches": '<!DOCTYPE graphml [<!ENTITY e SYSTEM "secret.txt">]>' + document("&e;"),
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_files_are_refused_quickly(cause):
    assert cause in refusal("pool", put("g.graphml", BAD[cause]), preexec_fn=capped)


def test_decompression_bomb_is_refused_quickly():
    bomb = put("g.graphml.gz", gzip.compress(b" " * 2**24) * 600)
    assert "decompressed size is past the limit" in refusal("pool", bomb, preexec_fn=capped)


def test_diffpool_refuses_what_cannot_fit():
    ring = put("ring.txt", "".join(f"{node} {(node + 1) % 50_000}\n" for node in range(50_000)))
    assert "50,000 nodes × 25,000 clusters" in refusal("pool", ring, "--method", "diffpool", preexec_fn=capped)


def test_the_file_is_released_without_the_cycle_collector():
    gc.collect()
    gc.disable()
    try:
        before = sum(type(held) is Source for held in gc.get_objects())
        read(AGES.format(""))
        assert sum(type(held) is Source for held in gc.get_objects()) == before
    finally:
        gc.enable()
