"""What the methods with soft clusters share. Each is trained on a dataset, or fitted to a graph on the spot."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy import sparse

from lspool_cli.coarsen import carry
from lspool_cli.coarsen.level import Level
from lspool_cli.coarsen.methods.base import COMMON_OPTIONS, Method
from lspool_cli.coarsen.settings import Settings
from lspool_cli.coarsen.stage import Stage
from lspool_cli.core.arrays import Index, owners_of, reduce_runs
from lspool_cli.core.errors import UsageError
from lspool_cli.core.text import list_names
from lspool_cli.graph.assignment import Assignment
from lspool_cli.graph.sparse import Csr
from lspool_cli.nn import soft
from lspool_cli.nn.architectures import ARCHITECTURES, SoftArchitecture
from lspool_cli.nn.inference import soft_level
from lspool_cli.nn.model import Model
from lspool_cli.nn.views import Topology

MIN_SHARE = 0.05  # smaller shares would link nearly every two clusters
SECONDS_PER_FIT = 0.1  # measured on graphs of a few dozen nodes


class SoftMethod(Method):
    options = COMMON_OPTIONS | {"features", "seed", "min_share"}
    weighted_options = (COMMON_OPTIONS | {"weights", "min_share"}) - {"ratio", "nodes"}
    has_centres = False

    def level(self, stage: Stage) -> Level:
        if stage.model is None:
            return _make_soft_level(stage, *_fit_each_graph(self, stage))[0]
        before, alive = stage.carried or (stage.graph, np.arange(stage.graph.node_count))
        (s, step), graph = soft_level(stage.model, stage.number, before)
        shares = soft.block_shares(s[alive], graph[alive], stage.graph.graph_count)
        level, alive = _make_soft_level(stage, shares, np.arange(stage.graph.graph_count + 1) * s.shape[1])
        return level.with_features(step.x[alive], carried=(step, alive))

    def refusal(self, option: str, model: Model) -> UsageError | None:
        if option in ("ratio", "nodes"):
            counts = list_names(model.config.clusters)
            return UsageError(f"{self.name} weights fix the cluster counts ({counts}); leave out --ratio and --nodes")
        return super().refusal(option, model)

    def seconds_per_graph(self, settings: Settings) -> float:
        return 0 if settings.model else SECONDS_PER_FIT

    def size_note(self, settings: Settings, level: Level, asked: int) -> str:
        return f"the nodes use {level.graph.node_count:,} of the {level.offered:,} clusters that the method offers"


def _fit_each_graph(method: SoftMethod, stage: Stage) -> tuple[Csr, Index]:
    """The method fitted to each graph by itself: the shares, and where each graph's clusters start."""
    graph, counts = stage.graph, stage.keep.counts(stage.graph.sizes)
    soft.check_size(int(graph.sizes.max()), int(counts.max()))
    from lspool_cli.nn.learning.fit import fit_shares

    architecture = ARCHITECTURES[method.name]
    assert isinstance(architecture, SoftArchitecture)
    alike = None if stage.likeness is None else stage.likeness[stage.ordered.place]
    signals, blocks = stage.spectrum.result().signals.values[stage.ordered.place], []
    for number, count in enumerate(counts.tolist()):
        nodes = slice(*graph.node_offsets[number : number + 2])
        x = signals[nodes] if alike is None else np.hstack([signals[nodes], alike[nodes]])
        topology = Topology.of(graph.subset(np.array([number])))
        share = lambda done, number=number: stage.progress((number + done) / len(counts))  # noqa: E731
        blocks.append(sparse.csr_array(fit_shares(architecture, x, topology, count, stage.settings.seed, share)))
    return sparse.csr_array(sparse.block_diag(blocks, format="csr")), np.append([0], counts.cumsum())


def _make_soft_level(stage: Stage, exact: Csr, offsets: Index) -> tuple[Level, Index]:
    """The level of these shares, and the clusters that it keeps."""
    min_share = stage.settings.options.min_share
    shares, used = soft.prune_shares(exact, MIN_SHARE if min_share is None else min_share)
    assignment, owner = Assignment.of_shares(shares, None, np.zeros(shares.shape[0], bool)), owners_of(offsets)[used]
    names = pl.Series(used - offsets[owner]).cast(pl.String)
    level = stage.level(assignment, names, owner, carry.shared_edges(stage.graph, shares, stage.rules), soft=True)
    values = exact.data.astype(np.float64)
    entropy = reduce_runs(np.add, -values * np.log(np.maximum(values, 1e-300)), exact.indptr)
    scores = {"top_share": reduce_runs(np.maximum, values, exact.indptr), "entropy": entropy + 0.0}
    return replace(level, scores=scores, offered=int(np.diff(offsets)[stage.graph.sizes > 0].sum())), used
