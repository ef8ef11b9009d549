"""A training run's state after an epoch, as a safetensors file beside the model."""

import os
from pathlib import Path

import torch
from torch import Tensor

from lspool_cli.core.errors import LspoolError
from lspool_cli.io.files.outputs import write_bytes
from lspool_cli.io.files.source import Source
from lspool_cli.learning.trainer import Best, Trainer
from lspool_cli.models.config import Config
from lspool_cli.models.records import Epoch
from lspool_cli.models.storage import FORMAT, pack_tensors, unpack_tensors

MAY_CHANGE = ("epochs", "patience")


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
