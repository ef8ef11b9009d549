"""The last step of training: tunes how a model's odds become groups, and sets its clusters beside untrained ones."""

from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np

from lspool_cli.cluster.adjacency import order_graph
from lspool_cli.cluster.constraints import Constraints
from lspool_cli.cluster.purposes.groups import find_groups
from lspool_cli.coarsen.run import coarsen
from lspool_cli.coarsen.settings import NO_EXTRAS, Settings
from lspool_cli.coarsen.summary import weight_inside
from lspool_cli.core.arrays import Floats, Index, Mask, best_in_groups, count_by, find_owners, sum_by
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import number_pairs
from lspool_cli.graph.graph import Graph, Legend
from lspool_cli.nn.examples import measure_agreement
from lspool_cli.nn.features import moments, standardise
from lspool_cli.nn.inference import measure_ties
from lspool_cli.nn.model import Model
from lspool_cli.nn.records import Baseline, Contest, Performance, Report
from lspool_cli.nn.task import LearningTask, mark_items
from lspool_cli.options.choices import DEFAULT_METHOD, DEFAULT_PURPOSE
from lspool_cli.options.kinds import AUTO
from lspool_cli.options.pooling import PoolOptions
from lspool_cli.options.training import GROUP_METRIC

# What tuning tries, with the plainest first. A price is divided by the square of the typical group's size.
BIASES, PRICES = (0.0, -0.5, 0.5, -1.0, 1.0, -1.5, 2.0), (0.0, 1.0, 2.0, 4.0, 8.0, 16.0)
CLEAR_LOSS = 0.01  # in any of the measures of a contest
SCORED_IN_CLUSTER = 10  # held-out nodes in the mean cluster whose labels are compared


def appraise(graph: Graph, task: LearningTask, model: Model) -> Model:
    """The model as it is saved, with its clusters' figures in its report."""
    assert model.card is not None and model.report is not None
    split = model.card.split
    part = "test" if "test" in model.card.metrics.parts else "validation"
    scored = {name: mark_items(graph, split, items, by_node=True) for name, items in split.parts.items()}
    if task.groups:
        return _appraise_groups(graph, task.values[:, 0], model, scored, part)
    if model.config.method == DEFAULT_METHOD:
        with suppress(LspoolError):  # data that can be learned from but not pooled must not cost the model
            contest = _hold_contest(graph, task, model, scored[part], part)
            return replace(model, report=_add_contest(model.report, contest))
    return model


def _appraise_groups(graph: Graph, group: Floats, model: Model, scored: dict[str, Mask], part: str) -> Model:
    assert model.card is not None and model.report is not None
    ordered, odds = order_graph(graph, None), measure_ties(model, graph, graph.weights).odds
    assert odds is not None
    piece, links = ordered.component, ordered.sum_pairs(odds)
    free = Constraints(
        piece, np.ones(piece.max() + 1, np.int64), piece, np.ones(len(piece)), np.zeros(len(piece), bool)
    )

    def find(bias: float, price: float) -> Index:
        return find_groups(links.with_weights(links.weights + bias), price, free).cluster.take(ordered.place)

    def agree(cluster: Index, name: str) -> float:
        return measure_agreement(graph.node_graph, group, cluster, scored[name])

    # A validation set alone is too small to tune on: the choice would be mostly noise.
    is_seen = scored["train"] | scored["validation"]
    seen = np.where(is_seen, group, np.nan)
    size = count_by(seen[~np.isnan(seen)].astype(np.int64)).astype(np.float64)
    tries = list(product(BIASES, np.divide(PRICES, ((size**2).sum() / size.sum()) ** 2).tolist()))
    bias, price = max(tries, key=lambda each: measure_agreement(graph.node_graph, seen, find(*each), is_seen))

    trained, untrained = find(bias, price), _find_clusters(_strip(graph), nodes=AUTO)
    parts = {
        name: Performance(GROUP_METRIC, agree(trained, name), old.loss)
        for name, old in model.card.metrics.parts.items()
    }
    metrics, baseline = model.card.metrics._replace(parts=parts), {name: agree(untrained, name) for name in parts}
    contest = Contest(GROUP_METRIC, part, len(np.unique(trained[scored[part]])), parts[part].value, baseline[part])
    card = replace(model.card, objective=replace(model.card.objective, bias=bias, price=price), metrics=metrics)
    report = replace(model.report, metrics=metrics, baseline=Baseline("untrained", baseline))
    return replace(model, card=card, report=_add_contest(report, contest))


def _add_contest(report: Report, contest: Contest) -> Report:
    note = f"by their {contest.measure.replace('_', ' ')}, pool's clusters are better without this model than with it"
    is_worse = contest.trained < contest.untrained - CLEAR_LOSS
    return replace(report, clusters=contest, notes=report.notes + [note] * is_worse)


def _hold_contest(graph: Graph, task: LearningTask, model: Model, scored: Mask, part: str) -> Contest:
    """Pools the graphs that have held-out nodes, with and without the model.

    Clusters are judged by the first label of those nodes. Where nodes have none, the edge weight inside judges them.
    """
    is_pooled = count_by(graph.node_graph[scored], graph.graph_count) > 0
    pooled, nodes = graph.subset(np.flatnonzero(is_pooled)), is_pooled[graph.node_graph]
    if task.head != "node":
        result = coarsen(pooled, Settings.of(PoolOptions(weights=model), NO_EXTRAS))
        size = {
            "ratio": result.settings.ratio,
            "nodes": result.settings.nodes or None,
            "levels": result.settings.levels,
        }
        plain = coarsen(_strip(pooled), Settings.of(PoolOptions.of(size), NO_EXTRAS))
        inside = (weight_inside(pooled, each.assignments[-1]) or 0.0 for each in (result, plain))
        return Contest("weight_inside", part, result.graph.node_count, *inside)
    truth = np.where(scored, task.values[:, 0], np.nan)[nodes]
    known = ~np.isnan(truth)
    count = max(2, round(known.sum() / pooled.graph_count / SCORED_IN_CLUSTER))
    trained, untrained = _find_clusters(pooled, nodes=count, weights=model), _find_clusters(_strip(pooled), nodes=count)
    name, judge = ("purity", _measure_purity) if task.classes else ("explained_variance", _explain_variance)
    figures = (judge(truth[known], np.unique(each[known], return_inverse=True)[1]) for each in (trained, untrained))
    return Contest(name, part, int(trained.max()) + 1, *figures)


def _strip(graph: Graph) -> Graph:
    """The links and their weights alone."""
    return replace(graph, node_data={}, edge_data={}, graph_data={}, legend=Legend())


def _find_clusters(graph: Graph, **options: object) -> Index:
    given = PoolOptions.of(options | ({} if "weights" in options else {"preserve": DEFAULT_PURPOSE}))
    return coarsen(graph, Settings.of(given, NO_EXTRAS)).assignments[-1].cluster


def _measure_purity(truth: Floats, cluster: Index) -> float:
    """The share of the nodes whose class is the commonest in their cluster."""
    cell = number_pairs(cluster, (truth + 1).astype(np.int64))  # a class that training has not met is −1
    votes = count_by(cell)
    return float(votes[best_in_groups(find_owners(cell, cluster), votes)].sum() / len(truth))


def _explain_variance(truth: Floats, cluster: Index) -> float:
    values = standardise(truth, *moments(truth))
    return float(1 - np.mean((values - (sum_by(cluster, values, 0) / count_by(cluster))[cluster]) ** 2))
