"""`compare` on a graph: runs each contender, and measures it."""

import time
from dataclasses import replace
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING

from lspool_cli.cluster.adjacency import order_graph
from lspool_cli.cluster.purposes import load_purpose
from lspool_cli.coarsen.carry import graph_of_clustering
from lspool_cli.coarsen.preparing import match_options, prepare_graph
from lspool_cli.coarsen.run import coarsen
from lspool_cli.coarsen.travel import route_edges
from lspool_cli.comparing.contenders import Contender, find_reason_to_skip, list_contenders, shorten_names
from lspool_cli.comparing.measures import Judge
from lspool_cli.comparing.rows import Comparison, GraphRow, list_skip_notes, rank_graph_rows
from lspool_cli.core.arrays import Progress
from lspool_cli.core.errors import LspoolError, UsageError
from lspool_cli.graph.assignment import Assignment, Partition
from lspool_cli.graph.graph import Graph
from lspool_cli.io.tables.assignments import AssignmentFile, Clustering, named_centres
from lspool_cli.nn.inference import score_model
from lspool_cli.nn.targets import none_if_nan
from lspool_cli.options.comparing import EIGENVALUES, Request

if TYPE_CHECKING:
    from lspool_cli.comparing.accuracy import Examiner


def compare_on_graph(graph: Graph, name: str, request: Request, progress: Progress) -> Comparison[GraphRow]:
    (field, notes), paths = list_contenders(request, graph), request.own.assignment or ()
    examiner, examined = _find_examiner(graph, request)
    graph = examiner.graph if examiner else graph
    ready = prepare_graph(graph, request.pooling)
    partitions = [AssignmentFile.load(path, request.own.encoding).match(ready, None) for path in paths]
    judge = Judge(ready, request.own.eigenvalues or EIGENVALUES, match_options(graph, request.pooling))
    blank = GraphRow(
        input=name,
        method="",
        label=judge.label,
        cost=judge.cost,
        gnn_metric=examiner.metric if examiner else None,
        original_nodes=graph.node_count,
        original_components=judge.component_count,
    )
    rows = []
    for contender in field:
        rows.append(_run_contender(contender, graph, judge, examiner, blank))
        progress(len(rows) / (len(field) + len(paths)))
    rows, tested = _add_model_scores(rows, field, graph)
    rows = _add_baselines(rows, examiner, blank) if examiner else rows
    for title, clustering in zip(shorten_names(paths), partitions, strict=True):
        measures = judge.measure(*_contract_clustering(ready, clustering, judge.cost))
        rows.append(replace(blank, method=title, **vars(measures)))
    rows, unrivalled = rank_graph_rows(rows)
    rows += [examiner.examine_whole(blank), examiner.examine_majority(blank)] if examiner else []
    return Comparison(name, rows, [*_list_notes(rows), *tested, *examined, *notes, *unrivalled])


def _find_examiner(graph: Graph, request: Request) -> "tuple[Examiner | None, list[str]]":
    """For a graph to train on, returns what measures a GNN's accuracy, and a note on it or on why there is none."""
    if not any(load_purpose(name).is_for_training for name in request.own.preserve or ()):
        if request.training.metric:
            raise UsageError("--metric needs --folds, --splits or --preserve features")
        return None, []
    from lspool_cli.comparing.accuracy import Examiner

    try:
        examiner = Examiner.of(graph, request.pooling, request.training.metric)
    except UsageError:
        raise
    except LspoolError as error:
        return None, [f"no GNN's accuracy was measured: {error.cause}"]
    return examiner, examiner.notes


def _add_model_scores(rows: list[GraphRow], field: list[Contender], graph: Graph) -> tuple[list[GraphRow], list[str]]:
    """Gives the row of each model that ran the score of its predictions, and returns notes on what they are."""
    models = {each.name: each.settings.model for each, row in zip(field, rows, strict=True) if row.ran}
    scores = {name: found for name, model in models.items() if model and (found := score_model(graph, model))}
    for number, row in enumerate(rows := list(rows)):
        if row.method in scores:
            metric, value, _ = scores[row.method][0]
            rows[number] = replace(row, model_score=none_if_nan(value), model_metric=metric)
    return rows, [f"the test score of {name} is the {score.metric} on {on}" for name, (score, on) in scores.items()]


def _add_baselines(rows: list[GraphRow], examiner: "Examiner", blank: GraphRow) -> list[GraphRow]:
    """Follows the rows of each size with a random subgraph and class-wise k-means, as large as the first of them."""
    result: list[GraphRow] = []
    for (ratio, asked), group in groupby(rows, attrgetter("ratio", "asked_nodes")):
        result += (rivals := list(group))
        if (ratio or asked) and (count := next((row.nodes for row in rivals if row.nodes), None)):
            sized = replace(blank, ratio=ratio, asked_nodes=asked)
            result += [examiner.examine_subgraph(sized, count), examiner.examine_class_means(sized, count)]
    return result


def _run_contender(
    contender: Contender, graph: Graph, judge: Judge, examiner: "Examiner | None", blank: GraphRow
) -> GraphRow:
    settings = contender.settings
    row = replace(blank, method=contender.name, preserve=settings.options.preserve, levels=settings.levels)
    if "ratio" in settings.takes:
        row = replace(
            row,
            ratio=float(settings.ratio) if settings.ratio else None,
            asked_nodes=settings.nodes[-1] if settings.nodes else None,
        )
    row = replace(row, asked_nodes=contender.count or row.asked_nodes)
    keeps = list(map(settings.keep, range(settings.levels)))
    is_spare = settings.method.squares and not contender.was_asked_for
    if is_spare and (reason := find_reason_to_skip(settings.method.name, graph, keeps)):
        return replace(row, skipped=reason)
    started = time.perf_counter()
    try:
        result = coarsen(graph, settings)
    except UsageError:
        raise
    except LspoolError as error:
        return replace(row, skipped=error.cause) if is_spare else replace(row, error=f"{row.title}: {error}")
    seconds = time.perf_counter() - started
    row = examiner.examine(row, result.to_pyg()) if examiner else row
    return replace(row, seconds=seconds, **vars(judge.measure(result.assignments[-1], result.graph)))


def _contract_clustering(graph: Graph, clustering: Clustering, cost: str | None) -> tuple[Assignment, Graph]:
    """Returns a file's clusters and their graph, which has real routes if they are named after their centres."""
    assignment, coarse = clustering.assignment, graph_of_clustering(graph, clustering)
    centres = named_centres(graph, clustering.names, assignment.shares)
    if cost is None or not assignment.is_partition or (centres < 0).any():
        return assignment, coarse
    partition = Partition(assignment.shares.indices, centres)
    costs, _ = route_edges(order_graph(graph, None), partition, coarse.source, coarse.target, [cost])
    return replace(assignment, centres=centres), replace(coarse, edge_data=costs)


def _list_notes(rows: list[GraphRow]) -> list[str]:
    label, cost = rows[0].label, rows[0].cost
    levels = sorted({row.levels for row in rows if row.ratio and row.levels and row.levels > 1})
    return [
        *([f"purity and NMI compare the clusters with the attribute {label}"] if label else []),
        *([f"the detour is measured by the edges' {cost}"] if cost else []),
        *(f"the ratio is applied {count} times; --levels changes that" for count in levels),
        *list_skip_notes(rows),
    ]
