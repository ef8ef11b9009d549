"""Runs a trained model in NumPy: the whole network for `predict`, and one level at a time for `pool`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats, Index, Progress, count_by, no_progress, offsets_of
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.threads import SERIAL_BLAS
from lspool_cli.graph.graph import Graph
from lspool_cli.nn.features import Schema
from lspool_cli.nn.lspool import Pooled, Scores, lssmp
from lspool_cli.nn.model import Model
from lspool_cli.nn.network import Inputs, Output, Stack
from lspool_cli.nn.ops import NUMPY, SINGLE, Ops
from lspool_cli.nn.pairs import describe_pairs
from lspool_cli.nn.parts import Softened, SoftLayer, Step, round_to_trained_precision
from lspool_cli.nn.records import Card, Performance
from lspool_cli.nn.soft import check_size
from lspool_cli.nn.tallies import compute_tallies
from lspool_cli.nn.targets import Target, interpret_outputs, read_values, score_predictions, split_outputs
from lspool_cli.nn.views import SetView, SparseView, Topology, WeightedView

CONFIDENCE = 3  # the power of the probabilities, which a regularised model spreads too evenly
SHARPNESS = 64  # the power of two predictions' likeness: more keeps classes apart, and takes less heed of the links
LEAST_TIE = 0.01  # so that an edge between unlike nodes is still an edge
LEAST_CHANCE = 0.001  # likewise, for groups
PART_NODES = 10_000  # of the graphs that run together, which bounds the memory


@dataclass(frozen=True, eq=False)
class Prediction:
    table: pl.DataFrame  # a row for each graph, or for each node
    embeddings: Floats  # for the same rows: what the network's last linear map is given
    notes: tuple[str, ...]

    def embeddings_table(self) -> pl.DataFrame:
        names = [f"embedding_{number}" for number in range(self.embeddings.shape[1])]
        keys = self.table.select(name for name in ("graph", "node") if name in self.table.columns)
        return keys.hstack(pl.from_numpy(self.embeddings, names, orient="row"))


def run_prediction(graph: Graph, model: Model, progress: Progress) -> Prediction:
    if model.head == "groups":
        raise LspoolError("these weights make groups, and predict no label; use lspool pool -w, with --members")
    if model.card is None or model.card.objective.target is None:
        raise LspoolError("these weights were not trained on labels, so they predict nothing; pool -w gives features")
    notes, (values, embeddings) = model.schema.check(graph), _predict_in_parts(graph, model, progress)
    return Prediction(_make_table(graph, model.card, model.schema, values), embeddings, tuple(notes))


def describe_prediction(graph: Graph, model: Model) -> str:
    """A model's prediction of one graph's first target in words, with the truth if the graph has it."""
    assert model.card is not None
    target, outputs = next(split_outputs(model.card.objective.targets, _predict_in_parts(graph, model)[0]))
    values, column = target.interpret(outputs)[0], graph.graph_data.get(target.name)
    guessed = f"{target.classes[values.argmax()]} ({values.max():.0%})" if target.classes else f"{values[0]:.4g}"
    truth = None if column is None else column[0] if column.dtype.is_float() else column.cast(pl.String)[0]
    known = "" if truth is None else f", truly {truth:.4g}" if isinstance(truth, float) else f", truly {truth}"
    return f"{target.name} is predicted as {guessed}{known}"


def _predict_in_parts(graph: Graph, model: Model, progress: Progress = no_progress) -> tuple[Floats, Floats]:
    """Returns the network's outputs and embeddings."""
    network, outputs = model.network(), []
    network.method.settle_sizes(model.config, graph)  # refuses a graph that is past the method's limit
    run = offsets_of(graph.sizes)[:-1] // PART_NODES
    parts = np.split(np.arange(graph.graph_count), 1 + np.flatnonzero(np.diff(run)))
    with SERIAL_BLAS, np.errstate(over="ignore", invalid="ignore"):
        for part in parts:
            outputs.append(_run_network(graph.subset(part) if len(parts) > 1 else graph, model, network))
            progress(len(outputs) / len(parts))
    values = check_finite(np.concatenate([output.prediction for output in outputs]))
    return values, np.concatenate([output.embedding for output in outputs]).astype(np.float32)


