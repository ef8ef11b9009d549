"""The settings of a training run, which a model keeps."""

import difflib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from lspool_cli.core.errors import LspoolError, UsageError
from lspool_cli.graph.quotas import Keep
from lspool_cli.io.files.source import Source
from lspool_cli.options.choices import DEFAULT_METHOD, NETWORKS, TRAINED_METHODS
from lspool_cli.options.kinds import FLAG, NAMES, TEXT, exact_ratio, listed, number, one_of, whole
from lspool_cli.options.training import METRICS, TrainOptions

SHIPPED = Path(__file__).parent / "configs"


@dataclass(frozen=True)
class Config:
    method: str = DEFAULT_METHOD
    ratio: float | None = None  # 0.5, or 0.25 for soft clusters, unless `nodes` or `clusters` is given
    nodes: int | None = None
    clusters: tuple[int, ...] = ()  # the count of soft clusters at each level
    balance: bool = True  # whether their logits are standardised within each graph
    levels: int = 0  # 0 until `settle_config` has settled it for the data
    landmarks: int | None = None  # the channels that look far away; None until it is settled too
    features: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    target: str | tuple[str, ...] | None = None  # one name, or several
    groups: str | None = None  # the attribute that names each node's group in the examples
    metric: str | None = None  # by default, the labels decide
    hidden: int = 64
    layers: int = 2  # before the first pooling
    coarse_layers: int = 1  # after each pooling
    readout: str = "levels"  # sum and mean at every level, or the mean at the last
    direct: tuple[float, ...] = (0.0, 0.25, 0.5, 0.75, 0.9)  # the direct path's shares that validation chooses from
    dropout: float = 0.3
    epochs: int = 100
    patience: int = 25
    batch_size: int = 32
    learning_rate: float = 0.002
    weight_decay: float = 0.0
    averaging: float = 2.0  # the weights that are validated are a moving average over about this many epochs
    link_weight: float = 1.0
    entropy_weight: float = 0.1
    split: tuple[float, ...] = (0.8, 0.1, 0.1)
    seed: int = 0

    def with_settings(self, settings: Mapping[str, Any]) -> "Config":
        """Returns a copy with these settings, checked. A size among them replaces the other ways to give one."""
        values = {key: _check_setting(key, value) for key, value in settings.items()}
        sizes = [key for key in ("ratio", "nodes") if values.get(key)]
        if len(sizes) > 1:
            raise UsageError("give a ratio or a count of nodes, not both")
        cleared: dict[str, Any] = {"ratio": None, "nodes": None, "clusters": ()} if sizes else {}
        if values.get("clusters"):
            values.setdefault("levels", len(values["clusters"]))
        config = replace(self, **cleared | values)
        if 0 < len(config.clusters) < config.levels:
            raise UsageError(f"clusters lists {len(config.clusters)} counts for {config.levels} levels")
        return replace(config, clusters=config.clusters[: config.levels])

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.target,) if isinstance(self.target, str) else self.target or ()

    def depth(self, level: int) -> int:
        """Returns the number of GNN layers of a level. Levels count from 0."""
        return self.coarse_layers if level else self.layers

    def keep(self, level: int) -> Keep:
        return Keep(exact_ratio(self.ratio) if self.ratio else None, self.nodes, self.levels - level)

    def as_dict(self) -> dict[str, Any]:
        return {key: list(value) if isinstance(value, tuple) else value for key, value in asdict(self).items()}


# Examples are few and each has many edges to learn from, so the network is smaller and takes more steps.
FOR_GROUPS = Config(hidden=32, dropout=0.2, patience=15, batch_size=8, learning_rate=0.003, weight_decay=0.1)


def _are_three_shares(shares: tuple[float, ...]) -> bool:
    return len(shares) == 3 and min(shares) > 0 and abs(sum(shares) - 1) < 1e-6


AMOUNT, BELOW_ONE = number("a number from 0"), number("at least 0 and below 1", lambda value: value < 1)
SETTINGS = {
    "method": one_of(NETWORKS)._replace(wanted=f"one of {', '.join(TRAINED_METHODS)}"),
    "balance": FLAG._replace(wanted="true or false"),
    "direct": listed(BELOW_ONE, "a share below 1, or a list of them", bool),
    "ratio": number("above 0 and at most 1", lambda value: 0 < value <= 1),
    "clusters": listed(whole(1, 2**31), "a list of cluster counts"),
    "features": NAMES,
    "categorical": NAMES,
    "target": listed(TEXT, "a list of attribute names"),
    "groups": TEXT,
    "metric": one_of(METRICS),
    "readout": one_of(("levels", "last"))._replace(wanted="levels or last"),
    "dropout": BELOW_ONE,
    "learning_rate": number("a number above 0", bool),
    "split": listed(AMOUNT, "three shares that add up to 1", _are_three_shares),
    "hidden": whole(1, 4096),
    "landmarks": whole(0, 64),
    "seed": whole(0, 2**31),
    **dict.fromkeys(("levels", "layers", "coarse_layers"), whole(1, 100)),
    **dict.fromkeys(("nodes", "epochs", "patience", "batch_size"), whole(1, 2**31)),
    **dict.fromkeys(("weight_decay", "averaging", "link_weight", "entropy_weight"), AMOUNT),
}


def _check_setting(key: str, value: Any) -> Any:
    if key not in SETTINGS:
        close = difflib.get_close_matches(str(key), SETTINGS, 1)
        advice = f"did you mean {close[0]}?" if close else f"use {', '.join(SETTINGS)}"
        raise UsageError(f"unknown setting {key}; {advice}")
    if value is None and getattr(Config, key) is None:
        return None
    value = SETTINGS[key].check(key, value)
    return value[0] if key == "target" and len(value) == 1 else value


def read_yaml(source: Source) -> dict[str, Any]:
    import yaml

    try:
        content = yaml.safe_load(source.text())
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        raise source.error(
            f"not valid YAML: {getattr(error, 'problem', None) or 'check its syntax'}", mark and mark.line + 1
        ) from None
    if content is not None and not isinstance(content, dict):
        raise source.error("expected YAML lines of the form `key: value`")
    return content or {}


def load_config(path: str | Path) -> dict[str, Any]:
    """Reads and checks the settings in a YAML file, or in the one of this name that ships with lspool."""
    shipped = SHIPPED / f"{Path(path).stem}.yaml"
    source = Source.load(
        shipped if not Path(path).exists() and Path(path).parent == Path() and shipped.exists() else path
    )
    try:
        Config().with_settings(settings := read_yaml(source))
    except LspoolError as error:
        error.file = source.name
        raise
    return settings


def config_of(options: TrainOptions) -> Config:
    """Returns the settings of the `config` file, or the defaults, overridden by the other options."""
    settings = {name: value for name, value in options.given().items() if name in SETTINGS}
    settings |= {"ratio": float(options.ratio)} if options.ratio else {}
    from_file = load_config(options.config) if options.config else {}
    defaults = FOR_GROUPS if (from_file | settings).get("groups") else Config()
    return defaults.with_settings(from_file).with_settings(settings)
