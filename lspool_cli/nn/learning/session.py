"""A whole training run, from a dataset to a model, with a checkpoint beside the model's file while it lasts."""

import math
import os
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lspool_cli.core.errors import LspoolError
from lspool_cli.core.text import list_names
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.outputs import write_bytes
from lspool_cli.io.files.paths import sweep
from lspool_cli.io.files.source import Source
from lspool_cli.nn.config import Config
from lspool_cli.nn.features import STRUCTURAL
from lspool_cli.nn.learning.ops import isolate_torch
from lspool_cli.nn.learning.trainer import Best, Trainer, choose_device
from lspool_cli.nn.model import FORMAT, Model, load_model, pack_tensors, unpack_tensors
from lspool_cli.nn.records import Epoch, Report, Stop, score_baseline
from lspool_cli.nn.request import Diverged, TrainingInterrupted
from lspool_cli.nn.task import SplitTask

MAY_CHANGE = ("epochs", "patience")


class Run(NamedTuple):
    """What a run does beside training."""

    path: Path | None  # of the model's file
    resume: bool
    progress: Callable[[float, Epoch], None]
    appraise: Callable[[Model], Model]  # pools with the trained model, and completes its card and report


def train_model(graph: Graph, problem: SplitTask, config: Config, device: str | None, run: Run) -> Model:
    """Returns the model with the run's report. A run that stops early raises an error that holds its model."""
    with isolate_torch(chosen := choose_device(device)):
        model = _run_training(Trainer(graph, problem.task, problem.split, config, chosen), problem, run)
    assert model.report is not None
    if model.report.stopped.is_complete:
        return model
    cause = "the loss became non-finite, and the last good model was kept; lower the learning_rate"
    error = Diverged(cause, model.report.output) if model.report.stopped == Stop.DIVERGED else TrainingInterrupted()
    error.model = model
    raise error


def _run_training(trainer: Trainer, problem: SplitTask, run: Run) -> Model:
    graph, config, (path, resume, progress, appraise) = trainer.data.graph, trainer.config, run
    checkpoint, notes = path and path.with_name(f"{path.name}.checkpoint"), [*problem.notes, *problem.task.notes]
    if checkpoint:
        check_checkpoint(checkpoint)
    if trainer.data.left_out:
        notes.append(f"left out what never varies in the training set: {list_names(trainer.data.left_out)}")
    notes += trainer.data.schema.check(graph) + trainer.data.describe_hidden(config)
    if not config.metric and problem.task.metric in ("auc", "f1"):
        notes.append(f"the classes are unbalanced, so the metric is {problem.task.metric}; --metric changes that")
    if checkpoint and resume and checkpoint.exists():
        restore_checkpoint(trainer, checkpoint)
        notes.append(f"resumed after epoch {len(trainer.history)}")
    elif checkpoint and resume:
        notes.append(f"there was no {checkpoint.name} to resume from, so training started afresh")

    def after_epoch() -> None:
        if checkpoint:
            save_checkpoint(trainer, checkpoint)
        progress(len(trainer.history) / config.epochs, trainer.history[-1])

    stopped = trainer.run(after_epoch)
    model, network = trainer.finish(stopped)
    assert model.card is not None
    if undefined := [name for name, part in model.card.metrics.parts.items() if math.isnan(part.value)]:
        instead = ", and the loss picked the epoch" if "validation" in undefined else ""
        notes.append(f"{problem.task.metric} needs both classes, which the {undefined[0]} set lacks{instead}")
    features = (*model.schema.node, *model.schema.edge)
    report = Report(
        output=None,
        objective=problem.task.name,
        target=problem.task.target,
        metric=problem.task.metric,
        features=list_names(dict.fromkeys(STRUCTURAL if item.kind == STRUCTURAL else item.name for item in features)),
        parameters=network.parameter_count,
        direct=model.card.objective.direct,
        device=trainer.data.x.device.type,
        split=problem.split,
        metrics=model.card.metrics,
        baseline=score_baseline(graph, problem.task, problem.split),
        stopped=stopped,
        history=trainer.history,
        config=trainer.config,
        notes=notes,
    )
    model = appraise(replace(model, report=report))
    return _finish_files(model, path, checkpoint) if path and checkpoint else model