def _run_network(graph: Graph, model: Model, network: Stack, ops: Ops = NUMPY) -> Output:
    topology = Topology.of(graph)
    x, edge_mean = model.schema.matrices(graph, topology)
    tallies = compute_tallies(x, topology, network.shape) if network.shape.direct else None
    return network(ops, Inputs(ops.constant(x), topology, edge_mean, tallies))


def score_model(graph: Graph, model: Model) -> tuple[Performance, str] | None:
    """How well a model predicts the graph's labels, and on what; or None if there are none.

    On the data that it was trained on, only its test set counts.
    """
    card = model.card
    if card is None or (card.parts(graph, model.schema) is None and not card.objective.targets):
        return None
    if card.parts(graph, model.schema) is not None:
        test = card.metrics.parts.get("test")
        return (
            (test, f"its {len(card.split.test):,} test {card.split.unit}") if test and test.metric != "loss" else None
        )
    targets, by_node = card.objective.targets, card.objective.head == "node"
    columns = graph.node_data if by_node else graph.graph_data
    if any(target.name not in columns for target in targets):
        return None
    truth = np.stack([read_values(columns[target.name], target, card.objective.head) for target in targets], 1)
    predicted, metric = (
        interpret_outputs(targets, _predict_in_parts(graph, model)[0]),
        card.metrics.parts["train"].metric,
    )
    found = Performance(metric, score_predictions(metric, targets, truth, predicted), 0.0)
    on = f"all the labelled {'nodes' if by_node else 'graphs'}, which holds only if it was trained on none of them"
    return None if math.isnan(found.value) else (found, on)


def _make_table(graph: Graph, card: Card, schema: Schema, outputs: Floats) -> pl.DataFrame:
    """With several targets, each one's name follows `prediction`, `probability` and `truth` in its columns' names."""
    by_node, parts, targets = card.objective.head == "node", card.parts(graph, schema), card.objective.targets
    columns = {"graph": graph.graph_names}
    if by_node:
        columns = {"graph": graph.graph_names.gather(graph.node_graph), "node": graph.names}
    is_unpacked = schema.node_columns(graph) is not graph.node_data
    for target, own in split_outputs(targets, outputs):
        values, classes, suffix = target.interpret(own), target.classes, f"_{target.name}" * (len(targets) > 1)
        guessed = _restore_class_type(classes).gather(values.argmax(1)) if classes else pl.Series(values[:, 0])
        columns[f"prediction{suffix}"] = guessed
        columns |= {f"probability{suffix}_{name}": pl.Series(values[:, n]) for n, name in enumerate(classes)}
        if (truth := (graph.node_data if by_node else graph.graph_data).get(target.name)) is not None:
            is_foreign = parts is not None and not truth.cast(pl.String).is_in(classes).all()
            from_pyg = not by_node and (is_foreign or is_unpacked)
            columns[f"truth{suffix}"] = _name_classes(truth, classes) if from_pyg else truth
    if parts is not None:
        columns["split"] = parts.gather(graph.node_graph) if by_node and card.split.unit == "graphs" else parts
    return pl.DataFrame(columns)


def _name_classes(truth: pl.Series, classes: tuple[str, ...]) -> pl.Series:
    """Names the classes that PyG has numbered from 0, whatever the dataset's files call them."""
    is_numbered = classes and truth.dtype.is_integer() and truth.is_between(0, len(classes) - 1).all()
    return _restore_class_type(classes).gather(truth) if is_numbered else truth


def _restore_class_type(classes: tuple[str, ...]) -> pl.Series:
    """Turns class names back into numbers or booleans where they were such, so that they compare with the truth."""
    names = pl.Series(classes)
    for typed in (names.cast(pl.Int64, strict=False), names.cast(pl.Float64, strict=False), names == "true"):
        if typed.cast(pl.String).equals(names):
            return typed
    return names


