"""Passes of moves over blocks that are on disk. The moves themselves are those of `cluster.moving`."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from lspool_cli.cluster import moving
from lspool_cli.cluster.adjacency import NO_INTS
from lspool_cli.cluster.modularity import Modularity
from lspool_cli.core.arrays import Index, Mask
from lspool_cli.disk.blocks import Block
from lspool_cli.disk.passes import Passes, Shared
from lspool_cli.kernels.moves import Movers, MoveRules

MOST_PASSES = 4  # each reads all the edges again


def move_on_disk(
    passes: Passes, blocks: Sequence[Block], objective: Modularity, cluster: Index, pinned: Mask, least_volume: float
) -> Index:
    """No cluster grows past the objective's `most_volume`. With a `least_volume`, none shrinks under that."""
    piece = np.zeros(len(cluster), np.int32)
    nodes = Movers(objective.volume, objective.volume, piece, NO_INTS, pinned, NO_INTS)
    rules = MoveRules(0, objective.price, objective.most_volume, np.array([least_volume or -np.inf]), np.inf)
    state = moving.start_moves(cluster, nodes, np.array([0 if least_volume else len(cluster)]))
    tasks = [(block, moving.take_movers(nodes, block.rows)) for block in blocks]

    def move_pass(sweeps: moving.Sweeps) -> Iterator[moving.Moves]:
        passes.begin("moving nodes", sum(block.stored.lengths[1] for block in blocks) / 2)
        for turn, share in passes.list_turns(tasks):
            with passes.share(state.cluster) as shared_cluster, passes.share(state.volume) as shared_volume:
                found = list(
                    passes.map(partial(_move_block, shared_cluster, shared_volume, rules, sweeps), turn, share)
                )
            yield from found

    moving.move_in_turns(move_pass, nodes, rules, state, moving.Sweeps((), min(objective.sweeps, MOST_PASSES), None))
    return np.asarray(state.cluster)


def _move_block(
    cluster: Shared, volume: Shared, rules: MoveRules, sweeps: moving.Sweeps, task: tuple[Block, Movers]
) -> moving.Moves:
    block, nodes = task
    return moving.move_block(cluster(), volume(), rules, sweeps, moving.Block(block.rows.start, block.load(), nodes))
