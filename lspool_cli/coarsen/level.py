"""One level of a result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats, Index, inverse_of
from lspool_cli.graph.assignment import Assignment
from lspool_cli.graph.columns import Columns
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import SCORE
from lspool_cli.nn.lspool import Scores


class Legs(NamedTuple):
    """The cost of a real route from each node to its cluster's centre, and from there back.

    It is infinite where there is no route, and NaN for a node without a cluster.
    """

    to_centre: Floats
    from_centre: Floats

    def to_columns(self, suffix: str = "") -> Columns:
        return {name + suffix: pl.Series(leg, nan_to_null=True) for name, leg in self._asdict().items()}


@dataclass(frozen=True, eq=False)
class Level:
    graph: Graph
    assignment: Assignment  # from the level before
    scores: dict[str, Floats]  # of the nodes of the level before
    components_before: Index | None = None  # of each graph, if the method has counted them
    components: Index | None = None
    legs: Legs | None = None  # of the nodes of the level before, if the edges have a cost of travel
    offered: int = 0  # a soft method's clusters, used or not

    def with_columns(self, columns: Columns) -> "Level":
        """Gives the clusters more attributes."""
        return replace(self, graph=replace(self.graph, node_data=self.graph.node_data | columns))

    def with_scores(self, scores: Scores) -> "Level":
        """Records the scores of the nodes that went in, and gives each cluster its centre's."""
        assert self.assignment.centres is not None
        terms = {f"f{number}": term for number, term in enumerate(scores.terms.T, 1)}
        level = replace(self, scores={**terms, "score": scores.score, "raw": scores.raw})
        return level.with_columns({SCORE: pl.Series(scores.score.take(self.assignment.centres).astype(np.float64))})

    def rename(self, names: pl.Series) -> "Level":
        """Gives clusters these names. One without keeps its centre's, with underscores if that is taken."""
        graph = self.graph
        owner = pl.Series(graph.node_graph).cast(pl.String) + "/"
        own, given, unnamed = graph.names, (owner + names).drop_nulls(), names.is_null()
        while (clash := unnamed & ((owner + own).is_in(given.implode()))).any():
            given = pl.concat([given, (owner + own).filter(unnamed & ~clash)])
            own, unnamed = (own + "_").zip_with(clash, own), clash
        return replace(self, graph=replace(graph, names=names.fill_null(own)))

    def unsort(self, order: Index) -> "Level":
        """The level of a graph that was sorted before it went in. `order` has each sorted node's earlier number."""
        place = inverse_of(order)
        return replace(
            self,
            assignment=self.assignment.unsort(order, place),
            scores={name: values.take(place) for name, values in self.scores.items()},
            legs=self.legs and Legs(*(leg.take(place) for leg in self.legs)),
        )

    def of_graph(self, number: int, entering: Graph) -> "Level":
        """One graph's part of a level of disjoint clusters, which the dataset `entering` went into."""
        nodes, clusters = (slice(*graph.node_offsets[number : number + 2]) for graph in (entering, self.graph))
        assert self.assignment.centres is not None
        cluster, centres = self.assignment.cluster[nodes], self.assignment.centres[clusters]
        return Level(
            self.graph.subset(np.array([number])),
            Assignment.of_partition(cluster - np.int32(clusters.start), centres - nodes.start),
            {name: values[nodes] for name, values in self.scores.items()},
            None if self.components_before is None else self.components_before[[number]],
            None if self.components is None else self.components[[number]],
            self.legs and Legs(*(leg[nodes] for leg in self.legs)),
        )

    @classmethod
    def join(cls, parts: Sequence["Level"]) -> "Level":
        """Joins the levels that consecutive parts of a dataset have given."""
        if len(parts) == 1:
            return parts[0]
        legs = [part.legs for part in parts if part.legs]
        return cls(
            Graph.join([part.graph for part in parts]),
            Assignment.join([part.assignment for part in parts]),
            {name: np.concatenate([part.scores[name] for part in parts]) for name in parts[0].scores},
            _join_counts([part.components_before for part in parts]),
            _join_counts([part.components for part in parts]),
            Legs(*map(np.concatenate, zip(*legs, strict=True))) if len(legs) == len(parts) else None,
            sum(part.offered for part in parts),
        )


def _join_counts(counts: list[Index | None]) -> Index | None:
    known = [part for part in counts if part is not None]
    return np.concatenate(known) if len(known) == len(counts) else None
