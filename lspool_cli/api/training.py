"""The public function `train`, and the checks of its options."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lspool_cli.core.errors import LspoolError, UsageError
from lspool_cli.core.forks import fork_safe
from lspool_cli.graph.columns import match_column
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.outputs import check_outputs
from lspool_cli.io.files.source import STDIO
from lspool_cli.io.interop.convert import as_graph
from lspool_cli.nn.architectures import ARCHITECTURES
from lspool_cli.nn.config import Config, config_of
from lspool_cli.nn.model import Model
from lspool_cli.nn.records import Epoch, Stop
from lspool_cli.nn.task import find_problem
from lspool_cli.options.methods import NETWORKS, TRAINED_METHODS, UNPOOLED
from lspool_cli.options.training import TrainOptions


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a run, whose best `model` so far is kept."""

    model: Model


class Diverged(LspoolError):
    """The loss of a run became non-finite. Its last good `model` is kept."""

    model: Model


@fork_safe
def train(
    graph: Any,
    output: str | Path | None = None,
    *,
    resume: bool = False,
    progress: Callable[[float, Epoch], None] | None = None,
    **options: Any,
) -> Model:
    """Trains a model on anything that `pool` takes. The options are those of `lspool train`.

    With an `output`, the model is saved there, and a run that was stopped can `resume`. `progress` is called after
    each epoch, with the share of the most epochs that is done. The model's `report` is the summary of the run.
    """
    given = TrainOptions.of(options)
    config, path = training_config(given), model_path(output, given)
    if not isinstance(resume, bool) or (resume and path is None):
        raise UsageError("resume must be True or False, and needs the output that the stopped run had")
    if progress is not None and not callable(progress):
        raise UsageError(f"progress must be a function, not {type(progress).__name__}")
    data = as_graph(graph)[0]
    problem = find_problem(data, config, given.splits)
    _check_effects(config, data, problem.task.head)
    from lspool_cli.nn.learning.ops import isolate_torch
    from lspool_cli.nn.learning.session import train_model
    from lspool_cli.nn.learning.trainer import choose_device

    def on_epoch(epoch: Epoch) -> None:
        if progress:
            progress(epoch.epoch / config.epochs, epoch)

    with isolate_torch(device := choose_device(given.device)):
        model = train_model(data, problem, config, device, path, resume, on_epoch)
    assert model.report is not None
    if model.report.stopped.is_complete:
        return model
    cause = "the loss became non-finite, and the last good model was kept; lower the learning_rate"
    error = Diverged(cause, model.report.output) if model.report.stopped == Stop.DIVERGED else Interrupted()
    error.model = model
    raise error


def training_config(options: TrainOptions) -> Config:
    """Returns the run's settings. It refuses a baseline, and a setting that only other methods read."""
    config = config_of(options)
    if config.method not in TRAINED_METHODS:
        raise UsageError(f"{config.method} is a baseline for lspool compare; train one of {', '.join(TRAINED_METHODS)}")
    if config.method == UNPOOLED and (config.ratio or config.nodes):
        raise UsageError(f"--method {UNPOOLED} pools nothing, so a ratio or a count of nodes has no effect")
    others = frozenset().union(*(ARCHITECTURES[name].config_keys for name in NETWORKS))
    for key in sorted(others - ARCHITECTURES[config.method].config_keys):
        if getattr(config, key) != getattr(Config, key):
            raise UsageError(f"the setting {key} has no effect with --method {config.method}")
    return config


def model_path(output: str | Path | None, options: TrainOptions) -> Path | None:
    if output is None:
        return None
    if (
        not isinstance(output, str | os.PathLike)
        or output == STDIO
        or (Path(output).exists() and not Path(output).is_file())
    ):
        raise UsageError("the output must name the model's file, such as model.safetensors")
    check_outputs([output], options.files())
    return Path(output)


def _check_effects(config: Config, graph: Graph, head: str) -> None:
    if head not in ("graph", "node") and any(config.direct) and config.direct != Config.direct:
        raise UsageError("the setting direct has no effect without labels")
    if head not in ("graph", "node") and config.landmarks:
        raise UsageError("the setting landmarks has no effect without labels")
    for name in (
        match_column({**graph.node_data, **graph.edge_columns}, name)
        for name in (*config.features, *config.categorical)
    ):
        if name in graph.edge_columns and name not in graph.node_data and not ARCHITECTURES[config.method].scores_nodes:
            raise UsageError(f"{config.method} uses no edge features, so naming {name} has no effect")
