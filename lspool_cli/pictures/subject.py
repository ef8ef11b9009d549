"""What a picture is of: one graph or one of its clusters, with the levels of clusters that it holds."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from lspool_cli.coarsen.carry import graph_of_clustering
from lspool_cli.coarsen.given import Assigned
from lspool_cli.coarsen.preparing import prepare_graph
from lspool_cli.coarsen.result import Result
from lspool_cli.core.arrays import Index, Mask
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.text import list_names
from lspool_cli.graph.assignment import Assignment, largest_in_rows
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.prefixes import list_shown_names
from lspool_cli.graph.roles import node_type
from lspool_cli.graph.sparse import Csr
from lspool_cli.graph.sums import weighted_degrees
from lspool_cli.io.tables.assignments import Clustering, named_centres
from lspool_cli.options.drawing import DrawOptions
from lspool_cli.pictures.names import cluster_names, find_strongest, shorten_names


class Grouping(NamedTuple):
    """One level's clusters. At level 0, each original node is its own."""

    level: int
    shares: Csr  # original nodes × clusters
    coarse: Graph


class Subject(NamedTuple):
    groupings: list[Grouping]  # the original, and then the levels from the finest
    cluster: str | None = None  # the shown name of the cluster that --cluster picked
    members: Mask | None = None  # that cluster's, among the nodes of its graph

    @property
    def graph(self) -> Graph:
        return self.groupings[0].coarse


def choose_subject(drawn: Result | Assigned, options: DrawOptions, with_finer: bool) -> Subject:
    """The graph and the level that the options ask for. `with_finer` adds the levels between the two."""
    source = drawn.source
    if isinstance(drawn, Result) and (kind := node_type(drawn.graph)):  # it may have come from --node-type
        source = replace(source, legend=replace(source.legend, node_type=kind))
    if isinstance(drawn, Result) and (name := options.color_by or "") in drawn.levels[0].scores:
        source = replace(
            source, node_data={name: pl.Series(drawn.levels[0].scores[name]).cast(pl.Float64)} | source.node_data
        )
    if options.cluster is not None and options.graph is None and source.graph_count > 1:
        raise LspoolError(f"--cluster needs --graph, to pick one of the {source.graph_count:,} graphs")
    number = 0 if options.graph is None else source.number_of(options.graph)
    graph = prepare_graph(source if source.graph_count == 1 else source.subset(np.array([number])))
    found = _list_levels(drawn, options, with_finer or options.cluster is not None)
    levels = [_pick_graph(grouping, source, number) for grouping in found]
    if options.cluster is None:
        return Subject([_group_singly(graph), *levels])
    inside, name = _find_members(graph, levels, options.cluster)
    members = graph.with_nodes(inside)
    finer = [_keep_members(grouping, members, inside) for grouping in (levels[:-1] if with_finer else levels[-2:-1])]
    return Subject([_group_singly(members), *finer], name, inside)


def _group_singly(graph: Graph) -> Grouping:
    return Grouping(0, sparse.eye_array(graph.node_count, format="csr"), graph)


def _list_levels(drawn: Result | Assigned, options: DrawOptions, with_finer: bool) -> list[Grouping]:
    """The level that was asked for, and if wanted those below it, from the finest."""
    if isinstance(drawn, Result):
        if options.level is not None and not 1 <= options.level <= len(drawn.levels):
            raise LspoolError(f"there is no level {options.level}; this result has {len(drawn.levels)}")
        pairs = list(zip(drawn.assignments, drawn.graphs, strict=True))[: options.level]
        groupings = [Grouping(n, assignment.shares, coarse) for n, (assignment, coarse) in enumerate(pairs, 1)]
        return groupings if with_finer else groupings[-1:]
    if drawn.file is None:
        return []
    file, graph = drawn.file, prepare_graph(drawn.source)
    last = file.levels[-1] if options.level is None else options.level
    found = {level: file.match(graph, level) for level in [*(n for n in file.levels if n < last and with_finer), last]}
    return [
        Grouping(n, clusters.assignment.shares, graph_of_clustering(graph, clusters)) for n, clusters in found.items()
    ]


def _pick_graph(grouping: Grouping, graph: Graph, number: int) -> Grouping:
    if graph.graph_count == 1:
        return grouping
    nodes, clusters = (slice(*whole.node_offsets[number : number + 2]) for whole in (graph, grouping.coarse))
    return Grouping(grouping.level, grouping.shares[nodes, clusters], grouping.coarse.subset(np.array([number])))


def _find_members(graph: Graph, levels: list[Grouping], name: str) -> tuple[Mask, str]:
    """The nodes that lie mostly in the last level's cluster of this name, and what that cluster is shown as."""
    last, (found, shown) = levels[-1], _match_clusters(graph, levels[-1], name)
    if len(found) == 1:
        return largest_in_rows(last.shares) == found[0], shown[int(found[0])]
    if len(found):
        keys = list_names(last.coarse.names.gather(found))
        raise LspoolError(f"{len(found):,} clusters are called {name}; pick one by its key: {keys}")
    for finer in reversed(levels[:-1]):
        if len(_match_clusters(graph, finer, name)[0]):
            raise LspoolError(
                f"{name} is a cluster of level {finer.level}, not {last.level}; add --level {finer.level}"
            )
    raise LspoolError(f"no cluster is called {name}; there are {list_names(shown)}")


def _match_clusters(graph: Graph, grouping: Grouping, name: str) -> tuple[Index, pl.Series]:
    """The clusters with this key, or else shown name, or else label in a picture; and every cluster's shown name."""
    keys, names = grouping.coarse.names, list_shown_names(graph)
    leaders = named_centres(graph, keys, grouping.shares), find_strongest(grouping.shares, weighted_degrees(graph))
    shown, labels = (cluster_names(keys, texts, *leaders) for texts in (names, shorten_names(names)))
    matches = [texts == name for texts in (keys, shown, labels)]
    matches += [texts.str.to_lowercase() == name.strip().lower() for texts in (keys, shown, labels)]
    return np.flatnonzero(next((match for match in matches if match.any()), matches[0]).to_numpy()), shown


def _keep_members(grouping: Grouping, members: Graph, inside: Mask) -> Grouping:
    """A level's clusters, with only the nodes that are marked as `inside`. Those make up the graph `members`."""
    shares = grouping.shares[np.flatnonzero(inside)]
    clusters = np.unique(shares.indices)
    assignment = Assignment.of_shares(shares[:, clusters], None, np.diff(shares.indptr) == 0)
    clustering = Clustering(assignment, grouping.coarse.names.gather(clusters), np.zeros(len(clusters), np.int32))
    return Grouping(grouping.level, assignment.shares, graph_of_clustering(members, clustering))
