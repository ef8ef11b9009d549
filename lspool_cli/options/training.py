"""The options of `train`, which `compare --folds` shares."""

from dataclasses import dataclass
from fractions import Fraction
from functools import partial

from lspool_cli.options.choices import DEFAULT_METHOD, TRAINED_METHODS
from lspool_cli.options.group import Options, option, same_as
from lspool_cli.options.kinds import NAMES, PATH, TEXT, one_of, whole
from lspool_cli.options.pooling import PoolOptions

CLASS_METRICS, QUANTITY_METRICS = ("accuracy", "auc", "ap", "f1"), ("mae", "rmse")
GROUP_METRIC = "ari"  # the adjusted Rand index
METRICS = (*CLASS_METRICS, *QUANTITY_METRICS, GROUP_METRIC)
METHOD_HELP = f"The network's pooling layer: {', '.join(TRAINED_METHODS)}. Default: {DEFAULT_METHOD}."
METRIC_HELP = (
    f"The score to report, and to pick the best epoch by: {', '.join(METRICS)}. Default: one that suits the labels."
)

training = partial(option, panel="Training")


@dataclass(frozen=True, kw_only=True)
class TrainOptions(Options):
    """Those that are given override the `config` file."""

    ratio: Fraction | None = same_as(PoolOptions, "ratio")
    nodes: int | None = option(
        whole(1), "K", "Shrink each graph to K nodes by the last level, instead of by a ratio.", panel="Size"
    )
    levels: int | None = same_as(PoolOptions, "levels")
    method: str | None = option(TEXT, "M", METHOD_HELP, panel="Method")
    features: tuple[str, ...] | None = same_as(PoolOptions, "features")
    seed: int | None = same_as(PoolOptions, "seed")
    target: tuple[str, ...] | None = option(
        NAMES,
        "A,B",
        "The graph or node attributes to predict. Default: one called label, y, target or class.",
        panel="Attributes",
    )
    groups: str | None = option(
        TEXT,
        "ATTR",
        "Learn to group nodes as this node attribute does in the examples, so that pool -w groups new graphs alike.",
        panel="Attributes",
    )
    categorical: tuple[str, ...] | None = option(
        NAMES,
        "A,B",
        "Treat these integer attributes as categories, such as elements, and not as quantities.",
        panel="Attributes",
    )

    config: str | None = training(
        PATH,
        "FILE",
        "A YAML file of settings for the network and its training. The name diffpool-reference picks those of "
        "PyTorch Geometric's DiffPool tutorial.",
    )
    metric: str | None = training(one_of(METRICS), "NAME", METRIC_HELP)
    epochs: int | None = training(whole(1), "N", "Train for at most N epochs. Default: 100.")
    device: str | None = training(
        one_of(("auto", "cpu", "cuda")), "NAME", "Train on cpu or cuda. The default, auto, uses a GPU if there is one."
    )
    splits: str | None = training(
        PATH,
        "FILE",
        "A JSON file with the lists train, validation and test, which number graphs or nodes from 0. Default: the "
        "data's own split, or else a random one.",
    )
