"""The clusters of the run that --start-from names, and what has changed since."""

from typing import NamedTuple

import polars as pl

from lspool_cli.coarsen.given import match_clusters
from lspool_cli.graph.graph import Graph
from lspool_cli.io.tables.assignments import AssignmentFile


class Changes(NamedTuple):
    """Counts of nodes. One has moved if its cluster at the last level has another name than before."""

    new: int
    gone: int
    moved: int


class Earlier(NamedTuple):
    clusters: list[pl.Series]  # for each level, the earlier cluster of each of the graph's nodes, or null
    counts: tuple[int, ...]  # how many clusters each level had
    new: int
    gone: int

    @classmethod
    def of(cls, file: AssignmentFile, graph: Graph) -> "Earlier":
        levels = [file.at(level) for level in file.levels]
        matches = [match_clusters(graph, rows, "the earlier assignment", file.name) for rows in levels]
        counts = tuple(max(rows["cluster"].drop_nulls().n_unique(), 1) for rows in levels)
        return cls([match.cluster for match in matches], counts, matches[-1].unlisted, len(matches[-1].unknown))

    def count_changes(self, cluster: pl.Series) -> Changes:
        return Changes(self.new, self.gone, int((self.clusters[-1] != cluster).sum()))
