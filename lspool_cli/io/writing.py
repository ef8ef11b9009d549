"""Writes a graph to a path, in the format that its name or `--to` asks for."""

from pathlib import Path
from urllib.parse import quote

import numpy as np

from lspool_cli.core.errors import UsageError
from lspool_cli.core.text import list_names
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import COST_NAMES, Role, edge_roles, edge_type, settle_roles
from lspool_cli.io.files.outputs import Outputs, real_path
from lspool_cli.io.files.paths import is_stream
from lspool_cli.io.files.source import bare_name, suffix_of
from lspool_cli.io.formats import load_format
from lspool_cli.io.legend import attach_legend, legend_text
from lspool_cli.options.choices import PICTURES
from lspool_cli.options.formats import DEFAULT_OUTPUT, FORMATS, WRITTEN, Format, by_suffix, names, output_named


def output_format(path: str | Path, name: str | None) -> Format:
    if name:
        return output_named(name)
    format = by_suffix(suffix_of(path)) or (DEFAULT_OUTPUT if is_stream(path) else None)
    if format is None or format not in WRITTEN:
        cause = f"lspool reads {format.name} but does not write it" if format else "its name gives no format"
        advice = (
            f"change its ending, or add --to with one of {names(WRITTEN)}; for a picture, use {' or '.join(PICTURES)}"
        )
        raise UsageError(f"{cause}; {advice}", path)
    return format


def own_format(name: str | None, path: str | Path) -> Format:
    """Returns the format for an output that is named after its input: the input's own, if lspool writes that."""
    own, named = FORMATS.get(name or ""), by_suffix(suffix_of(path))
    is_renamed = named is not None and (named.main or named == DEFAULT_OUTPUT)  # an archive, or a name that lspool gave
    candidates = [named] if is_renamed else [own, named]
    return next((format for format in candidates if format and format in WRITTEN), DEFAULT_OUTPUT)


def write_graph(graph: Graph, path: str | Path, format: Format, outputs: Outputs, **extras: object) -> list[str]:
    """Returns what the format could not hold. `extras` are the keywords of that format's own `write`."""
    graph = graph.in_double_precision()
    if format.main and not is_stream(path) and suffix_of(path) not in format.suffixes:
        with outputs.folder(Path(path), load_format(format).CACHES) as folder:
            load_format(format).write_folder(graph, folder, real_path(path).name)
    else:
        with outputs.file(path) as file:
            named = [bare_name(path).stem] if format.main and not is_stream(path) else []
            whole = graph if format.can_hold("dataset") else settle_roles(graph).flatten()
            load_format(format).write(_add_legend(whole, format), file, *named, **extras)
    return losses(graph, format)


def write_each(graph: Graph, path: Path, format: Format, outputs: Outputs) -> list[str]:
    """Writes a dataset as a folder with a file for each graph."""
    graph, suffix, taken = settle_roles(graph.in_double_precision()), format.suffixes[0], set()
    with outputs.folder(path) as folder:
        for number, name in enumerate(graph.graph_names):
            stem = quote(name, safe=" ").replace(".", "%2E")[:200]
            while stem.lower() in taken:  # some file systems ignore case
                stem += f"_{number + 1}"
            taken.add(stem.lower())
            with open(folder / f"{stem}{suffix}", "wb") as file:
                load_format(format).write(_add_legend(graph.subset(np.array([number])), format), file)
    return losses(graph.subset(np.array([0])), format)


def _has_own_metadata(format: Format) -> bool:
    return getattr(load_format(format), "WRITES_LEGEND", False)


def _add_legend(graph: Graph, format: Format) -> Graph:
    """Makes the legend a graph attribute, for a format that has no better place for it."""
    if not format.can_hold("graph") or _has_own_metadata(format):
        return graph
    return attach_legend(graph, legend_text(graph)) if graph.node_data or graph.edge_data or graph.graph_data else graph


def _forgotten_options(graph: Graph, format: Format) -> list[str]:
    """For a table, which holds edge attributes but has no room to say how the next run should combine them."""
    if not format.can_hold("edge") or format.can_hold("graph") or _has_own_metadata(format):
        return []
    flags = [f"--aggregate {name}={rule}" for name, rule in graph.legend.rules.items() if name in graph.edge_data]
    flags += [
        f"--distance-column {name}"
        for name, role in edge_roles(graph).items()
        if role == Role.COST and name.lower() not in COST_NAMES
    ]
    flags += [f"--edge-type {kind}"] if (kind := edge_type(graph)) else []
    advice = "so give that again if you pool this output"
    return [f"{format.name} cannot record {' or '.join(flags)}, {advice}"] if flags else []


def losses(graph: Graph, format: Format) -> list[str]:
    """What writing `graph` leaves out."""
    places = {"node": graph.node_data, "edge": graph.edge_data, "graph": graph.graph_data}
    lost = [
        f"{place} attributes ({list_names(data, 4)})"
        for place, data in places.items()
        if data and not format.can_hold(place)
    ]
    notes = [f"{format.name} cannot hold {' or '.join(lost)}; graphml can"] if lost else []
    if graph.graph_count > 1 and not format.can_hold("dataset"):
        notes.append(f"{format.name} holds one graph, so all the graphs are joined, with nodes named GRAPH/NODE")
    notes += _forgotten_options(graph, format)
    return notes + (load_format(format).losses(graph) if hasattr(load_format(format), "losses") else [])
