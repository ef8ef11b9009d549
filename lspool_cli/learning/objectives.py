"""The loss and the metric of each objective."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from lspool_cli.learning.data import Dataset, Minibatch
from lspool_cli.learning.network import Network
from lspool_cli.models.records import Performance
from lspool_cli.models.task import OTHER_CLASS


class Measure(NamedTuple):
    """The loss and the metric of one batch. They stay tensors, so that a GPU is not waited for at every step."""

    loss: Tensor  # the mean over `items`
    total: Tensor  # of the metric
    items: int


def compute_loss(prediction: Tensor, target: Tensor, metric: str) -> Tensor:
    if metric == "accuracy":
        # This is the cross-entropy. Torch's own refuses to run on CUDA under deterministic algorithms.
        chosen = prediction.log_softmax(1).gather(1, target.long().clamp(min=0)[:, None])[:, 0]
        return -torch.where(target == OTHER_CLASS, 0, chosen).sum() / len(target)
    return (prediction - target.reshape(prediction.shape)).square().mean()


def measure_predictions(prediction: Tensor, target: Tensor, metric: str) -> Measure:
    loss = compute_loss(prediction, target, metric)
    if metric == "accuracy":
        total = (prediction.argmax(1) == target).sum()
    else:
        total = (prediction[:, 0] - target).abs().sum() if metric == "mae" else loss * len(target)
    return Measure(loss, total.detach(), len(target))


def measure(network: Network, batch: Minibatch, metric: str) -> Measure:
    prediction, _, penalty = network(batch.inputs)
    items, loss = len(batch.scored), batch.inputs.x.new_zeros(()) if penalty is None else penalty.mean()
    if prediction is None or batch.target is None or not items:
        return Measure(loss, loss.detach() * items, items)
    own = measure_predictions(prediction[batch.scored], batch.target, metric)
    return own._replace(loss=own.loss + loss)


def average_measures(measures: Iterable[Measure], data: Dataset) -> Performance:
    losses, totals, counts = zip(*((item.loss.detach(), *item[1:]) for item in measures), strict=True)
    count, metric = max(sum(counts), 1), data.task.metric
    loss = sum(mean * items for mean, items in zip(torch.stack(losses).tolist(), counts, strict=True)) / count
    value = sum(torch.stack(totals).tolist()) / count * data.scale
    return Performance(metric, loss if metric == "loss" else value, loss)


@torch.no_grad()
def evaluate(network: Network, batches: Iterable[Minibatch], data: Dataset) -> Performance:
    network.eval()
    return average_measures((measure(network, batch, data.task.metric) for batch in batches), data)


@torch.no_grad()
def collect_predictions(network: Network, batches: Iterable[Minibatch]) -> tuple[Tensor, Tensor]:
    """Returns the network's outputs for the graphs or nodes that are scored, and their targets."""
    network.eval()
    outputs, targets = zip(*((network(b.inputs).prediction[b.scored], b.target) for b in batches), strict=True)
    return torch.cat(outputs), torch.cat(targets)
