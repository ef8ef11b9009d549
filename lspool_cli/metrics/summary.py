"""What `pool` did, as plain values: the JSON line, and the source of the table."""

from typing import Any

import numpy as np

from lspool_cli.coarsening.result import Result
from lspool_cli.core.graph import Graph
from lspool_cli.metrics.quality import component_count

TOP_NODES = 5


def summarise(result: Result) -> dict[str, Any]:
    source, first = result.source, result.levels[0]
    levels = [
        _counts(level.graph, level.components) | {"coverage": assignment.coverage}
        for level, assignment in zip(result.levels, result.assignments, strict=True)
    ]
    return {
        "method": result.settings.method.name,
        "graphs": source.graph_count,
        "directed": bool(result.graph.directed.any()),
        "before": _counts(source, first.components),
        "after": {key: levels[-1][key] for key in ("nodes", "edges", "components")},
        "coverage": levels[-1]["coverage"],
        "levels": levels,
        "top_nodes": _top_nodes(result),
        "read_as": list(source.notes),
        "notes": [*result.notes, *_size_notes(result)],
    }


def _counts(graph: Graph, components: int | None) -> dict[str, Any]:
    count = component_count(graph) if components is None else components
    return {"nodes": graph.node_count, "edges": graph.edge_count, "components": count}


def _top_nodes(result: Result) -> list[dict[str, Any]]:
    scores, source = result.levels[0].scores, result.source
    if "raw" not in scores or not source.node_count:
        return []
    raw, count = scores["raw"], min(TOP_NODES, source.node_count)
    high = np.flatnonzero(raw >= np.partition(raw, -count)[-count])
    return [
        {
            "graph": source.graph_names[int(source.node_graph[node])],
            "node": source.names[node],
            "score": float(scores["score"][node]),
        }
        for node in high[np.argsort(-raw[high], kind="stable")[:count]].tolist()
    ]


def _size_notes(result: Result) -> list[str]:
    settings, notes, sizes = result.settings, [], result.source.sizes
    for number, level in enumerate(result.levels):
        if note := settings.method.size_note(settings, level, int(settings.keep(number).counts(sizes).sum())):
            notes.append(f"level {number + 1}: {note}" if settings.levels > 1 else note)
        sizes = level.graph.sizes
    return notes
