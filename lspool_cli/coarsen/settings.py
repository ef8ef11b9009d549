"""The options of `pool` with their defaults filled in, and checked against each other once."""

import csv
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from lspool_cli.coarsen.methods import load_method
from lspool_cli.coarsen.methods.base import Method
from lspool_cli.core.errors import UsageError
from lspool_cli.graph.quotas import Keep
from lspool_cli.graph.roles import OWN_NAMES, RULES
from lspool_cli.io.files.source import Source
from lspool_cli.options.kinds import AUTO, exact_ratio
from lspool_cli.options.methods import DEFAULT_METHOD, METHODS, POOLING_METHODS
from lspool_cli.options.pooling import MOST_LEVELS, PoolOptions
from lspool_cli.options.purposes import NATURAL, OVERVIEWS

if TYPE_CHECKING:
    from lspool_cli.nn.model import Model


class Extras(NamedTuple):
    """What is worked out beside the clusters. Each takes passes over the edges, and not every output can hold it."""

    scores: bool = True
    spectral_weight: bool = True


ALL_EXTRAS = Extras()


@dataclass(frozen=True)
class Settings:
    options: PoolOptions  # as they were given
    method: Method
    model: "Model | None"
    ratio: Fraction | None
    nodes: tuple[int, ...]  # the count of each level, or only that of the last, or nothing
    levels: int
    extras: Extras

    @classmethod
    def of(cls, options: PoolOptions, extras: Extras = ALL_EXTRAS) -> "Settings":
        """The defaults come from the weights if there are any."""
        model = _load_weights(options.weights) if isinstance(options.weights, str) else options.weights
        method = load_method(options.method or (model.config.method if model else DEFAULT_METHOD))
        options = replace(options, weights=model, aggregate=_normalise_rules(options))
        _check_effects(options, method, model)
        method.check(options)
        if options.nodes == AUTO and (model or method.purpose(options) not in NATURAL):
            raise UsageError(f"--nodes auto works only with --preserve {' or '.join(NATURAL)}, and without --weights")
        if options.keep_from:
            options = replace(options, keep=(*(options.keep or ()), *_read_names(options.keep_from)), keep_from=None)
        _check_sizes(options)
        ratio, nodes, levels = options.ratio, options.nodes if isinstance(options.nodes, tuple) else (), options.levels
        if not (ratio or options.nodes or options.start_from):
            nodes = (model.config.nodes,) if model and model.config.nodes else ()
            ratio = None if nodes else exact_ratio((model.config.ratio if model else None) or 0.5)
        return cls(
            options, method, model, ratio, nodes, _count_levels(model, len(nodes) if len(nodes) > 1 else levels), extras
        )

    @property
    def seed(self) -> int:
        return self.options.seed or 0

    @property
    def is_natural(self) -> bool:
        return self.options.nodes == AUTO

    @property
    def small_components(self) -> str:
        """By default a count of communities means that count, unless other options forbid one node for the rest."""
        options = self.options
        has_count = isinstance(options.nodes, tuple) or (options.start_from and not (options.nodes or options.ratio))
        is_free = not (options.separate_by or options.max_size or options.weights)
        is_overview = self.method.purpose(options) in OVERVIEWS
        return options.small_components or ("merge" if has_count and is_free and is_overview else "keep")

    def keep(self, level: int) -> Keep:
        """How many nodes a level keeps. Levels are counted from 0."""
        if len(self.nodes) > 1:
            return Keep(nodes=self.nodes[level])
        return Keep(self.ratio, self.nodes[0] if self.nodes else None, self.levels - level)


def _check_sizes(options: PoolOptions) -> None:
    counts = options.nodes if isinstance(options.nodes, tuple) else ()
    if options.ratio and options.nodes:
        raise UsageError("give --ratio or --nodes, not both")
    if any(later >= earlier for earlier, later in pairwise(counts)):
        raise UsageError(f"the counts of --nodes must shrink, as in 1000,100,10, not {','.join(map(str, counts))}")
    if options.levels and (len(counts) > 1 or options.nodes == AUTO or options.start_from):
        raise UsageError("--levels needs --ratio or a single count; for several levels, list their counts in --nodes")
    if len(counts) > MOST_LEVELS:
        raise UsageError(f"--nodes takes at most {MOST_LEVELS} counts")
    if options.min_size and options.max_size and options.min_size > options.max_size:
        raise UsageError(f"--min-size {options.min_size:,} is above --max-size {options.max_size:,}")


def _load_weights(path: str) -> "Model":
    """A run without weights need not wait for these imports."""
    from lspool_cli.nn.model import load_model

    return load_model(path)


def _read_names(path: str) -> list[str]:
    """One to a line. A spreadsheet puts quotes around some."""
    source = Source.load(path)
    rows = csv.reader(source.text().splitlines(), delimiter="\t")
    names = [row[0].strip() for row in rows if row and row[0].strip()]
    if not names:
        raise source.error("--keep-from found no names here; list one node to a line")
    return names


def _normalise_rules(options: PoolOptions) -> dict[str, str]:
    rules = {name: rule.lower().replace("center", "centre") for name, rule in (options.aggregate or {}).items()}
    if not set(rules.values()) <= set(RULES):
        raise UsageError(f"an --aggregate rule is one of {', '.join(RULES)}")
    if any(OWN_NAMES.fullmatch(name.lower()) for name in rules):
        raise UsageError("--aggregate cannot change the attributes that lspool adds, such as pool_size")
    return rules


def _check_effects(options: PoolOptions, method: Method, model: "Model | None") -> None:
    """Refuses an option that the method would pass over."""
    if model and not _can_run(method, model):
        raise UsageError(f"these are {model.config.method} weights, which --method {method.name} cannot use")
    for name in options.given():
        if name in method.takes(model is not None):
            continue
        if model and (refusal := method.refusal(name, model)):
            raise refusal
        if name in method.takes(model is None):
            raise UsageError(f"{options.flag(name)} has no effect {'with' if model else 'without'} --weights")
        takers = [other for other in POOLING_METHODS if name in load_method(other).options]
        raise UsageError(f"{options.flag(name)} works only with --method {' or '.join(takers)}")


def _can_run(method: Method, model: "Model") -> bool:
    from lspool_cli.nn.architectures import ARCHITECTURES

    family = ARCHITECTURES[method.name].family if METHODS[method.name].network else None
    return family == ARCHITECTURES[model.config.method].family


def _count_levels(model: "Model | None", asked: int | None) -> int:
    if model is None:
        return asked or 1
    levels = asked or model.config.levels
    if not model.is_bare and levels > model.config.levels:
        raise UsageError(
            f"--levels {levels} is more than the {model.config.levels} that these weights were trained with"
        )
    if model.is_bare and levels > 1 and len(model.schema.edge) > 1:
        raise UsageError("these weights use several edge features, but a pooled graph has only one; use --levels 1")
    return levels
