"""`export`: a graph to another format or a picture, and a model to a card or a state_dict."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from lspool_cli.api import read
from lspool_cli.coarsen.given import Assigned
from lspool_cli.core.errors import UsageError
from lspool_cli.io.files.outputs import Outputs
from lspool_cli.io.files.source import STDIO, suffix_of
from lspool_cli.nn.model import Model, load_model
from lspool_cli.options.drawing import DrawOptions
from lspool_cli.options.formats import FORMATS
from lspool_cli.options.reading import ReadOptions
from lspool_cli.saving import Destination, name_formats, name_page, save, select_part, write_part

MODEL_SUFFIXES = (".safetensors", ".yaml", ".yml")


@dataclass(frozen=True)
class Exported:
    """What was written. A model has no counts."""

    output: str
    format: str
    graphs: int | None = None
    nodes: int | None = None
    edges: int | None = None
    read_as: list[str] | None = None
    notes: list[str] = field(default_factory=list)


def export_source(
    source: str, paths: Sequence[str], to: str | None, drawing: DrawOptions, reading: ReadOptions
) -> list[Exported]:
    if suffix_of(source) not in MODEL_SUFFIXES:
        return _export_graph(source, name_formats(paths, to), drawing, reading)
    if given := [group.flag(name) for group in (drawing, reading) for name in group.given()]:
        raise UsageError(f"{given[0]} does not apply to a model")
    return _export_model(source, paths, to)


def _export_graph(
    source: str, destinations: Sequence[Destination], drawing: DrawOptions, reading: ReadOptions
) -> list[Exported]:
    drawing.check_formats([destination.format for destination in destinations])
    drawing.check_clusters(is_result=False)
    drawing = replace(drawing, encoding=reading.encoding if drawing.assignment else None)
    graph = read(source, strict=drawing.encoding is None, **reading.given())  # the encoding may be for the assignment
    whole = Assigned.load(graph, drawing)
    is_only_drawn = drawing.cluster is None and all(destination.is_picture for destination in destinations)
    part = select_part(Assigned(graph) if is_only_drawn else whole, drawing)
    counts = part.graph_count, part.node_count, part.edge_count
    exports = []
    with Outputs() as outputs:
        for destination in destinations:
            path, format = destination.path, destination.format or ""
            if destination.is_picture:
                notes = save(whole, destination, drawing, outputs, name_page(source))
            else:
                notes = write_part(part, whole, path, FORMATS[format], drawing, outputs)
            exports.append(Exported(path, format, *counts, list(graph.notes), notes))
    return exports


def _export_model(source: str, paths: Sequence[str], to: str | None) -> list[Exported]:
    if to and len(paths) > 1:
        raise UsageError("with several outputs, each takes the format of its name; leave out --to")
    kinds = [(to or ("yaml" if path == STDIO else suffix_of(path)[1:])).lower() for path in paths]
    if not set(kinds) <= {"yaml", "yml", "pt", "pth", "state_dict"}:
        raise UsageError("a model exports to a .yaml card or a .pt state_dict")
    model, exports = load_model(source), []
    with Outputs() as outputs:
        for path, kind in zip(paths, kinds, strict=True):
            is_card = kind in ("yaml", "yml")
            with outputs.file(path) as file:
                file.write(_make_card(model) if is_card else _make_state_dict(model))
            exports.append(Exported(path, "model card" if is_card else "state_dict"))
    return exports


def _make_card(model: Model) -> bytes:
    import yaml

    return yaml.safe_dump(model.summary(), sort_keys=False, default_flow_style=None, allow_unicode=True).encode()


def _make_state_dict(model: Model) -> bytes:
    import torch

    buffer = io.BytesIO()
    torch.save({name: torch.tensor(model.tensors[name]) for name in sorted(model.tensors)}, buffer)
    return buffer.getvalue()
