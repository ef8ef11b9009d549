"""The level of a covering, with the components that earn no cluster merged into one node or dropped."""

from dataclasses import replace

import numpy as np
import polars as pl

from lspool_cli.coarsen.covers.steering import Covering
from lspool_cli.coarsen.level import Level
from lspool_cli.coarsen.stage import Stage
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.assignment import Assignment
from lspool_cli.graph.roles import SIZE
from lspool_cli.local_sets.cover import Partition

OTHER = "other"


def level_of(stage: Stage, covering: Covering) -> Level:
    partition, scores, reweighting, spare = covering
    if spare is None or not spare.any():
        return stage.contract(partition, scores, reweighting)
    graph, options, home = stage.graph, stage.settings.options, partition.centres[partition.cluster]
    first = np.zeros(graph.graph_count, np.int32)
    first[graph.node_graph[spare][::-1]] = np.flatnonzero(spare)[::-1]
    merged = Partition.of(np.where(spare, first[graph.node_graph], home).astype(np.int32))
    level, is_other = stage.contract(merged, scores, reweighting, connected=partition), spare[merged.centres]
    if options.small_components == "drop":
        shares, centres = level.assignment.shares[:, ~is_other], merged.centres[~is_other]
        return replace(level, graph=level.graph.with_nodes(~is_other), assignment=Assignment(shares, centres, spare))
    if options.max_size and (size := level.graph.node_data[SIZE].to_numpy()[is_other].max()) > options.max_size:
        raise LspoolError(f"the small components hold {size:,} nodes, past --max-size; use --small-components drop")
    return level.rename(pl.Series([None, OTHER]).gather(is_other.astype(np.int32)))