def _finish_files(model: Model, path: Path, checkpoint: Path) -> Model:
    """Saves the model, keeps the checkpoint only if the run can go on, and says so in the report."""
    assert model.report is not None
    stopped, notes = model.report.stopped, list(model.report.notes)
    written = _save_model(model, path, stopped)
    if written != path:
        notes.append(f"this run did not finish, so {path} is as it was")
    if stopped == Stop.INTERRUPTED:
        notes.append("run the same command with --resume to go on")
    else:
        checkpoint.unlink(missing_ok=True)
    sweep([path, checkpoint])
    return replace(model, report=replace(model.report, output=str(written), notes=notes))


def _save_model(model: Model, path: Path, stopped: Stop) -> Path:
    """Saves the model and returns its path.

    An unfinished model replaces only an earlier state of its own run, and otherwise goes beside `path`.
    """
    if stopped.is_complete:
        write_bytes(path, model.to_bytes())
        if _supersedes(model, _name_partial_file(path, 1)):
            _name_partial_file(path, 1).unlink()
        return path
    names = (_name_partial_file(path, number) if number else path for number in count())
    path = next(name for name in names if not os.path.lexists(name) or _supersedes(model, name))
    write_bytes(path, model.to_bytes())
    return path


def _name_partial_file(path: Path, number: int) -> Path:
    return path.with_name(f"{path.stem}.partial{f'-{number}' if number > 1 else ''}{path.suffix}")


def _supersedes(model: Model, path: Path) -> bool:
    try:
        other = load_model(path) if path.is_file() else None
    except LspoolError:
        return False
    if not (other and other.card and model.card and other.card.stopped and not other.card.stopped.is_complete):
        return False
    is_same_run = other.card.data == model.card.data and not list_differences(other.config, model.config)
    is_same_split = np.array_equal(other.card.split.train, model.card.split.train)
    return is_same_run and is_same_split and other.card.metrics.best_epoch <= model.card.metrics.best_epoch


def check_checkpoint(path: Path) -> None:
    """Refuses to go on if another file has the checkpoint's name."""
    try:
        is_ours = not os.path.lexists(path) or (path.is_file() and "history" in unpack_tensors(Source.load(path))[1])
    except LspoolError:
        is_ours = False
    if not is_ours:
        raise LspoolError("the checkpoint would replace this file, which is not one; move it, or change -o", path)


def save_checkpoint(trainer: Trainer, path: Path) -> None:
    groups = {"network": trainer.network.state_dict(), "average": trainer.average.state_dict()}
    groups |= {"best": trainer.best.weights}
    groups |= {str(number): state for number, state in trainer.optimiser.state_dict()["state"].items()}
    tensors = {
        f"{group}/{name}": values.cpu().numpy() for group, state in groups.items() for name, values in state.items()
    }
    progress = {"history": [epoch.as_dict() for epoch in trainer.history], "best_epoch": trainer.best.epoch}
    write_bytes(
        path, pack_tensors(tensors, {"config": trainer.config.as_dict(), "data": trainer.data.digest, **progress})
    )


def restore_checkpoint(trainer: Trainer, path: Path) -> None:
    source = Source.load(path)
    tensors, saved = unpack_tensors(source)
    if saved["format"] != FORMAT:
        raise source.error("an earlier version of lspool began that run; leave out --resume")
    changed = list_differences(trainer.config, Config().with_settings(saved["config"]))
    if changed or saved.get("data") != trainer.data.digest:
        raise source.error(
            f"that run had other {', '.join(changed) or 'data'}; repeat its command, or leave out --resume"
        )
    groups: dict[str, dict[str, Tensor]] = {}
    for key, values in tensors.items():
        group, name = key.split("/")
        groups.setdefault(group, {})[name] = torch.tensor(values)
    trainer.network.load_state_dict(groups.pop("network"))
    trainer.average.load_state_dict(groups.pop("average"))
    trainer.history = [Epoch.from_dict(epoch) for epoch in saved["history"]]
    trainer.best = Best(saved["best_epoch"], groups.pop("best"))
    state = {int(number): moments for number, moments in groups.items()}
    trainer.optimiser.load_state_dict(trainer.optimiser.state_dict() | {"state": state})


def list_differences(one: Config, other: Config) -> list[str]:
    """Lists the settings in which two runs differ, apart from those that only make a run longer."""
    return [key for key, value in vars(one).items() if key not in MAY_CHANGE and getattr(other, key) != value]
