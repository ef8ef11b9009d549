"""The options of `train`, which `compare --folds` shares."""

from dataclasses import dataclass
from fractions import Fraction
from functools import partial

from lspool_cli.options.group import Options, option, same_as
from lspool_cli.options.kinds import NAMES, PATH, TEXT, one_of, whole
from lspool_cli.options.methods import DEFAULT_METHOD, TRAINED_METHODS
from lspool_cli.options.pooling import PoolOptions

CLASS_METRICS, QUANTITY_METRICS = ("accuracy", "auc", "ap", "f1"), ("mae", "rmse")
METRICS = CLASS_METRICS + QUANTITY_METRICS

training = partial(option, panel="Training")


@dataclass(frozen=True, kw_only=True)
class TrainOptions(Options):
    """Those that are given override the `config` file."""

    ratio: Fraction | None = same_as(PoolOptions, "ratio")
    nodes: int | None = option(whole(1), "K", "Nodes kept in the end, in place of a ratio.", panel="Size")
    levels: int | None = same_as(PoolOptions, "levels")
    method: str | None = option(
        TEXT, "M", f"{', '.join(TRAINED_METHODS)}; {DEFAULT_METHOD} by default.", panel="Method"
    )
    features: tuple[str, ...] | None = same_as(PoolOptions, "features")
    seed: int | None = same_as(PoolOptions, "seed")
    target: tuple[str, ...] | None = option(NAMES, "A,B", "The attributes that hold the labels.", panel="Attributes")
    categorical: tuple[str, ...] | None = option(
        NAMES, "A,B", "Integer attributes that are categories, not quantities.", panel="Attributes"
    )

    config: str | None = training(PATH, "FILE", "YAML settings, or diffpool-reference.")
    metric: str | None = training(one_of(METRICS), "NAME", f"What picks the epoch: {', '.join(METRICS)}.")
    epochs: int | None = training(whole(1), "N", "Most epochs to train; 100 by default.")
    device: str | None = training(one_of(("auto", "cpu", "cuda")), "NAME", "auto (the default), cpu or cuda.")
    splits: str | None = training(PATH, "FILE", "Training, validation and test sets, as JSON.")
