"""What a method is."""

from typing import TYPE_CHECKING

from lspool_cli.core.errors import UsageError

if TYPE_CHECKING:
    from lspool_cli.coarsening.level import Level
    from lspool_cli.coarsening.settings import Settings
    from lspool_cli.coarsening.stage import Stage
    from lspool_cli.models.model import Model

COMMON_OPTIONS = frozenset({"method", "ratio", "nodes", "levels", "target", "aggregate"})


class Method:
    name: str
    family: str | None = None  # methods of one family can run each other's weights
    options: frozenset[str] = COMMON_OPTIONS  # the options of `pool` that have an effect without weights
    weighted_options: frozenset[str] = COMMON_OPTIONS | {"weights"}  # and those that have one with weights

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

    def seconds_per_graph(self, settings: "Settings") -> float:
        """Roughly what each graph costs beyond its size, which decides how a dataset is cut up and spread."""
        return 0

    def size_note(self, settings: "Settings", level: "Level", asked: int) -> str | None:
        """Explains a level that does not have the `asked` number of nodes."""
        if level.graph.node_count <= asked:
            return None
        fence = settings.options.separate_by
        parts = f"connected piece of one {fence}" if fence else "component"
        return f"kept {level.graph.node_count:,} nodes, not {asked:,}, because each {parts} keeps its share"
