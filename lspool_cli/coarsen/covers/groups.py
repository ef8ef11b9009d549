"""Clusters that are given: --group-by and --partition."""

import numpy as np

from lspool_cli.coarsen.carry import weighted_degrees
from lspool_cli.coarsen.level import Level
from lspool_cli.coarsen.preparing import GROUP
from lspool_cli.coarsen.stage import Stage
from lspool_cli.graph.columns import codes
from lspool_cli.local_sets.preserve.moves import centred


def grouped(stage: Stage) -> Level:
    """One coarse node for each group, named after it. A node without a group stays alone."""
    graph, group = stage.graph, stage.graph.node_data[GROUP]
    alone = group.is_null().to_numpy()
    key = np.where(alone, -1 - np.arange(graph.node_count), graph.node_graph * np.int64(len(group) + 1) + codes(group))
    partition = centred(np.unique(key, return_inverse=True)[1], weighted_degrees(graph), None)
    return stage.contract(partition).rename(group.gather(partition.centres))
