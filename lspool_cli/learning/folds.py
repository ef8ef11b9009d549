"""Trains and tests one method on one fold."""

import statistics
from typing import Any

from lspool_cli.core.errors import LspoolError
from lspool_cli.core.graph import Graph
from lspool_cli.learning.ops import reproducibly
from lspool_cli.learning.trainer import INTERRUPTED, Trainer, choose_device
from lspool_cli.models.config import Config
from lspool_cli.models.task import Split, find_task


@reproducibly()
def run_fold(graph: Graph, config: Config, split: Split, device: str = "cpu") -> dict[str, Any]:
    task = find_task(graph, config)
    trainer = Trainer(graph, task, split, config, choose_device(device))
    if trainer.run() == INTERRUPTED:
        raise KeyboardInterrupt
    if not trainer.history:
        raise LspoolError(f"{config.method} had a non-finite loss in its first epoch; lower the learning_rate")
    metrics = trainer.model().card["metrics"]
    return {
        "test": metrics["test"][task.metric],
        "validation": metrics["validation"][task.metric],
        "ratio": None if config.method == "none" else trainer.config.ratio,
        "parameters": trainer.parameters,
        "epochs": len(trainer.history),
        "best_epoch": metrics["best_epoch"],
        "seconds_per_epoch": statistics.median(epoch["seconds"] for epoch in trainer.history),
    }
