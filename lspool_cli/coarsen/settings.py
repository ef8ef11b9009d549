"""The options of `pool` with their defaults filled in, and checked against each other once."""

import csv
import math
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from lspool_cli.cluster.purposes import load_purpose
from lspool_cli.cluster.purposes.base import Purpose
from lspool_cli.core.errors import UsageError
from lspool_cli.core.text import list_names
from lspool_cli.graph.quotas import Keep
from lspool_cli.graph.roles import OWN_NAMES, RULES
from lspool_cli.io.files.source import Source
from lspool_cli.options.choices import (
    CARRYING,
    DEFAULT_METHOD,
    DEFAULT_PURPOSE,
    GROUPING,
    METHODS,
    POOLING_METHODS,
    PURPOSES,
    Method,
    find_pooling_method,
    refuse_idle_option,
)
from lspool_cli.options.kinds import AUTO, Weights, exact_ratio
from lspool_cli.options.pooling import MOST_LEVELS, PoolOptions

if TYPE_CHECKING:
    from lspool_cli.nn.model import Model


class Extras(NamedTuple):
    """What is worked out beside the clusters. Each takes passes over the edges, and not every output can hold it."""

    scores: bool = True
    spectral_weight: bool = True


class Bounds(NamedTuple):
    """On the mass of a level's clusters."""

    least: float
    most: float


ALL_EXTRAS, NO_EXTRAS = Extras(), Extras(scores=False, spectral_weight=False)
WITH_TIES = "if they were trained on --groups or on labels of nodes, and if no other --preserve is given"


@dataclass(frozen=True)
class Settings:
    options: PoolOptions  # as they were given, or as a graph's types and weights have amended them
    method: Method
    model: "Model | None"
    ratio: Fraction | None
    nodes: tuple[int, ...]  # the count of each level, or only that of the last, or nothing
    levels: int
    extras: Extras

    @classmethod
    def of(cls, options: PoolOptions, extras: Extras = ALL_EXTRAS) -> "Settings":
        """The defaults come from the weights if there are any."""
        model = _load_weights(options.weights) if options.weights else None
        method = find_pooling_method(options.method or (model.config.method if model else DEFAULT_METHOD))
        options = replace(options, weights=model, aggregate=_normalise_rules(options))
        _check_effects(options, method, model)
        purpose = _find_purpose(options, method)
        uses_ties = _uses_ties(purpose, model)
        _check_steering(options, uses_ties)
        _check_purpose(options, purpose, uses_ties)
        if model and model.head == "groups" and not (options.ratio or options.nodes):
            options = replace(options, nodes=AUTO)
        _check_sizes(options)
        if options.keep_from:
            options = replace(options, keep=(*(options.keep or ()), *_read_names(options.keep_from)), keep_from=None)
        ratio, nodes = options.ratio, options.nodes if isinstance(options.nodes, tuple) else ()
        is_sized = bool(ratio or options.nodes or options.start_from)
        if not is_sized:
            nodes = (model.config.nodes,) if model and model.config.nodes else ()
            ratio = None if nodes else exact_ratio((model.config.ratio if model else None) or 0.5)
        bounded = max(len(options.min_size or ()), len(options.max_size or ()))
        asked = len(nodes) if len(nodes) > 1 else max(bounded, 1) if options.nodes == AUTO else options.levels
        if model and uses_ties:  # the engine makes the levels, so the network's depth sets no limit
            levels = asked or (1 if is_sized else model.config.levels)
        else:
            levels = _count_levels(model, asked)
        if bounded > levels and not (options.start_from and not (ratio or options.nodes)):
            raise UsageError(f"{bounded} bounds need as many levels; list their counts in --nodes, or use --nodes auto")
        return cls(options, method, model, ratio, nodes, levels, extras)

    @property
    def purpose(self) -> type[Purpose]:
        """What the clusters preserve. It has no `name` where a method or given groups choose them instead."""
        return _find_purpose(self.options, self.method)

    @property
    def uses_ties(self) -> bool:
        """Whether a model measures the edges, and the engine makes the clusters from that."""
        return _uses_ties(self.purpose, self.model)

    @property
    def takes(self) -> frozenset[str]:
        """The options that have an effect."""
        return self.method.takes(self.model is not None)

    @property
    def has_groups(self) -> bool:
        return not GROUPING.isdisjoint(self.options.given())

    @property
    def is_fitted(self) -> bool:
        """Whether soft clusters are fitted to each graph by itself, which takes time however small the graph is."""
        return not (self.method.has_centres or self.model)

    @property
    def treats_graphs_apart(self) -> bool:
        """Whether every node gets one cluster, which is the same whether its graph is alone or among others."""
        options, is_cover = self.options, self.method.name == DEFAULT_METHOD
        shares_work = (
            options.max_size
            or options.min_size
            or options.weights
            or options.start_from
            or options.small_components == "drop"
        )
        return is_cover and self.purpose.treats_graphs_apart and not shares_work

    @property
    def sorts_graph(self) -> bool:
        """A model that scores the nodes breaks ties by their order, as it did in training."""
        return self.model is None or self.uses_ties

    @property
    def is_natural(self) -> bool:
        return self.options.nodes == AUTO

    @property
    def small_components(self) -> str:
        """By default a count of communities means that count, unless other options forbid one node for the rest."""
        options = self.options
        has_count = isinstance(options.nodes, tuple) or (options.start_from and not (options.nodes or options.ratio))
        is_free = not (options.separate_by or options.max_size or (self.model and not self.uses_ties))
        return options.small_components or (
            "merge" if has_count and is_free and self.purpose.merges_small_components else "keep"
        )

    def bounds(self, level: int) -> Bounds:
        """Under --levels, a single bound holds at every step. Otherwise a level beyond the list has none."""
        steps = self.levels if len(self.nodes) < 2 and not self.is_natural else 1
        least, most = (
            own * steps if len(own) == 1 else own for own in (self.options.min_size or (), self.options.max_size or ())
        )
        return Bounds(
            float(least[level]) if level < len(least) else 0.0, float(most[level]) if level < len(most) else math.inf
        )

    def keep(self, level: int) -> Keep:
        """How many nodes a level keeps. Levels are counted from 0."""
        if len(self.nodes) > 1:
            return Keep(nodes=self.nodes[level])
        return Keep(self.ratio, self.nodes[0] if self.nodes else None, self.levels - level)


