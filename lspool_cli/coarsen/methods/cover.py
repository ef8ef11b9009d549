"""LSPool with the cover selection: a node is dropped only by joining a neighbour that stays."""

import numpy as np

from lspool_cli.cluster.adjacency import find_parts, list_arcs
from lspool_cli.coarsen.covering import cover_stage
from lspool_cli.coarsen.level import Level
from lspool_cli.coarsen.methods.base import BY_COMPONENT
from lspool_cli.coarsen.methods.lspool import LocalSetPooling
from lspool_cli.coarsen.preparing import GROUP, separating_codes
from lspool_cli.coarsen.settings import Settings
from lspool_cli.coarsen.stage import Stage
from lspool_cli.core.arrays import Index
from lspool_cli.core.errors import UsageError
from lspool_cli.graph.assignment import Partition, choose_centres, number_clusters
from lspool_cli.graph.columns import codes, combine_codes
from lspool_cli.graph.sums import weighted_degrees
from lspool_cli.nn.lspool import pool_partition
from lspool_cli.nn.ops import NUMPY
from lspool_cli.options.kinds import AUTO
from lspool_cli.options.pooling import PoolOptions
from lspool_cli.options.purposes import DEFAULT_PURPOSE, OVERVIEWS
from lspool_cli.purposes import load_purpose

STEERING = frozenset({"keep", "keep_from", "max_size", "min_size", "small_components"})
GROUPING = frozenset({"group_by", "partition"})
CARRYING = frozenset({"target", "aggregate", "distance_column", "node_weight", "node_type", "edge_type"})
COVERING = STEERING | CARRYING | {"preserve", "separate_by", "seed"}


class Cover(LocalSetPooling):
    squares = False
    options = LocalSetPooling.options | COVERING | GROUPING | {"start_from"}
    weighted_options = LocalSetPooling.weighted_options | COVERING

    def level(self, stage: Stage) -> Level:
        options, before = stage.settings.options, stage.carried or stage.graph
        if GROUPING & options.given().keys():
            return _contract_groups(stage)
        if stage.model is None:
            return cover_stage(stage, options.preserve or DEFAULT_PURPOSE)
        from lspool_cli.nn.inference import local_set_level, local_set_scores

        if options.preserve is None:
            pooled = local_set_level(stage.model, stage.number, before, stage.keep, True, _find_alike_pieces(stage))
            assert pooled.cluster is not None
            connected = number_clusters(pooled.cluster.take(stage.ordered.order))
            level = stage.contract(Partition(pooled.cluster, pooled.selection.centres), pooled.scores, connected)
        else:
            x, topology, scores = local_set_scores(stage.model, stage.number, before)
            level = cover_stage(stage, options.preserve, scores)
            assert level.assignment.centres is not None
            partition = Partition(level.assignment.cluster, level.assignment.centres)
            pooled = pool_partition(NUMPY, x, topology, scores, partition)
        return level.with_features(pooled.x, carried=pooled)

    def check(self, options: PoolOptions) -> None:
        given = options.given().keys()
        for name in sorted(GROUPING & given):
            if idle := sorted(given - {name, "method"} - CARRYING):
                raise UsageError(f"{options.flag(name)} sets the clusters, so {options.flag(idle[0])} has no effect")
        if options.small_components and (options.weights or options.preserve == "features"):
            cause = "--weights" if options.weights else "--preserve features, which merges across components"
            raise UsageError(f"--small-components does not work with {cause}")
        if options.weights and not options.preserve and (steering := sorted(STEERING & given)):
            raise UsageError(f"{options.flag(steering[0])} cannot steer the weights' own clusters; add --preserve")
        if options.small_components == "merge" and options.separate_by:
            raise UsageError("--small-components merge would join nodes that --separate-by keeps apart; use drop")
        if options.start_from and (self.purpose(options) not in OVERVIEWS or options.nodes == AUTO):
            raise UsageError(
                f"--start-from works only with --preserve {' or '.join(OVERVIEWS)}, and not with --nodes auto"
            )
        if options.features and options.preserve == "distances":
            raise UsageError("--features has no effect with --preserve distances")

    def purpose(self, options: PoolOptions) -> str | None:
        is_given = options.weights or GROUPING & options.given().keys()
        return options.preserve or (None if is_given else DEFAULT_PURPOSE)

    def ignores_company(self, options: PoolOptions) -> bool:
        """The searches for routes and for room share their work among all the graphs."""
        searches = options.preserve == "distances" or options.max_size
        return not (
            searches
            or options.preserve == "features"
            or options.weights
            or options.small_components == "drop"
            or options.start_from
        )

    def size_note(self, settings: Settings, level: Level, asked: int) -> str | None:
        options, kept = settings.options, level.graph.node_count
        if GROUPING & options.given().keys() or not (settings.ratio or settings.nodes):
            return None
        if kept <= asked:
            is_short = kept < asked and options.min_size
            return (
                f"kept {kept:,} nodes, not {asked:,}, so that none stands for under {options.min_size:,}"
                if is_short
                else None
            )
        causes = [f"no cluster may stand for more than {options.max_size:,} nodes"] if options.max_size else []
        causes += ["one-way links keep some nodes apart"] if options.preserve == "distances" else []
        if apart := [*(options.separate_by or ()), *filter(None, [level.graph.legend.node_type])]:
            connects = load_purpose(options.preserve or DEFAULT_PURPOSE).connects
            names = " and ".join(dict.fromkeys(apart))
            causes.append(
                f"each connected piece of one {names} keeps a node" if connects else f"each {names} keeps a node"
            )
        elif level.components is not None and level.components.max() > 1 and settings.small_components == "keep":
            remedy = "" if options.weights else " (--small-components merges or drops the small ones)"
            causes = [f"{BY_COMPONENT}{remedy}", *causes[: bool(options.max_size)]]
        return f"kept {kept:,} nodes, not {asked:,}, because {', and '.join(causes or ['--keep names so many'])}"


def _find_alike_pieces(stage: Stage) -> Index | None:
    """The connected sets of nodes that neither --separate-by nor a type tells apart."""
    graph, types = stage.graph, None if stage.types is None else stage.types.take(stage.ordered.place)
    separating = combine_codes(separating_codes(graph, stage.settings.options), types)
    if separating is None:
        return None
    return find_parts(list_arcs(graph.source, graph.target, graph.node_count, False), separating).part


def _contract_groups(stage: Stage) -> Level:
    """One coarse node for each group of --group-by or --partition, named after it. A node without one stays alone."""
    graph, group = stage.graph, stage.hints[GROUP]
    alone = group.is_null().to_numpy()
    key = np.where(alone, -1 - np.arange(graph.node_count), graph.node_graph * np.int64(len(group) + 1) + codes(group))
    partition = choose_centres(np.unique(key, return_inverse=True)[1], weighted_degrees(graph))
    return stage.contract(partition).rename(group.gather(partition.centres))
