"""What a method is: how it makes a level of a graph, and what its network is made of."""

from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

from lspool_cli.core.errors import UsageError
from lspool_cli.pooling.ops import Ops
from lspool_cli.pooling.soft import Loss
from lspool_cli.pooling.structure import Array
from lspool_cli.pooling.topology import Topology
from lspool_cli.pooling.views import SetView, View

if TYPE_CHECKING:
    from lspool_cli.coarsening.level import Level
    from lspool_cli.coarsening.settings import Settings
    from lspool_cli.coarsening.stage import Stage
    from lspool_cli.core.graph import Graph
    from lspool_cli.models.config import Config
    from lspool_cli.models.model import Model
    from lspool_cli.models.network import Kit, Layer
    from lspool_cli.options.pooling import PoolOptions

COMMON_OPTIONS = frozenset({"method", "ratio", "nodes", "levels", "target", "aggregate"})


class Method:
    name: str
    family: str | None = None  # methods of one family can run each other's weights
    options: frozenset[str] = COMMON_OPTIONS  # the options of `pool` that have an effect without weights
    weighted_options: frozenset[str] = COMMON_OPTIONS | {"weights"}  # and those that have one with weights

    has_centres = True  # whether each cluster is built around one node
    squares = False  # whether it links all the kept neighbours of a hub, which is quadratic
    dense_steps = 2  # after each propagation in its encoders: GIN takes two, and GCN one
    scores_nodes = False  # with LSPool's vectors, which take edge features and can be written by hand
    losses: ClassVar[dict[str, Loss]] = {}  # its layer's; without labels, it is trained on them alone
    config_keys: frozenset[str] = frozenset()  # the training settings that it reads and other methods may not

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
        return f"kept {level.graph.node_count:,} nodes, not {asked:,}, because each component keeps its share"

    def sized(self, config: "Config", graph: "Graph") -> "Config":
        """The configuration with the size of each level settled, for training on this data."""
        return replace(config, clusters=(), ratio=None if config.nodes else config.ratio or 0.5)

    def view(self, ops: Ops, topology: Topology, edge_mean: Array | None) -> View:
        """The input graphs as its network sees them."""
        return SetView(ops, topology, edge_mean)

    def layer(self, kit: "Kit", config: "Config", number: int, inputs: int, edge_width: int) -> "Layer":
        """The pooling layer of a level, counted from 0, whose nodes and edges come in with these widths."""
        raise NotImplementedError

    def loss_weight(self, loss: str, config: "Config") -> float:
        return 1.0