def _find_purpose(options: PoolOptions, method: Method) -> type[Purpose]:
    if "preserve" not in method.options or not GROUPING.isdisjoint(options.given()):
        return load_purpose(options.preserve)
    model = options.weights
    return load_purpose(options.preserve or (model.purpose if isinstance(model, Weights) else DEFAULT_PURPOSE))


def _uses_ties(purpose: type[Purpose], model: "Model | None") -> bool:
    return model is not None and purpose.takes_ties and load_purpose(model.purpose).takes_ties


def _check_steering(options: PoolOptions, uses_ties: bool) -> None:
    """Refuses options that have an effect one by one, but not together."""
    given = options.given().keys() - ({"preserve"} if load_purpose(options.preserve).has_layers else set())
    for name in sorted(GROUPING & given):
        if idle := sorted(given - {name, "distance_column", "node_type", "edge_type"} - CARRYING):
            raise UsageError(f"{options.flag(name)} sets the clusters, so {options.flag(idle[0])} has no effect")
    for name in ("small_components", "start_from") if options.weights and not uses_ties else ():
        if name in given:
            raise UsageError(f"{options.flag(name)} works with --weights only {WITH_TIES}")
    if options.small_components == "merge" and options.separate_by:
        raise UsageError("--small-components merge would join nodes that --separate-by keeps apart; use drop")


def _check_purpose(options: PoolOptions, purpose: type[Purpose], uses_ties: bool) -> None:
    purpose.check_options(options)
    if options.start_from and (not purpose.is_overview or (options.nodes == AUTO and purpose.updates)):
        able = " or ".join(name for name in PURPOSES if load_purpose(name).is_overview)
        raise UsageError(f"--start-from works only with --preserve {able}, and not with --nodes auto")
    if options.nodes == AUTO and options.weights and not uses_ties:
        raise UsageError(f"--nodes auto works with --weights only {WITH_TIES}")
    if options.nodes == AUTO and not purpose.has_natural_size:
        able = " or ".join(name for name in PURPOSES if load_purpose(name).has_natural_size)
        raise UsageError(f"--nodes auto works only with --preserve {able}")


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
    for least, most in zip(options.min_size or (), options.max_size or (), strict=False):
        if least > most:
            raise UsageError(f"--min-size {least:,} is above --max-size {most:,}")


def _load_weights(weights: Weights | str) -> "Model":
    """A run without weights need not wait for these imports."""
    from lspool_cli.nn.model import as_model

    return as_model(weights)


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
    if model and method.network != METHODS[model.config.method].network:
        raise UsageError(f"these are {model.config.method} weights, which --method {method.name} cannot use")
    if model and model.head == "groups" and (options.preserve or method.name != model.config.method):
        raise UsageError("these weights make groups like their examples; leave out --preserve and --method")
    for name in options.given():
        if name in method.takes(model is not None):
            continue
        if model and name in ("ratio", "nodes"):
            counts = list_names(model.config.clusters)
            raise UsageError(f"{method.name} weights fix the cluster counts ({counts}); leave out --ratio and --nodes")
        if model and name == "features":
            raise UsageError("the weights name their own features; leave out --features")
        if name in method.options:
            raise UsageError(f"{options.flag(name)} has no effect with --weights")
        raise refuse_idle_option(options.flag(name), name, POOLING_METHODS)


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
