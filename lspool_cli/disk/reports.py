"""Lets the outputs of a run on disk be made with little memory for each node."""

from collections.abc import Iterator
from dataclasses import replace
from typing import IO

import numpy as np
import polars as pl

from lspool_cli.coarsen import tables
from lspool_cli.coarsen.result import Result
from lspool_cli.core.arrays import count_by
from lspool_cli.core.threads import row_runs
from lspool_cli.graph.assignment import Assignment
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import SIZE
from lspool_cli.graph.sums import mass_of
from lspool_cli.io.tables.writing import write_table, write_table_in_runs

KEPT = 10  # members of each cluster: as many as any output names


def write_report(name: str, result: Result, file: IO[bytes], suffix: str) -> None:
    """Writes a report that `ReportOptions` lists. After a run on disk, a row for each node comes a run at a time."""
    if result.source.on_disk and name in ("assignment", "members"):
        write_table_in_runs(
            (_list_assignment_runs if name == "assignment" else _list_members_runs)(result), file, suffix
        )
    else:
        write_table(getattr(keep_top_members(result), f"{name}_table")(), file, suffix)


def keep_top_members(result: Result) -> Result:
    """For the table of clusters and the pictures, which need no other nodes unless the nodes have attributes.

    Each centre then stands for the members that were left out.
    """
    source, (first, *later) = result.source, result.levels
    if source.on_disk is None or source.node_data:
        return result
    degree, cluster, centres = source.on_disk.degree, first.assignment.cluster, first.assignment.centres
    assert centres is not None
    runs = row_runs(source.node_count)
    kept = np.concatenate([rows.start + tables.find_top_members(degree[rows], cluster[rows], KEPT) for rows in runs])
    kept = np.sort(kept[tables.find_top_members(degree[kept], cluster[kept], KEPT)])
    assignment = Assignment.of_partition(cluster[kept], np.searchsorted(kept, centres))
    size = np.ones(len(kept), np.int64)
    size[assignment.centres] = 1 + mass_of(first.graph) - count_by(assignment.cluster)
    few = replace(
        source,
        names=source.names.gather(kept),
        node_offsets=np.array([0, len(kept)]),
        node_data={SIZE: pl.Series(size)},
        on_disk=source.on_disk._replace(degree=degree[kept]),
    )
    return replace(result, source=few, levels=(replace(first, assignment=assignment), *later))


def _list_assignment_runs(result: Result) -> Iterator[pl.DataFrame]:
    for number, (coarse, assignment) in enumerate(zip(result.graphs, result.assignments, strict=True), 1):
        for rows in row_runs(result.source.node_count, 4):
            yield tables.assignment_table(_cut_nodes(result.source, rows), number, coarse, _cut(assignment, rows), None)


def _list_members_runs(result: Result) -> Iterator[pl.DataFrame]:
    for rows in row_runs(result.source.node_count, 4):
        assignments = [_cut(assignment, rows) for assignment in result.assignments]
        yield tables.members_table(_cut_nodes(result.source, rows), result.graphs, assignments)


def _cut_nodes(graph: Graph, rows: slice) -> Graph:
    data = {name: column[rows] for name, column in graph.node_data.items()}
    return Graph.single(graph.names[rows], graph.source, graph.target, None, False, node_data=data)


def _cut(assignment: Assignment, rows: slice) -> Assignment:
    assert assignment.centres is not None
    return Assignment.of_partition(assignment.cluster[rows], assignment.centres - rows.start)
