"""The loss and the metric of each objective."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from lspool_cli.learning.data import Dataset, Minibatch
from lspool_cli.learning.network import Network


class Measure(NamedTuple):
    loss: Tensor  # the mean over `items`
    metric: float
    items: int


def measure(network: Network, batch: Minibatch, data: Dataset) -> Measure:
    prediction, penalty = network(batch.x, batch.topology, batch.edge_mean)
    items = len(batch.scored)
    if prediction is None or batch.target is None or not items:
        return Measure(penalty.mean(), penalty.mean().item(), items)
    prediction = prediction[batch.scored]
    if data.task.metric == "accuracy":
        loss = functional.cross_entropy(prediction, batch.target.long())
        metric = (prediction.argmax(1) == batch.target).sum().item() / items
    else:
        error = prediction - batch.target.reshape(prediction.shape)
        loss = error.square().mean()
        metric = error.abs().mean().item() * data.scale if data.task.metric == "mae" else loss.item()
    return Measure(loss + penalty.mean(), metric, items)


def averaged(measures: Iterable[Measure], metric: str) -> dict[str, float]:
    rows = [(item.loss.item(), item.metric, item.items) for item in measures]
    count = max(sum(items for *_, items in rows), 1)
    return {name: sum(row[place] * row[2] for row in rows) / count for place, name in ((1, metric), (0, "loss"))}


@torch.no_grad()
def evaluate(network: Network, batches: Iterable[Minibatch], data: Dataset) -> dict[str, float]:
    network.eval()
    return averaged((measure(network, batch, data) for batch in batches), data.task.metric)


def standing(scores: dict[str, float]) -> tuple[float, float]:
    """Lower is better: accuracy or error decides, and the loss breaks ties."""
    return scores.get("mae", -scores.get("accuracy", 0.0)), scores["loss"]