class Ties(NamedTuple):
    """What a model says of each edge and node of a graph, for the engine to make clusters of."""

    strength: Floats  # of each edge, above 0: how much its ends belong together
    scores: Scores  # by which each cluster's centre is chosen
    features: Floats  # of each node, which the clusters collapse; a model for groups has no columns here
    odds: Floats | None = None  # for groups: each edge's part of the log odds, with the bias, that its ends share one


def measure_ties(model: Model, graph: Graph, weights: Floats) -> Ties:
    """For a model of groups or of nodes' labels. The latter scales the edges' own `weights`."""
    assert model.card is not None
    with np.errstate(over="ignore", invalid="ignore"):
        if model.head == "groups":
            inputs, place = describe_pairs(graph, model.schema)
            judged, repeats = model.group_network()(SINGLE, inputs), count_by(place)[place]
            odds = np.append(check_finite(judged.odds[:, 0]), 0)[place] + model.card.objective.bias
            chance = (1 + np.tanh(odds / 2)) / 2
            return Ties(
                (chance + LEAST_CHANCE) / repeats, judged.scores, np.zeros((graph.node_count, 0)), odds / repeats
            )
        outputs, _, _, encoded, scores = _run_network(graph, model, model.network(np.float32), SINGLE)
        assert outputs is not None and encoded is not None and scores is not None
        likeness = _compare_ends(graph, model.card.objective.targets, check_finite(outputs))
    return Ties(weights * (likeness**SHARPNESS + LEAST_TIE), scores, encoded)


def _compare_ends(graph: Graph, targets: Sequence[Target], outputs: Floats) -> Floats:
    """How alike the predictions at each edge's ends are, from 0 to 1: for classes, the cosine of the probabilities."""
    total = np.zeros(graph.edge_count)
    for target, own in split_outputs(targets, outputs):
        if target.classes:
            chances = target.interpret(own * CONFIDENCE)
            for column in (chances / np.linalg.norm(chances, axis=1, keepdims=True)).T.copy():
                total += column.take(graph.source) * column.take(graph.target)
        else:  # the outputs are in standard deviations
            total += np.exp(-((own[graph.source, 0] - own[graph.target, 0]) ** 2) / 4)
    return total / len(targets)


def local_set_scores(model: Model, level: int, before: Graph | Pooled) -> tuple[Floats, Topology, Scores]:
    """Returns what a level selects from: the encoded features, the topology and the scores."""
    if isinstance(before, Graph):
        topology = Topology.of(before)
        x, edge_mean = model.schema.matrices(before, topology)
    else:
        x, topology, edge_mean = before.x, before.topology, before.topology.mean_weight()
    if not model.is_bare:
        x = model.network().tiers[level].encoder(x, SetView(NUMPY, topology, edge_mean))
    with np.errstate(over="ignore", invalid="ignore"):
        scores = lssmp(NUMPY, check_finite(x), topology.adjacency, edge_mean, model.vectors(level))
    check_finite(scores.raw)
    return x, topology, scores


def soft_level(model: Model, level: int, before: Graph | Step) -> tuple[Softened, Index]:
    """Runs one level of soft clusters, and also returns the graph of each row of its shares."""
    view: WeightedView
    if isinstance(before, Graph):
        check_size(int(before.sizes.max()), model.config.clusters[0])
        topology = Topology.of(before)
        x, view = model.schema.matrices(before, topology)[0], SparseView(NUMPY, topology)
    else:
        x, view = before.x, cast(WeightedView, before.view)
    encoder, layer = model.network().tiers[level]
    with np.errstate(over="ignore", invalid="ignore"):
        s, step = cast(SoftLayer, layer).soften(x, check_finite(encoder(x, view)), view)
    return Softened(check_finite(s), step._replace(x=round_to_trained_precision(step.x))), view.graph


def check_finite(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise LspoolError("the weights overflow on this graph's attributes; scale the attributes down")
    return values
