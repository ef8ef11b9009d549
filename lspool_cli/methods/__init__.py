"""The methods: one object in one module each, and this table. A module is imported when its method is first used."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from lspool_cli.core.errors import UsageError

if TYPE_CHECKING:
    from lspool_cli.methods.base import Method


class Entry(NamedTuple):
    module: str  # in this folder
    name: str = "METHOD"  # of the object there
    pools: bool = True  # whether it makes coarse graphs
    trains: bool = True  # whether it has a network
    baseline: bool = False  # there for `compare`, and left out of the other commands' help


METHODS = {
    "lspool-cover": Entry("cover"),
    "lspool": Entry("lspool"),
    "diffpool": Entry("diffpool"),
    "mincut": Entry("mincut"),
    "heavy-edge": Entry("heavy_edge", trains=False, baseline=True),
    "louvain": Entry("louvain", trains=False, baseline=True),
    "random": Entry("random_cover", trains=False, baseline=True),
    "none": Entry("unpooled", pools=False, baseline=True),
    "topk": Entry("pyg", "TOPK", pools=False, baseline=True),
    "sag": Entry("pyg", "SAG", pools=False, baseline=True),
    "asap": Entry("pyg", "ASAP", pools=False, baseline=True),
}
DEFAULT_METHOD = "lspool-cover"
POOLING_METHODS = [name for name, entry in METHODS.items() if entry.pools and not entry.baseline]
NETWORKS = [name for name, entry in METHODS.items() if entry.trains]  # what `compare --folds` takes
TRAINED_METHODS = [name for name in NETWORKS if name in POOLING_METHODS]  # what `train` takes


@cache
def method_named(name: str) -> "Method":
    if name not in METHODS:
        raise UsageError(f"--method {name} is not one of {', '.join(POOLING_METHODS)}")
    return getattr(import_module(f"{__name__}.{METHODS[name].module}"), METHODS[name].name)
