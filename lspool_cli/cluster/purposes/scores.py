"""--preserve scores: a model's best-scoring nodes absorb their neighbours. `nn.cover` has the rule."""

from lspool_cli.cluster.purposes.base import Purpose
from lspool_cli.core.errors import UsageError
from lspool_cli.options.choices import STEERING
from lspool_cli.options.pooling import PoolOptions


class Scores(Purpose):
    name = "scores"
    mixes_sides = follows_scores = True

    @classmethod
    def check_options(cls, options: PoolOptions) -> None:
        if not options.weights:
            raise UsageError("--preserve scores needs --weights, which give the scores")
        if steering := sorted(STEERING & options.given().keys()):
            raise UsageError(
                f"{options.flag(steering[0])} cannot steer the clusters of scores; add --preserve structure"
            )
