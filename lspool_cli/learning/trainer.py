"""The training loop: it keeps the best validation epoch, stops early, and can go on from a checkpoint."""

import copy
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lspool_cli.core.errors import LspoolError
from lspool_cli.core.graph import Graph
from lspool_cli.learning.data import Dataset
from lspool_cli.learning.network import Network
from lspool_cli.learning.objectives import Measure, averaged, evaluate, measure, standing
from lspool_cli.models.config import Config
from lspool_cli.models.model import Model
from lspool_cli.models.task import Split, Task
from lspool_cli.options.kinds import exact_ratio
from lspool_cli.pooling.diffpool import check_size
from lspool_cli.pooling.select import Keep

LEAST_STEPS = 4  # in an epoch; one graph, or a few, are gone through several times
FINISHED, PATIENCE, INTERRUPTED, DIVERGED = "all epochs", "early stopping", "interrupted", "non-finite loss"


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise LspoolError("--device cuda was asked for, but torch finds no CUDA GPU; use --device cpu")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def sized(config: Config, graph: Graph) -> Config:
    """Fills in the default ratio, and DiffPool's cluster counts from the mean graph size."""
    if config.ratio is None and config.nodes is None and not config.clusters:
        config = replace(config, ratio=0.25 if config.method == "diffpool" else 0.5)
    if config.method != "diffpool":
        return replace(config, clusters=(), ratio=None if config.nodes else config.ratio or 0.5)
    counts, ratio = list(config.clusters), exact_ratio(config.ratio or 1)
    for level in range(len(counts), config.levels):
        size = counts[-1] if counts else -(-graph.node_count // graph.graph_count)
        by_count = Keep(nodes=config.nodes, levels=config.levels - level).counts(np.array([size]))[0]
        by_ratio = math.ceil(ratio * counts[-1] if counts else ratio * graph.node_count / graph.graph_count)
        counts.append(int(by_count) if config.nodes else by_ratio)
    check_size(int(graph.sizes.max()), counts[0])
    return replace(config, clusters=tuple(counts))


class Trainer:
    """Every epoch is seeded by its number, so a resumed run equals one that was never stopped."""

    def __init__(self, graph: Graph, task: Task, split: Split, config: Config, device: torch.device) -> None:
        self.config = config = sized(config, graph)
        self.data = data = Dataset(graph, task, split, config, device)
        torch.manual_seed(config.seed)
        self.network = Network(config, data.schema.widths, task.head, data.outputs).to(device)
        self.average = copy.deepcopy(self.network)
        self.optimiser = torch.optim.AdamW(
            self.network.parameters(), config.learning_rate, weight_decay=config.weight_decay, fused=True
        )
        self.validation = list(data.batches(split.validation))
        self.history: list[dict[str, Any]] = []
        self.best: tuple[int, dict[str, Tensor]] = (0, {})  # the epoch, from 1, and its weights

    @property
    def parameters(self) -> int:
        return sum(parameter.numel() for parameter in self.network.parameters())

    def run(self, after_epoch: Callable[[], None] = lambda: None) -> str:
        """Trains, and says why it stopped."""
        try:
            while len(self.history) < self.config.epochs:
                if len(self.history) - self.best[0] >= self.config.patience:
                    return PATIENCE
                self._epoch(len(self.history) + 1)
                after_epoch()
        except KeyboardInterrupt:
            return INTERRUPTED
        except FloatingPointError:
            return DIVERGED
        return FINISHED

    def _epoch(self, number: int) -> None:
        started = time.perf_counter()
        train = averaged(self._steps(number), self.data.task.metric)
        seconds = time.perf_counter() - started
        validation = evaluate(self.average, self.validation, self.data)
        weights = self.average.state_dict()
        if not math.isfinite(validation["loss"]) or not all(values.isfinite().all() for values in weights.values()):
            raise FloatingPointError
        improved = not self.history or standing(validation) < standing(self.history[self.best[0] - 1]["validation"])
        self.history.append({"epoch": number, "train": train, "validation": validation, "seconds": seconds})
        if improved:
            self.best = number, {name: values.to("cpu", copy=True) for name, values in weights.items()}

    def _steps(self, epoch: int) -> Iterator[Measure]:
        data, config, random = self.data, self.config, np.random.default_rng([self.config.seed, epoch])
        torch.manual_seed(int(random.integers(2**62)))
        self.network.train()
        current, average = (list(network.state_dict().values()) for network in (self.network, self.average))
        batches = math.ceil(len(data.graphs_of(data.split.train)) / config.batch_size)
        passes = [data.batches(data.split.train, random) for _ in range(math.ceil(LEAST_STEPS / batches))]
        steps = batches * len(passes)
        for step, batch in enumerate(chain(*passes), (epoch - 1) * steps):
            result = measure(self.network, batch, data)
            if not result.loss.isfinite():
                raise FloatingPointError
            if result.loss.requires_grad:
                self.optimiser.zero_grad()
                result.loss.backward()
                self.optimiser.step()
            pull = max(1 / max(config.averaging * steps, 1), 9 / (step + 9))
            torch.optim.swa_utils.get_ema_multi_avg_fn(1 - pull)(average, current, None)
            yield result

    def model(self) -> Model:
        """The best epoch's model, measured on all three sets."""
        data, task, (epoch, weights) = self.data, self.data.task, self.best
        best = copy.deepcopy(self.average)
        best.load_state_dict(weights)
        parts = dict(zip(Split._fields[:3], data.split[:3], strict=True))
        metrics = {name: evaluate(best, data.batches(items), data) for name, items in parts.items() if len(items)}
        objective = {"name": task.name, "head": task.head, "target": task.target, "outputs": data.outputs}
        card = {
            "objective": objective | ({"mean": data.mean, "scale": data.scale} if task.metric == "mae" else {}),
            "classes": list(task.classes),
            "split": {"unit": data.split.unit, **{name: np.asarray(items).tolist() for name, items in parts.items()}},
            "metrics": {"best_epoch": epoch, **metrics},
        }
        return Model(self.config, data.schema, {name: values.numpy() for name, values in weights.items()}, card)
