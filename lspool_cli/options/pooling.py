"""The options of `pool`."""

from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING

from lspool_cli.options.group import Options, option
from lspool_cli.options.kinds import (
    MODEL,
    NAMES,
    NODES,
    PARTITION,
    PATH,
    RATIO,
    RULES,
    SHARE,
    SIZES,
    TEXT,
    TYPE,
    one_of,
    several,
    whole,
)
from lspool_cli.options.methods import DEFAULT_METHOD, POOLING_METHODS
from lspool_cli.options.purposes import DEFAULT_PURPOSE, PURPOSES

if TYPE_CHECKING:
    from lspool_cli.models.model import Model

MOST_LEVELS = 100
ATTRIBUTES = several(TEXT, commas=False)  # a name may hold a comma, so only the graph can tell where to cut

size = partial(option, panel="Size")
how = partial(option, panel="Method")
steering = partial(option, panel="Steering")
attributes = partial(option, panel="Attributes")


@dataclass(frozen=True, kw_only=True)
class PoolOptions(Options):
    """What was asked for. `coarsen.settings.Settings` adds the defaults."""

    ratio: Fraction | None = size(RATIO, "R", "Fraction of the nodes kept per level; 0.5 by default.")
    nodes: tuple[int, ...] | str | None = size(SIZES, "K", "Nodes kept. 100,10 makes nested levels; auto finds a size.")
    levels: int | None = size(whole(1, MOST_LEVELS), "N", "How many times to pool.")

    method: str | None = how(TEXT, "M", f"{', '.join(POOLING_METHODS)}; {DEFAULT_METHOD} by default.")
    preserve: str | None = how(
        one_of(list(PURPOSES)),
        "WHAT",
        f"{', '.join(PURPOSES)}; {DEFAULT_PURPOSE} by default.",
    )
    weights: "Model | str | None" = how(MODEL, "FILE", "A trained model, or YAML weights.", flags=("--weights", "-w"))
    features: tuple[str, ...] | None = how(NAMES, "A,B", "Attributes to use as features, or structural.")
    seed: int | None = how(whole(0), "N", "Random seed; 0 by default.")
    min_share: float | None = how(SHARE, "S", "Soft clusters: drop smaller shares; 0.05 by default.")

    group_by: tuple[str, ...] | None = steering(ATTRIBUTES, "ATTR", "One coarse node for each value. Repeatable.")
    partition: str | dict[str, str | None] | tuple[str | None, ...] | None = steering(
        PARTITION, "FILE", "The same, from a table of node and group."
    )
    start_from: str | None = steering(PATH, "FILE", "Keep the clusters of an earlier assignment or members table.")
    keep: tuple[str, ...] | None = steering(NODES, "NAME", "This node stays, as a centre. Repeatable.")
    keep_from: str | None = steering(PATH, "FILE", "More such nodes, one to a line.")
    max_size: int | None = steering(whole(1), "N", "No cluster stands for more nodes.")
    min_size: int | None = steering(whole(1), "N", "No cluster stands for fewer nodes, where its component allows.")
    separate_by: tuple[str, ...] | None = steering(
        ATTRIBUTES, "ATTR", "Never merge nodes that differ in it. Repeatable."
    )
    small_components: str | None = steering(
        one_of(("keep", "merge", "drop")), "HOW", "keep, merge or drop those too small to earn a cluster."
    )

    node_weight: str | None = attributes(TEXT, "ATTR", "What a node counts for in place of 1, such as its population.")
    node_type: str | None = attributes(TYPE, "ATTR", "Nodes of different types never merge; or none.")
    edge_type: str | None = attributes(TYPE, "ATTR", "Edges of different types are never summed; or none.")
    target: str | None = attributes(TEXT, "ATTR", "The attribute that holds the labels.")
    aggregate: dict[str, str] | None = attributes(RULES, "A=RULE", "sum, mean, min, max, mode, centre or histogram.")
    distance_column: tuple[str, ...] | None = attributes(
        ATTRIBUTES, "ATTR", "A cost of travel, besides length, distance and travel_time. Repeatable."
    )
