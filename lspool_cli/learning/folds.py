"""Trains and tests one method on one fold."""

import statistics

import numpy as np
import torch

from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.graph import Graph
from lspool_cli.learning.objectives import measure_batches, pair_with_truth
from lspool_cli.learning.ops import isolate_torch
from lspool_cli.learning.trainer import Trainer, choose_device
from lspool_cli.models.config import Config
from lspool_cli.models.records import FoldResult, Stop
from lspool_cli.models.task import Split, find_task


def fold_result(graph: Graph, config: Config, split: Split, device: str | None = "cpu") -> FoldResult:
    chosen = choose_device(device)
    with isolate_torch(chosen):
        return _train_and_test(graph, config, split, chosen)


def _train_and_test(graph: Graph, config: Config, split: Split, device: torch.device) -> FoldResult:
    task = find_task(graph, config)
    trainer = Trainer(graph, task, split._replace(test=np.sort(split.test)), config, device)
    if (stopped := trainer.run()) == Stop.INTERRUPTED:
        raise KeyboardInterrupt
    model, network = trainer.finish(stopped)
    assert model.card is not None
    if "test" not in model.card.metrics.parts:
        raise LspoolError(f"a fold has no labelled test {split.unit}")
    truth: np.ndarray = np.zeros(0)
    predicted: np.ndarray = np.zeros(0)
    if task.targets:
        truth, predicted = pair_with_truth(
            measure_batches(network, trainer.data.batches("test"), trainer.data), trainer.data
        )
    return FoldResult(
        test=model.card.metrics.parts["test"].value,
        validation=model.card.metrics.parts["validation"].value,
        ratio=trainer.config.ratio,
        parameters=network.parameter_count,
        epochs=len(trainer.history),
        best_epoch=trainer.best.epoch,
        seconds_per_epoch=statistics.median(epoch.seconds for epoch in trainer.history),
        truth=truth,
        predicted=predicted,
    )
