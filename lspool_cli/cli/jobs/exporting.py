"""`export`: a graph to another format or a picture, and a model to a card or a state_dict."""

import io
from dataclasses import dataclass, field, replace

import numpy as np

from lspool_cli.api.files import read, write
from lspool_cli.core.errors import UsageError
from lspool_cli.graph.assignment import largest_in_rows
from lspool_cli.graph.columns import avoid_reserved_names, gather_or_null
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.outputs import write_bytes
from lspool_cli.io.files.source import STDIO, suffix_of
from lspool_cli.io.formats.writing import output_format
from lspool_cli.io.tables.assignments import AssignmentFile
from lspool_cli.models.model import Model, load_model
from lspool_cli.options.drawing import DrawOptions
from lspool_cli.options.pictures import picture_kind
from lspool_cli.options.reading import ReadOptions

MODEL_SUFFIXES = (".safetensors", ".yaml", ".yml")


@dataclass(frozen=True)
class Exported:
    """What was written. A model has no counts."""

    format: str
    graphs: int | None = None
    nodes: int | None = None
    edges: int | None = None
    read_as: list[str] | None = None
    notes: list[str] = field(default_factory=list)


def export(source: str, output: str, to: str | None, drawing: DrawOptions, reading: ReadOptions) -> Exported:
    if suffix_of(source) not in MODEL_SUFFIXES:
        return _export_graph(source, output, to, drawing, reading)
    if given := [group.flag(name) for group in (drawing, reading) for name in group.given()]:
        raise UsageError(f"{given[0]} does not apply to a model")
    return _export_model(source, output, to)


def _export_graph(source: str, output: str, to: str | None, drawing: DrawOptions, reading: ReadOptions) -> Exported:
    picture = picture_kind(output, to)
    kind = picture or output_format(output, to).name
    drawing.check_color_by(picture is not None)
    if drawing.level is not None and drawing.assignment is None:
        raise UsageError("--level needs --assignment")
    drawing = replace(drawing, encoding=reading.encoding if drawing.assignment else None)
    graph = read(source, strict=drawing.encoding is None, **reading.given())  # the encoding may be for the assignment
    chosen = None if drawing.graph is None else np.array([graph.number_of(drawing.graph)])
    if picture:
        from lspool_cli.api.drawing import draw

        notes = draw(graph, output, format=picture, **drawing.given())
        graph = graph if chosen is None else graph.subset(chosen)
    else:
        graph = _with_clusters(graph, drawing)
        graph = graph if chosen is None else graph.subset(chosen)
        notes = write(graph, output, format=to)
    return Exported(kind, graph.graph_count, graph.node_count, graph.edge_count, list(graph.notes), notes)


def _with_clusters(graph: Graph, options: DrawOptions) -> Graph:
    """Adds each node's largest cluster. An attribute that is already called cluster becomes cluster_."""
    if options.assignment is None:
        return graph
    clustering = AssignmentFile.load(options.assignment, options.encoding).match(graph, options.level)
    cluster = gather_or_null(clustering.names, largest_in_rows(clustering.assignment.shares))
    return replace(graph, node_data=avoid_reserved_names(graph.node_data, ["cluster"]) | {"cluster": cluster})


def _export_model(source: str, output: str, to: str | None) -> Exported:
    kind = (to or ("yaml" if output == STDIO else suffix_of(output)[1:])).lower()
    if kind not in ("yaml", "yml", "pt", "pth", "state_dict"):
        raise UsageError("a model exports to a .yaml card or a .pt state_dict")
    is_card = kind in ("yaml", "yml")
    write_bytes(output, (_card if is_card else _state_dict)(load_model(source)))
    return Exported("model card" if is_card else "state_dict")


def _card(model: Model) -> bytes:
    import yaml

    return yaml.safe_dump(model.summary(), sort_keys=False, default_flow_style=None, allow_unicode=True).encode()


def _state_dict(model: Model) -> bytes:
    import torch

    buffer = io.BytesIO()
    torch.save({name: torch.tensor(model.tensors[name]) for name in sorted(model.tensors)}, buffer)
    return buffer.getvalue()
