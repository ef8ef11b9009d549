"""LSPool with the cover selection: a node is dropped only by joining a neighbour that stays."""

from lspool_cli.coarsening.level import Level
from lspool_cli.coarsening.stage import Stage
from lspool_cli.methods.lspool import LocalSetPooling
from lspool_cli.models.forward import local_set_level
from lspool_cli.pooling.cover import Partition


class Cover(LocalSetPooling):
    name = "lspool-cover"
    covers, squares = True, False
    options = LocalSetPooling.options | {"separate_by"}
    weighted_options = LocalSetPooling.weighted_options | {"separate_by", "seed"}

    def level(self, stage: Stage) -> Level:
        scorer, piece = stage.scorer(), stage.pieces()
        if stage.model:
            pooled = local_set_level(stage.model, stage.number, stage.carried or stage.graph, stage.keep, True, piece)
            assert pooled.cluster is not None
            level = stage.contracted(Partition(pooled.cluster, pooled.selection.centres), pooled.scores, scorer)
            return level.with_features(pooled.x, carried=pooled)
        piece = scorer.components if piece is None else piece
        return stage.contracted(*scorer.cover(piece, stage.quotas(piece), stage.likeness(), stage.progress), scorer)


METHOD = Cover()
