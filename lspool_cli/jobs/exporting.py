"""`export`: a graph to another format or a picture, and a model to a card or a state_dict."""

import io
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lspool_cli.coarsening.carry import graph_of_clustering
from lspool_cli.coarsening.preparing import prepared
from lspool_cli.core.assignment import largest_in_rows
from lspool_cli.core.columns import gather_or_null, listing, renamed
from lspool_cli.core.errors import LspoolError, UsageError
from lspool_cli.core.graph import Graph
from lspool_cli.files.outputs import Outputs, write_bytes
from lspool_cli.files.source import STDIO, suffix_of
from lspool_cli.formats.reading import read_graph
from lspool_cli.formats.writing import output_format, write_graph
from lspool_cli.models.model import Model, load_model
from lspool_cli.options.reading import ReadOptions
from lspool_cli.reports.kinds import picture_kind
from lspool_cli.tables.assignments import AssignmentFile

MODEL_SUFFIXES = (".safetensors", ".yaml", ".yml")


def export_graph(
    source: str,
    reading: ReadOptions,
    output: str,
    to: str | None,
    assignment: Path | None,
    level: int | None,
    name: str | None,
) -> dict[str, Any]:
    """`name` picks one graph of a dataset."""
    kind = picture_kind(output, to) or output_format(output, to).name
    graph = read_graph(source, reading)
    file = AssignmentFile.load(assignment, reading.encoding) if assignment else None
    number = None if name is None else graph.graph_names.index_of(name)
    if name is not None and number is None:
        raise LspoolError(f"no graph is called {name}; there are {listing(graph.graph_names)}")
    with Outputs() as outputs:
        if picture_kind(output, to):
            from lspool_cli.reports.picture import write_picture

            notes = write_picture(
                graph, _levels(graph, file, level, kind) if file else [], output, kind, outputs, number
            )
        else:
            graph = _with_clusters(graph, file, level) if file else graph
            graph = graph if number is None else graph.subset(np.array([number]))
            notes = write_graph(graph, output, output_format(output, to), outputs)
    counts = {"graphs": graph.graph_count, "nodes": graph.node_count, "edges": graph.edge_count}
    return {"format": kind, **counts, "read_as": list(graph.notes), "notes": notes}


def _levels(graph: Graph, file: AssignmentFile, last: int | None, kind: str) -> list[Any]:
    wanted = [
        *(level for level in file.levels if kind == "html" and level < (last or file.levels[-1])),
        last or file.levels[-1],
    ]
    graph, clusterings = prepared(graph), [file.matched(graph, level) for level in wanted]
    return [(n, c.assignment.shares, graph_of_clustering(graph, c)) for n, c in zip(wanted, clusterings, strict=True)]


def _with_clusters(graph: Graph, file: AssignmentFile, level: int | None) -> Graph:
    """Adds each node's largest cluster. An attribute that is already called cluster becomes cluster_."""
    clustering = file.matched(graph, level)
    cluster = gather_or_null(clustering.names, largest_in_rows(clustering.assignment.shares))
    return replace(graph, node_data=renamed(graph.node_data, ["cluster"]) | {"cluster": cluster})


def export_model(source: str, output: str, to: str | None) -> dict[str, Any]:
    kind = (to or ("yaml" if output == STDIO else suffix_of(output)[1:])).lower()
    if kind not in ("yaml", "yml", "pt", "pth", "state_dict"):
        raise UsageError("a model exports to a .yaml card or a .pt state_dict")
    is_card = kind in ("yaml", "yml")
    write_bytes(output, (_card if is_card else _state_dict)(load_model(source)))
    return {"format": "model card" if is_card else "state_dict", "notes": []}


def _card(model: Model) -> bytes:
    import yaml

    card = {"method": model.config.method, **model.description()}
    if "split" in card:
        card["split"] = {part: items if part == "unit" else len(items) for part, items in card["split"].items()}
    if model.config.method != "diffpool":
        levels = (model.vectors(level)._asdict() for level in range(model.config.levels))
        card["vectors"] = [
            {name: vector.tolist() for name, vector in level.items() if vector is not None} for level in levels
        ]
    return yaml.safe_dump(card, sort_keys=False, default_flow_style=None, allow_unicode=True).encode()


def _state_dict(model: Model) -> bytes:
    import torch

    buffer = io.BytesIO()
    torch.save({name: torch.tensor(model.tensors[name]) for name in sorted(model.tensors)}, buffer)
    return buffer.getvalue()
