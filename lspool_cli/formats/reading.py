"""Reads a path as a graph: finds its format, and attaches any node table."""

import re
from dataclasses import replace
from pathlib import Path

import polars as pl

from lspool_cli.core.errors import LspoolError
from lspool_cli.core.graph import Graph
from lspool_cli.files.source import STDIO, Source, bare_name, suffix_of
from lspool_cli.formats import tu, tu_files
from lspool_cli.formats.registry import FORMATS, Format, by_name, by_suffix
from lspool_cli.options.reading import ReadOptions
from lspool_cli.tables import nodetable

SIGNATURES = {
    "graphml": rb"(?:\xef\xbb\xbf)?\s*<(?:\?xml|!--|!DOCTYPE|(?:\w+:)?graphml)|\xff\xfe<\0\?|\xfe\xff\0<\0\?",
    "mtx": rb"(?i)(?:\xef\xbb\xbf)?\s*%+ ?MatrixMarket",
    "parquet": rb"PAR1",
    "tu": rb"PK\x03\x04",
}
NOT_GRAPHS = (".md", ".rst", ".log", ".py", ".sh", ".yaml", ".yml", ".safetensors", ".png", ".svg", ".html", ".pdf")
OTHER_GRAPH_FORMATS = (".net", ".paj", ".gdf", ".xlsx", ".xls", ".ods", ".adjlist", ".sif", ".jsonl")


def read_graph(path: str | Path, options: ReadOptions, strict: bool = True) -> Graph:
    """The graph or dataset at `path`."""
    if tu_files.is_dataset_name(Path(path)) and options.format in (None, "tu"):
        path = tu_files.downloaded(str(path))
    format = by_name(options.format, "--from") if options.format else None
    if format in (None, FORMATS["tu"]) and tu_files.member_files(Path(path)):
        graph, format = tu.read(tu_files.from_folder(Path(path), Source(str(path), b"", options))), FORMATS["tu"]
    elif Path(path).is_dir():
        graph, format = read_dataset(graph_files(Path(path)), replace(options, node_table=None)), FORMATS["graphml"]
    else:
        source = Source.load(path, options)
        format = format or _detected(source)
        if format.read is None:
            raise source.error(f"lspool writes {format.name} but does not read it; save it as GraphML")
        graph = format.read(source)
    return replace(_with_node_table(graph, options), format=format.name)


def _with_node_table(graph: Graph, options: ReadOptions) -> Graph:
    if options.node_table is None:
        return graph
    return nodetable.attach(graph, Source.load(options.node_table, ReadOptions(encoding=options.encoding)))


def read_dataset(paths: list[str], options: ReadOptions) -> Graph:
    """Several inputs as one dataset, whose graphs are named after their files."""
    parts = [read_graph(path, replace(options, node_table=None)) for path in paths]
    stems = [bare_name(path).stem for path in paths]
    for number, (part, name) in enumerate(zip(parts, stems if len(set(stems)) == len(stems) else paths, strict=True)):
        if len(parts) > 1:
            names = pl.Series([name]) if part.graph_count == 1 else f"{name}/" + part.graph_names
            parts[number] = replace(part, graph_names=names)
    return _with_node_table(Graph.joined(parts), options)


def graph_files(folder: Path) -> list[str]:
    """The graph files and TU datasets in a folder and below it. Hidden files and documents are passed over."""

    def within(folder: Path) -> list[str]:
        found = []
        for path in sorted(folder.iterdir()):
            if path.name.startswith(".") or re.match(r"(?i)(readme|licen[cs]e)(\.|$)", path.name):
                continue
            if path.is_dir() and not path.is_symlink() and not tu_files.stands_for_dataset(path):
                found += within(path)
            elif tu_files.stands_for_dataset(path) or (path.is_file() and suffix_of(path) not in NOT_GRAPHS):
                found.append(str(path))
        return found

    if not (files := within(folder)):
        raise LspoolError("this folder holds no graph files", folder)
    return files


def input_files(path: str | Path) -> list[str | Path]:
    """Every file that reading `path` opens."""
    if str(path) == STDIO:
        return []
    members = tu_files.member_files(Path(path))
    return [path, *(members or (graph_files(Path(path)) if Path(path).is_dir() else []))]


def _detected(source: Source) -> Format:
    named = by_suffix(source.name)
    if suffix_of(source.name) in OTHER_GRAPH_FORMATS:
        raise source.error(f"lspool does not read {suffix_of(source.name)} files; save it as GraphML or CSV")
    if suffix_of(source.name) == ".safetensors":
        raise source.error("this is a model, not a graph; pass it with --weights")
    if named and named.read is None:
        return named
    signed = next((name for name, signature in SIGNATURES.items() if re.match(signature, source.data[:4096])), None)
    return FORMATS[signed] if signed else named or FORMATS["edgelist"]
