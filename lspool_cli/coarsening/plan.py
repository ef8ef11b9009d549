"""What to do to a graph: the options of `pool`, checked once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np
import polars as pl

from lspool_cli.coarsening.aggregate import NUMERIC_RULES, RULES
from lspool_cli.coarsening.carry import INTERNAL, SIZE, SPECTRAL
from lspool_cli.columns import as_numbers, coordinates, listing
from lspool_cli.errors import LspoolError, UsageError
from lspool_cli.graph import Graph
from lspool_cli.models.model import Model
from lspool_cli.pooling.select import Keep, exact_ratio

METHOD_NAMES = ("lspool-cover", "lspool", "diffpool")
BASELINE_NAMES = ("heavy-edge", "random")
MOST_LEVELS = 100


@dataclass(frozen=True)
class Plan:
    method: str = "lspool-cover"
    ratio: Fraction | None = Fraction(1, 2)
    nodes: int | None = None
    levels: int = 1
    model: Model | None = None
    features: tuple[str, ...] = ()
    aggregate: Mapping[str, str] = field(default_factory=dict)
    separate_by: str | None = None
    seed: int = 0
    min_share: float = 0.05

    def keep(self, level: int) -> Keep:
        """For a level counted from 0."""
        return Keep(self.ratio, self.nodes, self.levels - level)


def make_plan(
    method: str | None = None,
    model: Model | None = None,
    ratio: float | str | Fraction | None = None,
    nodes: int | None = None,
    levels: int | None = None,
    features: Sequence[str] = (),
    aggregate: Mapping[str, str] | None = None,
    separate_by: str | None = None,
    seed: int = 0,
    min_share: float | None = None,
) -> Plan:
    """Fills in the defaults, which come from the model if there is one, and refuses options that conflict."""
    method = method or (model.config.method if model else "lspool-cover")
    rules = {name: rule.lower().replace("center", "centre") for name, rule in (aggregate or {}).items()}
    problems = {
        f"--method {method} is not one of {', '.join(METHOD_NAMES)}": method not in METHOD_NAMES + BASELINE_NAMES,
        "give --ratio or --nodes, not both": ratio is not None and nodes is not None,
        "--nodes must be at least 1": nodes is not None and nodes < 1,
        f"--levels must be from 1 to {MOST_LEVELS}": levels is not None and not 1 <= levels <= MOST_LEVELS,
        "--seed must not be negative": seed < 0,
        "--separate-by works only with --method lspool-cover": separate_by is not None and method != "lspool-cover",
        "--min-share works only with --method diffpool": min_share is not None and method != "diffpool",
        "--min-share must be from 0 to 1": min_share is not None and not 0 <= min_share <= 1,
        f"an --aggregate rule is one of {', '.join(RULES)}": not set(rules.values()) <= set(RULES),
        "--aggregate cannot change weight or the pool_ attributes": bool(
            {"weight", SIZE, INTERNAL, SPECTRAL} & set(rules)
        ),
        "--aggregate cannot change the --separate-by attribute": separate_by in rules,
        "the weights name their own features; leave out --features": model is not None and bool(features),
    }
    for cause in (cause for cause, found in problems.items() if found):
        raise UsageError(cause)
    if model:
        levels = _checked_levels(model, method, levels, ratio is not None or nodes is not None)
        if ratio is None and nodes is None:
            ratio, nodes = model.config.ratio, model.config.nodes
    exact = None if nodes else exact_ratio(0.5 if ratio is None else ratio)
    share = Plan.min_share if min_share is None else min_share
    return Plan(method, exact, nodes, levels or 1, model, tuple(features), rules, separate_by, seed, share)


def _checked_levels(model: Model, method: str, levels: int | None, resized: bool) -> int:
    trained = model.config
    if (method == "diffpool") != (trained.method == "diffpool") or method in BASELINE_NAMES:
        raise UsageError(f"these are {trained.method} weights, which --method {method} cannot use")
    if method == "diffpool" and resized:
        raise UsageError(
            f"DiffPool weights fix the cluster counts ({listing(trained.clusters)}); leave out --ratio and --nodes"
        )
    levels = levels or trained.levels
    if not model.is_bare and levels > trained.levels:
        raise UsageError(f"--levels {levels} is more than the {trained.levels} that these weights were trained with")
    if model.is_bare and levels > 1 and len(model.schema.edge) > 1:
        raise UsageError("a pooled graph has one edge feature, so weights with more cannot go past --levels 1")
    return levels


def prepared(graph: Graph, plan: Plan) -> Graph:
    """Checks the attributes that the plan names, and makes numbers of text that it uses as numbers."""
    nodes, edges = dict(graph.node_data), dict(graph.edge_data)
    nodes |= {name: axis for name, axis in coordinates(nodes).items() if nodes[name].dtype == pl.String}
    for name in (*plan.features, *([plan.separate_by] if plan.separate_by else [])):
        if name not in nodes and graph.node_count and name != "structural":
            raise LspoolError(f"no node attribute is called {name}; the nodes have {listing(nodes)}")
    for name in plan.features:
        if name in nodes and name != plan.separate_by and nodes[name].dtype == pl.String:
            nodes[name] = nodes[name] if (numbers := as_numbers(nodes[name])) is None else numbers
    for name, rule in plan.aggregate.items():
        if name not in nodes and name not in edges and graph.node_count:
            raise LspoolError(f"--aggregate: no attribute is called {name}; there are {listing(nodes | edges)}")
        for columns in (columns for columns in (nodes, edges) if name in columns and rule in NUMERIC_RULES):
            if (numbers := as_numbers(columns[name])) is not None:
                columns[name] = numbers
            elif rule in ("sum", "mean"):
                text = columns[name].filter(columns[name].cast(pl.Float64, strict=False).is_null()).drop_nulls()[0]
                raise LspoolError(f"--aggregate {name}={rule} needs numbers, but {name} holds {text!r}")

    for columns, name, absent in ((nodes, SIZE, 1), (nodes, INTERNAL, 0.0), (edges, SPECTRAL, graph.weights)):
        if name in columns:
            columns[name] = _own_numbers(columns[name], name, absent)
    with np.errstate(over="ignore"):
        if graph.weight is not None and not np.isfinite(np.abs(graph.weight).sum()):
            raise LspoolError("the weights add up to more than a float can hold; scale them down")
    return replace(graph, node_data=nodes, edge_data=edges)


def _own_numbers(column: pl.Series, name: str, absent: float | np.ndarray) -> pl.Series:
    """One of lspool's own attributes, from an earlier run."""
    numbers = as_numbers(column)
    values = (
        None if numbers is None else np.where(numbers.is_null().to_numpy(), absent, numbers.fill_null(0).to_numpy())
    )
    if values is None or not np.isfinite(values).all() or (name == SIZE and not ((values > 0) & (values < 1e15)).all()):
        raise LspoolError(
            f"{name} must hold {'positive ' if name == SIZE else ''}numbers, because lspool builds on it; rename it"
        )
    return pl.Series(values)
