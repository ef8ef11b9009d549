"""A whole training run, from a dataset to a model file, with a checkpoint beside it while it lasts."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from lspool_cli.core.columns import listing
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.graph import Graph
from lspool_cli.core.threads import core_count
from lspool_cli.files.outputs import sweep, write_bytes
from lspool_cli.learning.checkpoint import restore_checkpoint, save_checkpoint
from lspool_cli.learning.trainer import INTERRUPTED, Trainer, choose_device
from lspool_cli.models.config import Config
from lspool_cli.models.features import STRUCTURAL
from lspool_cli.models.task import Split, Task

NODES_PER_THREAD = 2000  # in a batch; with fewer, more threads only wait for each other


def train_to_file(
    graph: Graph,
    task: Task,
    split: Split,
    config: Config,
    device: str,
    path: Path,
    resume: bool,
    show_epoch: Callable[[int, float, float], None],
) -> dict[str, Any]:
    """Returns the summary. `show_epoch` gets the epoch's number and the latest and best validation metric."""
    batch_nodes = graph.node_count * min(1, config.batch_size / graph.graph_count)
    torch.set_num_threads(max(1, min(core_count(), int(batch_nodes // NODES_PER_THREAD))))
    trainer = Trainer(graph, task, split, config, choose_device(device))
    checkpoint, fingerprint, notes = path.with_name(f"{path.name}.checkpoint"), trainer.data.fingerprint(), []
    if resume and checkpoint.exists():
        restore_checkpoint(trainer, checkpoint, fingerprint)
        notes.append(f"resumed after epoch {len(trainer.history)}")
    elif resume:
        notes.append(f"there was no {checkpoint.name} to resume from, so training started afresh")

    def after_epoch() -> None:
        save_checkpoint(trainer, checkpoint, fingerprint)
        latest, best = (trainer.history[number]["validation"][task.metric] for number in (-1, trainer.best[0] - 1))
        show_epoch(len(trainer.history), latest, best)

    stopped = trainer.run(after_epoch)
    if not trainer.best[0] and stopped == INTERRUPTED:
        raise KeyboardInterrupt
    if not trainer.best[0]:
        raise LspoolError("the loss was non-finite in the first epoch, so there is no model; lower the learning_rate")
    model = trainer.model()
    write_bytes(path, model.to_bytes())
    if stopped == INTERRUPTED:
        notes.append("run the same command with --resume to go on")
    else:
        checkpoint.unlink(missing_ok=True)
    sweep([path, checkpoint])
    if not len(split.test):
        notes.append("with fewer than 3 graphs none is held out, so validation is on the training graphs")
    features = (*model.schema.node, *model.schema.edge)
    return {
        "output": str(path),
        "method": config.method,
        "objective": task.name,
        "target": task.target,
        "metric": task.metric,
        "features": listing(dict.fromkeys(STRUCTURAL if item.kind == STRUCTURAL else item.name for item in features)),
        "parameters": trainer.parameters,
        "device": trainer.data.device.type,
        "split": {
            "unit": split.unit,
            "train": len(split.train),
            "validation": len(split.validation),
            "test": len(split.test),
        },
        "metrics": model.card["metrics"],
        "stopped": stopped,
        "history": trainer.history,
        "config": trainer.config.as_dict(),
        "notes": notes,
    }
