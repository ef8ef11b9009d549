"""The options of `pool`."""

from dataclasses import dataclass
from fractions import Fraction
from functools import partial

from lspool_cli.options.choices import DEFAULT_METHOD, DEFAULT_PURPOSE, POOLING_METHODS, PURPOSES
from lspool_cli.options.group import Options, option
from lspool_cli.options.kinds import (
    BOUNDS,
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
    Weights,
    one_of,
    several,
    whole,
)

MOST_LEVELS = 100
ATTRIBUTES = several(TEXT, commas=False)  # a name may hold a comma, so only the graph can tell where to cut
METHOD_HELP = (
    f"The pooling algorithm: {', '.join(POOLING_METHODS)}. The default, {DEFAULT_METHOD}, puts each node in exactly "
    "one cluster, and needs no training."
)
PRESERVE_HELP = (  # Typer leaves the lines of a paragraph that starts with \b as they are
    f"What the coarse graph should keep of the original. Default: {DEFAULT_PURPOSE}, or roles if the nodes have types."
    "\n\n\b\n" + "".join(f"{name:14}{kept}\n" for name, kept in PURPOSES.items())
)

size = partial(option, panel="Size")
how = partial(option, panel="Method")
steering = partial(option, panel="Steering")
attributes = partial(option, panel="Attributes")


@dataclass(frozen=True, kw_only=True)
class PoolOptions(Options):
    """What was asked for. `coarsen.settings.Settings` adds the defaults."""

    ratio: Fraction | None = size(
        RATIO, "R", "Shrink the graph to this fraction of its nodes, at each level. Default: 0.5."
    )
    nodes: tuple[int, ...] | str | None = size(
        SIZES,
        "K",
        "Shrink the graph to K nodes. A list such as 100,10 makes a level of 100 clusters that lie inside 10 larger "
        "ones. With auto, lspool chooses the count.",
    )
    levels: int | None = size(
        whole(1, MOST_LEVELS), "N", "Pool N times, each time from the result before. Each result is a level."
    )

    method: str | None = how(TEXT, "M", METHOD_HELP)
    preserve: str | None = how(one_of(list(PURPOSES)), "WHAT", PRESERVE_HELP)
    weights: Weights | str | None = how(
        MODEL,
        "FILE",
        "Pool with a model from lspool train, or with weights written in YAML.",
        flags=("--weights", "-w"),
    )
    features: tuple[str, ...] | None = how(
        NAMES,
        "A,B",
        "The attributes that describe a node or an edge. The word structural uses degrees and clustering "
        "coefficients instead.",
    )
    seed: int | None = how(whole(0), "N", "The seed for random choices. Default: 0.")
    min_share: float | None = how(
        SHARE,
        "S",
        "diffpool and mincut share each node among several clusters. Leave out the shares below S. Default: 0.05.",
    )

    group_by: tuple[str, ...] | None = steering(
        ATTRIBUTES, "ATTR", "Make one cluster for each value of this node attribute, such as a department. Repeatable."
    )
    group_by_prefix: int | None = steering(
        whole(1, 100),
        "N",
        "Make one cluster for each prefix of N parts of the nodes' names, which are split at . / or ::.",
    )
    partition: str | dict[str, str | None] | tuple[str | None, ...] | None = steering(
        PARTITION, "FILE", "Use clusters that you already have, from a table of nodes and their groups."
    )
    start_from: str | None = steering(
        PATH,
        "FILE",
        "Update the clusters in an earlier run's --members or --assignment table, and keep their names. In a batch, "
        "the word previous starts each input from the one before it.",
    )
    keep: tuple[str, ...] | None = steering(
        NODES, "NAME", "Keep this node in the coarse graph, as the centre of a cluster. Repeatable."
    )
    keep_from: str | None = steering(PATH, "FILE", "Keep the nodes that this file names, one to a line.")
    max_size: tuple[int, ...] | None = steering(
        BOUNDS,
        "N",
        "Put at most N original nodes in a cluster. For nested levels, list one for each, as in 10,50.",
    )
    min_size: tuple[int, ...] | None = steering(
        BOUNDS, "N", "Put at least N original nodes in a cluster. It takes a list too."
    )
    separate_by: tuple[str, ...] | None = steering(
        ATTRIBUTES, "ATTR", "Never merge nodes that differ in this attribute. Repeatable."
    )
    small_components: str | None = steering(
        one_of(("keep", "merge", "drop")),
        "HOW",
        "What to do with connected components that are too small for a cluster of their own: keep them apart, merge "
        "them into one cluster called other, or drop them.",
    )

    node_weight: str | None = attributes(
        TEXT, "ATTR", "Count each node as this number, such as its population, in the clusters' sizes and means."
    )
    node_type: str | None = attributes(
        TYPE,
        "ATTR",
        "The attribute that holds each node's type. Nodes of different types never merge. With none, the input's own "
        "types are ignored.",
    )
    edge_type: str | None = attributes(
        TYPE,
        "ATTR",
        "The attribute that holds each edge's type. Edges of different types stay apart. With none, the input's own "
        "types are ignored.",
    )
    target: str | None = attributes(
        TEXT, "ATTR", "The attribute that holds the labels to predict. Default: one called label, y, target or class."
    )
    aggregate: dict[str, str] | None = attributes(
        RULES,
        "A=RULE",
        "How to combine the values of attribute A when nodes or edges merge: sum, mean, median, min, max, mode, "
        "centre, list or histogram. Default: the mean of quantities, and the commonest of other values.",
    )
    distance_column: tuple[str, ...] | None = attributes(
        ATTRIBUTES,
        "ATTR",
        "An edge attribute that is a cost of travel, and is added up along routes. Those called length, distance or "
        "travel_time need no naming. Repeatable.",
    )
