"""The tables behind --method, --preserve and --view, and which outputs are pictures."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from lspool_cli.core.errors import UsageError

# The options of `pool`, by the methods that they have an effect with.
CARRYING = frozenset({"method", "target", "aggregate", "node_weight"})
SIZED = CARRYING | {"ratio", "nodes", "levels"}
DISJOINT = frozenset({"seed", "distance_column", "edge_type"})
STEERING = frozenset({"keep", "keep_from", "max_size", "min_size", "small_components"})
GROUPING = frozenset({"group_by", "group_by_prefix", "partition"})
COVERING = SIZED | DISJOINT | STEERING | {"preserve", "separate_by", "node_type"}
FITTED, TRAINED = SIZED | {"features", "seed", "min_share"}, CARRYING | {"levels", "weights", "min_share"}


class Method(NamedTuple):
    """A method makes coarse graphs, has a network that can be trained, or both."""

    name: str
    options: frozenset[str] = frozenset()  # those of `pool` that have an effect; none if it makes no coarse graph
    weighted_options: frozenset[str] = frozenset()  # those that have an effect with --weights
    network: str | None = None  # methods with the same kind of network can run each other's weights
    is_baseline: bool = False  # a baseline is there for `compare`, and is left out of the other commands' help
    has_centres: bool = True  # whether each cluster is built around one node, which a soft cluster is not
    squares: bool = False  # whether it links all the kept neighbours of a hub, which is quadratic

    def takes(self, has_weights: bool) -> frozenset[str]:
        return self.weighted_options if has_weights else self.options


METHODS = {
    method.name: method
    for method in [
        Method(
            "lspool-cover",
            COVERING | GROUPING | {"features", "start_from"},
            COVERING | {"weights", "start_from"},
            "local sets",
        ),
        Method("lspool", SIZED | {"features", "seed"}, SIZED | {"weights"}, "local sets", squares=True),
        Method("diffpool", FITTED, TRAINED, "diffpool", has_centres=False),
        Method("mincut", FITTED, TRAINED, "mincut", has_centres=False),
        Method("heavy-edge", SIZED | DISJOINT, is_baseline=True),
        Method("louvain", CARRYING | DISJOINT, is_baseline=True),
        Method("random", SIZED | DISJOINT, is_baseline=True),
        Method("none", network="none", is_baseline=True),
        Method("topk", network="topk", is_baseline=True),
        Method("sag", network="sag", is_baseline=True),
        Method("asap", network="asap", is_baseline=True, squares=True),
    ]
}
DEFAULT_METHOD, UNPOOLED = "lspool-cover", "none"
POOLING_METHODS = [name for name, method in METHODS.items() if method.options and not method.is_baseline]
NETWORKS = [name for name, method in METHODS.items() if method.network]  # what `compare --folds` takes
TRAINED_METHODS = [name for name in NETWORKS if name in (*POOLING_METHODS, UNPOOLED)]  # what `train` takes

PURPOSES = {  # each has a module in `cluster.purposes`; the text is its line in --help
    "structure": "communities, for an overview",
    "spectrum": "eigenvalues, for simulating diffusion",
    "distances": "shortest routes, for a road network",
    "features": "features and labels, for training a GNN",
    "roles": "who links to whom, for ratings or flows",
    "attributes": "like members, for connected regions",
    "dependencies": "the order of needs, for packages or modules",
    "scores": "the nodes that score best under --weights",
}
DEFAULT_PURPOSE = "structure"
TYPED_PURPOSE = "roles"  # the default for nodes with types, because nodes of one type are seldom linked
ROUTED_PURPOSE = "distances"  # the default where the weights are costs of travel

PICTURES = ("svg", "png", "html")
MAP, MATRIX, LAYERS = "map", "matrix", "layers"  # the views


def find_pooling_method(name: str) -> Method:
    if name not in METHODS:
        raise UsageError(f"--method {name} is not one of {', '.join(POOLING_METHODS)}")
    if not METHODS[name].options:
        raise UsageError(f"{name} is a baseline for compare --folds, and makes no coarse graph")
    return METHODS[name]


def refuse_idle_option(flag: str, option: str, among: Iterable[str]) -> UsageError:
    """The error for an option of `pool` that only some of the methods `among` would use."""
    takers = [name for name in among if option in METHODS[name].options]
    return UsageError(f"{flag} works only with --method {' or '.join(takers)}")


def picture_kind(path: str | Path, to: str | None) -> str | None:
    kind = (to or Path(path).suffix[1:]).lower()
    return kind if kind in PICTURES else None
