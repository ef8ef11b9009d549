"""The table of methods. A method makes coarse graphs, has a network that can be trained, or both."""

from typing import NamedTuple

from lspool_cli.core.errors import UsageError


class Entry(NamedTuple):
    pooling: str | None  # the class in `coarsen.methods` that makes its coarse graphs, as module.Class
    network: str | None  # the class in `models.architectures` that describes its network, likewise
    baseline: bool = False  # a baseline is there for `compare`, and is left out of the other commands' help


METHODS = {
    "lspool-cover": Entry("cover.Cover", "local_sets.Cover"),
    "lspool": Entry("lspool.LocalSetPooling", "local_sets.LocalSets"),
    "diffpool": Entry("soft.SoftMethod", "diffpool.DiffPooling"),
    "mincut": Entry("soft.SoftMethod", "mincut.MinCutPooling"),
    "heavy-edge": Entry("heavy_edge.HeavyEdge", None, baseline=True),
    "louvain": Entry("louvain.Louvain", None, baseline=True),
    "random": Entry("random_cover.RandomCover", None, baseline=True),
    "none": Entry(None, "unpooled.Unpooled", baseline=True),
    "topk": Entry(None, "pyg.TopK", baseline=True),
    "sag": Entry(None, "pyg.Sag", baseline=True),
    "asap": Entry(None, "pyg.Asap", baseline=True),
}
DEFAULT_METHOD, UNPOOLED = "lspool-cover", "none"
POOLING_METHODS = [name for name, entry in METHODS.items() if entry.pooling and not entry.baseline]
NETWORKS = [name for name, entry in METHODS.items() if entry.network]  # what `compare --folds` takes
TRAINED_METHODS = [name for name in NETWORKS if name in (*POOLING_METHODS, UNPOOLED)]  # what `train` takes


def find_method(name: str) -> Entry:
    if name not in METHODS:
        raise UsageError(f"--method {name} is not one of {', '.join(POOLING_METHODS)}")
    return METHODS[name]
