"""The loss of each objective, and a network's performance over batches."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from lspool_cli.core.arrays import Floats
from lspool_cli.nn.group_network import Judgement
from lspool_cli.nn.learning.data import Dataset, Minibatch
from lspool_cli.nn.learning.modules import Network
from lspool_cli.nn.pairs import PairInputs
from lspool_cli.nn.records import Performance
from lspool_cli.nn.targets import Target, interpret_outputs, score_predictions, split_outputs


class Measure(NamedTuple):
    """The loss and the outputs of one batch. They stay tensors, so that a GPU is not waited for at every step."""

    loss: Tensor  # the mean over the rows
    rows: Tensor  # the graphs or nodes that were scored, by their numbers in the dataset
    outputs: Tensor | None = None  # the network's outputs for those rows, if there are labels

    def detach(self) -> "Measure":
        return Measure(self.loss.detach(), self.rows, None if self.outputs is None else self.outputs.detach())


def compute_loss(prediction: Tensor, truth: Tensor, targets: Sequence[Target]) -> Tensor:
    """Returns the mean cross-entropy or squared error over the values of `truth` that are not missing."""
    if not targets:  # the features are rebuilt
        return (prediction - truth).square().mean()
    is_known = ~truth.isnan()
    if not targets[0].classes:
        return torch.where(is_known, prediction - truth.nan_to_num(), 0).square().sum() / is_known.sum()
    # Torch's own cross-entropy refuses to run on CUDA under deterministic algorithms.
    classes = truth.nan_to_num().long().clamp(min=0).split(1, 1)
    blocks = zip(split_outputs(targets, prediction), classes, strict=True)
    chosen = torch.cat([own.log_softmax(1).gather(1, number) for (_, own), number in blocks], 1)
    return -torch.where(truth >= 0, chosen, 0).sum() / is_known.sum()


def _compute_group_loss(judged: Judgement, batch: Minibatch) -> Tensor:
    """The cross-entropy of the pairs' odds at both levels, plus the squared error of the centres' scores."""
    assert batch.target is not None and batch.centrality is not None
    odds = torch.cat([judged.odds, judged.first_odds], 1)[batch.scored]
    errors = functional.binary_cross_entropy_with_logits(odds, batch.target[:, None].expand(-1, 2), reduction="sum")
    is_rated = ~batch.centrality.isnan()
    misses = torch.where(is_rated, judged.scores.score - batch.centrality.nan_to_num(), 0)
    return errors / max(odds.numel(), 1) + misses.square().sum() / is_rated.sum().clamp(min=1)


def measure(network: Network, batch: Minibatch, targets: Sequence[Target]) -> Measure:
    if isinstance(batch.inputs, PairInputs):
        return Measure(_compute_group_loss(network(batch.inputs), batch), batch.rows)
    prediction, _, penalty, *_ = network(batch.inputs)
    loss = batch.inputs.x.new_zeros(()) if penalty is None else penalty.mean()
    if prediction is None or batch.target is None or not len(batch.scored):
        return Measure(loss, batch.rows)
    outputs = prediction[batch.scored]
    return Measure(compute_loss(outputs, batch.target, targets) + loss, batch.rows, outputs if targets else None)


def average_measures(measures: Iterable[Measure], data: Dataset) -> Performance:
    done = [item.detach() for item in measures]
    means, counts = torch.stack([item.loss for item in done]).tolist(), [len(item.rows) for item in done]
    loss = sum(mean * count for mean, count in zip(means, counts, strict=True)) / max(sum(counts), 1)
    if not data.targets:
        return Performance("loss", loss, loss)
    metric = data.task.metric
    return Performance(metric, score_predictions(metric, data.targets, *pair_with_truth(done, data)), loss)


def join_outputs(measures: Sequence[Measure]) -> tuple[Tensor, Tensor]:
    """Returns the numbers of the scored rows and their outputs, on the CPU."""
    outputs = [item.outputs for item in measures if item.outputs is not None]
    return torch.cat([item.rows for item in measures]).cpu(), torch.cat(outputs).cpu().double()


def pair_with_truth(measures: Sequence[Measure], data: Dataset) -> tuple[Floats, Floats]:
    """Returns the labels of the scored rows, and the probabilities or quantities that were predicted for them."""
    rows, outputs = join_outputs(measures)
    return data.task.values[rows.numpy()], interpret_outputs(data.targets, outputs.numpy())


@torch.no_grad()
def measure_batches(network: Network, batches: Iterable[Minibatch], data: Dataset) -> list[Measure]:
    network.eval()
    return [measure(network, batch, data.targets) for batch in batches]


def evaluate(network: Network, batches: Iterable[Minibatch], data: Dataset) -> Performance:
    return average_measures(measure_batches(network, batches, data), data)
