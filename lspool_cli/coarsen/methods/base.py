"""What every method must say: which options it takes, and how it makes a level of a graph."""

from typing import TYPE_CHECKING

from lspool_cli.core.errors import UsageError

if TYPE_CHECKING:
    from lspool_cli.coarsen.level import Level
    from lspool_cli.coarsen.settings import Settings
    from lspool_cli.coarsen.stage import Stage
    from lspool_cli.nn.model import Model
    from lspool_cli.options.pooling import PoolOptions

COMMON_OPTIONS = frozenset({"method", "ratio", "nodes", "levels", "target", "aggregate", "node_weight"})
BY_COMPONENT = "each connected component keeps at least one node"


class Method:
    options: frozenset[str] = COMMON_OPTIONS  # the options of `pool` that have an effect without weights
    weighted_options: frozenset[str] = COMMON_OPTIONS | {"weights"}  # and those that have one with weights

    has_centres = True  # whether each cluster is built around one node
    squares = False  # whether it links all the kept neighbours of a hub, which is quadratic

    def __init__(self, name: str) -> None:
        self.name = name

    def level(self, stage: "Stage") -> "Level":
        """Pools the stage's graph once."""
        raise NotImplementedError

    def takes(self, weighted: bool) -> frozenset[str]:
        return self.weighted_options if weighted else self.options

    def refusal(self, option: str, model: "Model") -> UsageError | None:
        """Why these weights leave no room for an option, if there is more to say than that it has no effect."""
        if option == "features":
            return UsageError("the weights name their own features; leave out --features")
        return None

    def check(self, options: "PoolOptions") -> None:
        """Refuses options that it takes one by one, but not together."""

    def purpose(self, options: "PoolOptions") -> str | None:
        """What its clusters preserve, if that can be chosen."""
        return None

    def ignores_company(self, options: "PoolOptions") -> bool:
        """Whether it makes disjoint clusters that are exactly the same for a graph alone and among others."""
        return False

    def seconds_per_graph(self, settings: "Settings") -> float:
        """Roughly what each graph costs beyond its size, which decides how a dataset is cut up and spread."""
        return 0

    def size_note(self, settings: "Settings", level: "Level", asked: int) -> str | None:
        """Explains a level that does not have the `asked` number of nodes."""
        if level.graph.node_count <= asked:
            return None
        return f"kept {level.graph.node_count:,} nodes, not {asked:,}, because {BY_COMPONENT}"
