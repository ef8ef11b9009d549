"""The settings of a training run, which a model keeps."""

import difflib
import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from lspool_cli.core.errors import LspoolError, UsageError
from lspool_cli.graph.quotas import Keep
from lspool_cli.io.files.source import Source
from lspool_cli.options.choices import DEFAULT_METHOD, NETWORKS, TRAINED_METHODS
from lspool_cli.options.kinds import exact_ratio
from lspool_cli.options.training import METRICS, TrainOptions

SHIPPED = Path(__file__).parent / "configs"


@dataclass(frozen=True)
class Config:
    method: str = DEFAULT_METHOD
    ratio: float | None = None  # 0.5, or 0.25 for soft clusters, unless `nodes` or `clusters` is given
    nodes: int | None = None
    clusters: tuple[int, ...] = ()  # the count of soft clusters at each level
    balance: bool = True  # whether their logits are standardised within each graph
    levels: int = 0  # 0 until `models.reach` has settled it for the data
    landmarks: int | None = None  # the channels that look far away; None until it is settled too
    features: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    target: str | tuple[str, ...] | None = None  # one name, or several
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


def _require_whole(low: int, high: int = 2**31) -> tuple[Callable[[Any], bool], str]:
    wanted = f"a whole number from {low}" + (f" to {high:,}" if high < 2**31 else "")
    return lambda value: type(value) is int and low <= value <= high, wanted


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value) and value >= 0


def _is_share(value: Any) -> bool:
    return _is_number(value) and value < 1


def _require_list(test: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, tuple) and all(map(test, value))


_are_names = _require_list(lambda name: isinstance(name, str))

RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "method": (lambda value: value in NETWORKS, f"one of {', '.join(TRAINED_METHODS)}"),
    "balance": (lambda value: isinstance(value, bool), "true or false"),
    "direct": (lambda value: bool(value) and _require_list(_is_share)(value), "a share below 1, or a list of them"),
    "ratio": (lambda value: _is_number(value) and 0 < value <= 1, "above 0 and at most 1"),
    "clusters": (_require_list(_require_whole(1)[0]), "a list of cluster counts"),
    **dict.fromkeys(("features", "categorical", "target"), (_are_names, "a list of attribute names")),
    "metric": (lambda value: value in METRICS, f"one of {', '.join(METRICS)}"),
    "readout": (lambda value: value in ("levels", "last"), "levels or last"),
    "dropout": (_is_share, "at least 0 and below 1"),
    "learning_rate": (lambda value: _is_number(value) and value > 0, "a number above 0"),
    "split": (
        lambda value: (
            _require_list(_is_number)(value) and len(value) == 3 and min(value) > 0 and abs(sum(value) - 1) < 1e-6
        ),
        "three shares that add up to 1",
    ),
    "hidden": _require_whole(1, 4096),
    "landmarks": _require_whole(0, 64),
    "seed": _require_whole(0),
    **dict.fromkeys(("levels", "layers", "coarse_layers"), _require_whole(1, 100)),
    **dict.fromkeys(("nodes", "epochs", "patience", "batch_size"), _require_whole(1)),
    **dict.fromkeys(("weight_decay", "averaging", "link_weight", "entropy_weight"), (_is_number, "a number from 0")),
}


def _check_setting(key: str, value: Any) -> Any:
    if key not in RULES:
        close = difflib.get_close_matches(str(key), RULES, 1)
        raise UsageError(
            f"unknown setting {key}; " + (f"did you mean {close[0]}?" if close else f"use {', '.join(RULES)}")
        )
    if value is None and getattr(Config, key) is None:
        return None
    if key in ("features", "categorical") and isinstance(value, str):
        value = [name.strip() for name in value.split(",")]
    elif (key == "target" and isinstance(value, str)) or (key == "direct" and _is_number(value)):
        value = [value]
    elif key == "ratio" or isinstance(getattr(Config, key), float):
        value = parse_yaml_number(value)
    value = tuple(value) if isinstance(value, list) else value
    test, wanted = RULES[key]
    if not test(value):
        raise UsageError(f"{key} must be {wanted}, not {value!r}")
    return value[0] if key == "target" and len(value) == 1 else value


def parse_yaml_number(value: Any) -> Any:
    """Converts text to a number where it is one, because PyYAML reads 1e-3 as text."""
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value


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


def load_config(path: str | Path) -> Config:
    """Reads the settings from a YAML file, or from the name of one that ships with lspool."""
    shipped = SHIPPED / f"{Path(path).stem}.yaml"
    source = Source.load(
        shipped if not Path(path).exists() and Path(path).parent == Path() and shipped.exists() else path
    )
    try:
        return Config().with_settings(read_yaml(source))
    except LspoolError as error:
        error.file = source.name
        raise


def config_of(options: TrainOptions) -> Config:
    """Returns the settings of the `config` file, or the defaults, overridden by the other options."""
    settings = {name: value for name, value in options.given().items() if name in RULES}
    settings |= {"ratio": float(options.ratio)} if options.ratio else {}
    return (load_config(options.config) if options.config else Config()).with_settings(settings)
