"""Writes a graph to a path, in the format that its name or `--to` asks for."""

from pathlib import Path
from urllib.parse import quote

import numpy as np

from lspool_cli.core.errors import UsageError
from lspool_cli.core.graph import Graph
from lspool_cli.files.outputs import Outputs, real_path
from lspool_cli.files.source import suffix_of
from lspool_cli.files.streams import is_stream
from lspool_cli.formats import tu
from lspool_cli.formats.registry import FORMATS, Format, by_name, by_suffix


def output_format(path: str | Path, name: str | None) -> Format:
    if name:
        return by_name(name, "--to")
    if is_stream(path) and not by_suffix(path):
        return FORMATS["graphml"]
    if (format := by_suffix(path)) is None:
        raise UsageError(f"its name gives no format; add --to with one of {', '.join(FORMATS)}", path)
    return format


def write_graph(graph: Graph, path: str | Path, format: Format, outputs: Outputs) -> list[str]:
    """Returns what the format could not hold."""
    if format.name == "tu" and not is_stream(path) and suffix_of(path) != ".zip":
        with outputs.folder(Path(path), tu.PYG_CACHES) as folder:
            tu.write_folder(graph, folder, real_path(path).name)
    else:
        with outputs.file(path) as file:
            if format.name == "tu" and not is_stream(path):
                tu.write_zip(graph, file, Path(path).stem)
            else:
                format.write(graph if "dataset" in format.holds else graph.flattened(), file)
    return format.losses(graph)


def write_each(graph: Graph, path: Path, format: Format, outputs: Outputs) -> list[str]:
    """Writes a dataset as a folder with a file for each graph."""
    suffix, taken = format.suffixes[0], set()
    with outputs.folder(path) as folder:
        for number, name in enumerate(graph.graph_names):
            stem = quote(name, safe=" ").replace(".", "%2E")[:200]
            while stem.lower() in taken:  # some file systems ignore case
                stem += f"_{number + 1}"
            taken.add(stem.lower())
            with open(folder / f"{stem}{suffix}", "wb") as file:
                format.write(graph.subset(np.array([number])), file)
    return format.losses(graph.subset(np.array([0])))
