"""A training run's state after an epoch, as a safetensors file beside the model."""

from pathlib import Path
from typing import Any

import torch

from lspool_cli.files.outputs import write_bytes
from lspool_cli.files.source import Source
from lspool_cli.learning.trainer import Trainer
from lspool_cli.models.model import FORMAT, packed, unpacked

MAY_CHANGE = ("epochs", "patience")


def save_checkpoint(trainer: Trainer, path: Path, fingerprint: str) -> None:
    groups = {"network": trainer.network.state_dict(), "average": trainer.average.state_dict(), "best": trainer.best[1]}
    groups |= {str(number): state for number, state in trainer.optimiser.state_dict()["state"].items()}
    tensors = {
        f"{group}/{name}": values.cpu().numpy() for group, state in groups.items() for name, values in state.items()
    }
    progress = {"history": trainer.history, "best_epoch": trainer.best[0], "data": fingerprint}
    write_bytes(path, packed(tensors, {"format": FORMAT, "config": trainer.config.as_dict(), **progress}))


def restore_checkpoint(trainer: Trainer, path: Path, fingerprint: str) -> None:
    source = Source.load(path)
    tensors, saved = unpacked(source)
    changed = [
        key
        for key, value in trainer.config.as_dict().items()
        if key not in MAY_CHANGE and saved["config"].get(key) != value
    ]
    if changed or saved.get("data") != fingerprint:
        raise source.error(
            f"that run had other {', '.join(changed) or 'data'}; repeat its command, or leave out --resume"
        )
    groups: dict[str, dict[str, Any]] = {}
    for key, values in tensors.items():
        group, name = key.split("/")
        groups.setdefault(group, {})[name] = torch.tensor(values)
    trainer.network.load_state_dict(groups.pop("network"))
    trainer.average.load_state_dict(groups.pop("average"))
    trainer.history, trainer.best = saved["history"], (saved["best_epoch"], groups.pop("best"))
    state = {int(number): moments for number, moments in groups.items()}
    trainer.optimiser.load_state_dict(trainer.optimiser.state_dict() | {"state": state})
