"""Checks what `train` was asked for, before torch is imported, and says how a run can end early."""

import os
from pathlib import Path

from lspool_cli.core.errors import LspoolError, UsageError
from lspool_cli.graph.columns import match_column
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.outputs import check_outputs
from lspool_cli.io.files.source import STDIO
from lspool_cli.nn.architectures import ARCHITECTURES
from lspool_cli.nn.config import Config, config_of
from lspool_cli.nn.model import Model
from lspool_cli.options.choices import NETWORKS, TRAINED_METHODS, UNPOOLED
from lspool_cli.options.training import GROUP_METRIC, TrainOptions

SIZES = ("ratio", "nodes", "levels")
NOT_FOR_GROUPS = (*SIZES, "method", "target", "landmarks", "readout", "direct")


class TrainingInterrupted(KeyboardInterrupt):
    """Ctrl-C stopped a run, whose best `model` so far is kept."""

    model: Model


class Diverged(LspoolError):
    """The loss of a run became non-finite. Its last good `model` is kept."""

    model: Model


def training_config(options: TrainOptions) -> Config:
    """Returns the run's settings. It refuses a baseline, and a setting that only other methods read."""
    config = config_of(options)
    if config.method not in TRAINED_METHODS:
        raise UsageError(f"{config.method} is a baseline for lspool compare; train one of {', '.join(TRAINED_METHODS)}")
    if config.method == UNPOOLED and (config.ratio or config.nodes):
        raise UsageError(f"--method {UNPOOLED} pools nothing, so a ratio or a count of nodes has no effect")
    for key in NOT_FOR_GROUPS if config.groups else ():
        if getattr(config, key) != getattr(Config, key):
            raise UsageError(
                f"the setting {key} has no effect with --groups" + "; give a size to pool -w" * (key in SIZES)
            )
    if config.metric and (config.metric == GROUP_METRIC) != bool(config.groups):
        raise UsageError(f"--metric {GROUP_METRIC} is the one metric of --groups, and fits no labels")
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


def check_effects(config: Config, graph: Graph, head: str) -> None:
    if head not in ("graph", "node") and any(config.direct) and config.direct != Config.direct:
        raise UsageError("the setting direct has no effect without labels")
    if head not in ("graph", "node") and config.landmarks:
        raise UsageError("the setting landmarks has no effect without labels")
    columns = graph.node_data | graph.edge_columns
    for name in (match_column(columns, name) for name in (*config.features, *config.categorical)):
        if name in columns and name not in graph.node_data and not ARCHITECTURES[config.method].scores_nodes:
            raise UsageError(f"{config.method} uses no edge features, so naming {name} has no effect")
