"""The training loop: it keeps the best validation epoch, stops early, and can go on from a checkpoint."""

import copy
import math
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.graph import Graph
from lspool_cli.nn.architectures import settle_config
from lspool_cli.nn.config import Config
from lspool_cli.nn.learning.data import Dataset
from lspool_cli.nn.learning.direct import add_direct_path, fit_direct_path
from lspool_cli.nn.learning.group_data import GroupDataset
from lspool_cli.nn.learning.modules import Network
from lspool_cli.nn.learning.objectives import (
    Measure,
    average_measures,
    evaluate,
    measure,
    measure_batches,
    pair_with_truth,
)
from lspool_cli.nn.learning.ops import isolate_torch, seed_torch
from lspool_cli.nn.model import Model
from lspool_cli.nn.records import Card, Epoch, FoldResult, Metrics, Stop, TrainingObjective, hash_data
from lspool_cli.nn.task import LearningTask, Split, find_task

LEAST_STEPS = 4  # in an epoch; one graph, or a few, are gone through several times


class Best(NamedTuple):
    epoch: int  # from 1, and 0 before the first
    weights: dict[str, Tensor]


def choose_device(name: str | None) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise LspoolError("--device cuda was asked for, but torch finds no CUDA GPU; use --device cpu")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


class Trainer:
    """Trains one network. Every epoch is seeded by its number, so a resumed run equals one that was never stopped."""

    def __init__(self, graph: Graph, task: LearningTask, split: Split, config: Config, device: torch.device) -> None:
        self.config = config = settle_config(config, graph, task.head)
        self.data = data = (GroupDataset if task.groups else Dataset)(graph, task, split, config, device)
        seed_torch(config.seed, device)
        self.network = Network(config, data.shape).to(device)
        self.average = copy.deepcopy(self.network)
        self.optimiser = torch.optim.AdamW(
            self.network.parameters(), config.learning_rate, weight_decay=config.weight_decay, fused=True
        )
        self.validation = list(data.batches("validation"))
        self.history: list[Epoch] = []
        self.best = Best(0, {})

    def run(self, after_epoch: Callable[[], None] = lambda: None) -> Stop:
        try:
            while len(self.history) < self.config.epochs:
                if len(self.history) - self.best.epoch >= self.config.patience:
                    return Stop.PATIENCE
                self.train_epoch()
                after_epoch()
        except KeyboardInterrupt:
            return Stop.INTERRUPTED
        except FloatingPointError:
            return Stop.DIVERGED
        return Stop.FINISHED

    def train_epoch(self) -> Epoch:
        number, started = len(self.history) + 1, time.perf_counter()
        train = average_measures(self.steps(number), self.data)
        seconds = time.perf_counter() - started
        validation, weights = evaluate(self.average, self.validation, self.data), self.average.state_dict()
        is_finite = torch.cat([values.flatten() for values in weights.values()]).isfinite().all()
        if not (math.isfinite(train.loss + validation.loss) and is_finite):
            raise FloatingPointError
        improved = not self.best.epoch or validation.standing < self.history[self.best.epoch - 1].validation.standing
        self.history.append(Epoch(number, train, validation, seconds))
        if improved:
            self.best = Best(number, {name: values.to("cpu", copy=True) for name, values in weights.items()})
        return self.history[-1]

    def steps(self, epoch: int) -> Iterator[Measure]:
        """Takes an epoch's optimiser steps, and after each one moves the averaged weights towards the current ones."""
        data, config, random = self.data, self.config, np.random.default_rng([self.config.seed, epoch])
        seed_torch(int(random.integers(2**62)), data.x.device)
        self.network.train()
        current, average = (list(network.state_dict().values()) for network in (self.network, self.average))
        batches = math.ceil(len(data.list_graphs("train")) / config.batch_size)
        passes = [data.batches("train", random) for _ in range(math.ceil(LEAST_STEPS / batches))]
        steps = batches * len(passes)
        for step, batch in enumerate(chain(*passes), (epoch - 1) * steps):
            result = measure(self.network, batch, data.targets)
            if result.loss.requires_grad:
                self.optimiser.zero_grad()
                result.loss.backward()
                self.optimiser.step()
            pull = max(1 / max(config.averaging * steps, 1), 9 / (step + 9))  # the average forgets its start quickly
            torch.optim.swa_utils.get_ema_multi_avg_fn(1 - pull)(average, current, None)
            yield result

    def load_best(self, stopped: Stop) -> Network:
        """Returns the best epoch's network."""
        if not self.best.epoch:
            if stopped == Stop.INTERRUPTED:
                raise KeyboardInterrupt
            raise LspoolError(f"{self.config.method} had a non-finite loss in its first epoch; lower the learning_rate")
        network = copy.deepcopy(self.average)
        network.load_state_dict(self.best.weights)
        return network

    def finish(self, stopped: Stop) -> tuple[Model, Network]:
        """Returns the best epoch's model and network, with the direct path added, and measured on all three sets."""
        data, task, network = self.data, self.data.task, self.load_best(stopped)
        network = (
            add_direct_path(network, direct, data, self.validation) if (direct := fit_direct_path(data)) else network
        )
        parts = {p: evaluate(network, data.batches(p), data) for p in data.split.parts if data.mark_scored(p).any()}
        shape = network.architecture.shape
        traits = {name: getattr(shape, name) for name in shape._field_defaults}
        objective = TrainingObjective(task.name, task.head, data.targets, shape.outputs, **traits)
        metrics = Metrics(self.best.epoch, parts)
        card = Card(objective, data.split, metrics, stopped, hash_data(data.graph, data.schema))
        tensors = {name: values.cpu().numpy() for name, values in network.state_dict().items()}
        return Model(self.config, data.schema, tensors, card), network


def fold_result(graph: Graph, config: Config, split: Split, device: str | None = "cpu") -> FoldResult:
    """Trains and tests one method on one fold."""
    chosen = choose_device(device)
    with isolate_torch(chosen):
        return _train_and_test(graph, config, split, chosen)


def _train_and_test(graph: Graph, config: Config, split: Split, device: torch.device) -> FoldResult:
    task = find_task(graph, config)
    trainer = Trainer(graph, task, split._replace(test=np.sort(split.test)), config, device)
    if (stopped := trainer.run()) == Stop.INTERRUPTED:
        raise KeyboardInterrupt
    data, network = trainer.data, trainer.load_best(stopped)
    if not data.mark_scored("test").any():
        raise LspoolError(f"a fold has no labelled test {split.unit}")
    tested, validated = (measure_batches(network, data.batches(part), data) for part in ("test", "validation"))
    result = replace(
        _score_fold(data, tested, validated, network.parameter_count),
        ratio=trainer.config.ratio,
        epochs=len(trainer.history),
        best_epoch=trainer.best.epoch,
        seconds_per_epoch=statistics.median(epoch.seconds for epoch in trainer.history),
    )
    if (direct := fit_direct_path(data)) is None:
        return result
    mixed = evaluate(add_direct_path(network, direct, data, trainer.validation), data.batches("test"), data)
    weights = sum(parameter.numel() for parameter in direct.linear.parameters())
    linear = _score_fold(data, [direct.measure(data, "test")], [direct.measure(data, "validation")], weights)
    return replace(result, mixed=mixed.value, linear=linear)


def _score_fold(data: Dataset, tested: list[Measure], validated: list[Measure], parameters: int) -> FoldResult:
    test, validation = (average_measures(measures, data).value for measures in (tested, validated))
    truth, predicted = pair_with_truth(tested, data) if data.targets else (np.zeros(0), np.zeros(0))
    return FoldResult(test, validation, truth, predicted, parameters)
