"""One level of a result."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lspool_cli.arrays import Floats
from lspool_cli.assignment import Assignment
from lspool_cli.graph import Graph
from lspool_cli.pooling.score import Scores


@dataclass(frozen=True, eq=False)
class Level:
    graph: Graph
    assignment: Assignment  # from the level before
    scores: dict[str, Floats]  # of the nodes of the level before
    components: int | None = None  # of both graphs, if the method keeps them and has counted them
    asked: int = 0  # DiffPool's clusters, used or not

    @classmethod
    def joined(cls, parts: Sequence["Level"]) -> "Level":
        """The same level of consecutive parts of a dataset."""
        if len(parts) == 1:
            return parts[0]
        counted = [part.components for part in parts if part.components is not None]
        return cls(
            Graph.joined([part.graph for part in parts]),
            Assignment.joined([part.assignment for part in parts]),
            {name: np.concatenate([part.scores[name] for part in parts]) for name in parts[0].scores},
            sum(counted) if len(counted) == len(parts) else None,
            sum(part.asked for part in parts),
        )


def score_columns(scores: Scores) -> dict[str, Floats]:
    terms = {f"f{number}": term for number, term in enumerate(scores.terms.T, 1)}
    return {**terms, "score": scores.score, "raw": scores.raw}
