"""Any table gives the same graph whole, cut into parts in memory, and cut into parts on disk."""

import gzip
import shutil
from pathlib import Path

import pytest
from helpers import edge_rows, put
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

import lspool_cli
from lspool_cli.disk.budget import Budget
from lspool_cli.disk.deciding import DiskRun, survey_table
from lspool_cli.disk.edges import load_batch
from lspool_cli.disk.passes import Passes
from lspool_cli.disk.pooling import read_nodes_and_edges
from lspool_cli.io.reading import read_parts
from lspool_cli.io.tables import parts
from lspool_cli.options.reading import ReadOptions

HEADERS = ["source,target,weight", "origen,destino,w", "user,item,weight", "to,from,weight"]
NUMBERS, WORDS = ["1", "2", "3", "4", "3.0", "007"], ["ann", "bob", "cy", "dee", '"a, b"', "#tea", "5"]
WEIGHTS = [["1", "2", "", "NaN"], ["1", "0.5", "2.125"], ["1", '"1,5"', "1.500"]]
OPTIONS = [{}, {}, {}, {"missing": "NULL"}, {"directed": False}, {"directed": True}, {"weight_column": "none"}]


@st.composite
def tables(draw):
    """The lines above the rows, and the rows."""
    names = st.sampled_from(draw(st.sampled_from([NUMBERS, WORDS])) * 4 + ["", "NULL"] * draw(st.booleans()))
    width, header = draw(st.integers(2, 4)), draw(st.none() | st.sampled_from(HEADERS))
    row = st.tuples(names, names, st.sampled_from(draw(st.sampled_from(WEIGHTS))), st.sampled_from(["1999", "2000"]))
    rows = draw(st.lists(row, min_size=1, max_size=25))
    if draw(st.booleans()):  # every edge both ways, and some again
        rows = draw(st.permutations(rows + [(b, a, *rest) for a, b, *rest in rows] + rows[: draw(st.integers(0, 1))]))
    above = [
        *draw(st.sampled_from([[], ["# a remark"]])),
        *([",".join([*header.split(","), "year"][:width])] if header else []),
    ]
    return above, [",".join(cells[:width]) for cells in rows]


def describe(read, *arguments):
    try:
        graph, edges = read(*arguments)
    except lspool_cli.LspoolError:
        return "refused"
    notes = [note for note in graph.notes if "parts as one" not in note and not note.startswith("unweighted")]
    edges = edges if graph.directed[0] else [(*sorted(ends), weight) for *ends, weight in edges]
    return sorted(graph.names), sorted(edges), graph.directed[0], notes


def read_in_memory(paths, options):
    graph = read_parts(paths, options) if len(paths) > 1 else lspool_cli.read(paths[0], **options.given())
    return graph, edge_rows(graph)


def read_on_disk(paths, options):
    format, table = survey_table(paths, True, options)
    passes = Passes(Budget(0), Path("scratch"), map, False, lambda *_: None)
    graph, runs, _ = read_nodes_and_edges(passes, DiskRun(table, format, Budget(0), 1000, ()))
    edges, names = load_batch(runs.runs, graph.node_count), graph.names.to_list()
    return graph, [(names[a], names[b], w) for a, b, w in zip(edges.source, edges.target, edges.weights, strict=True)]


@settings(max_examples=3 * settings.default.max_examples)
@given(tables(), st.lists(st.integers(0, 50), max_size=3), st.booleans(), st.sampled_from(OPTIONS), st.integers(2, 9))
@example(([], ["1,2", "2,3.0"]), [1], False, {}, 2)
@example((["source,target,weight"], ['a,b,"1,5"', *["b,c,1"] * 9, "c,d,1.500"]), [5], True, {}, 2)
@example((["source,target,year"], ["a,b,1999", "b,a,2000"]), [1], True, {}, 2)
def test_the_cuts_and_the_memory_change_nothing(table, cuts, repeats_header, options, task_edges):
    (above, rows), paths, options = table, [], ReadOptions(**options)
    shutil.rmtree("scratch", ignore_errors=True), Path("scratch").mkdir()
    for start, stop in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True):
        text = "".join(f"{line}\n" for line in above * (repeats_header or not paths) + rows[start:stop]).encode()
        paths.append(put(f"{len(paths)}.csv", gzip.compress(text) if len(paths) == 1 else text))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parts, "TOP_ROWS", 8)  # so that some rows come after those that settle the layout
        patch.setattr(Budget, "task_edges", task_edges)
        whole = describe(read_in_memory, [put("whole.csv", "\n".join([*above, *rows]))], options)
        assert describe(read_in_memory, paths, options) == whole
        assume("matrix" not in str(whole))  # only an edge table can stay on disk
        assert describe(read_on_disk, paths, options) == whole
