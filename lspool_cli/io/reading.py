"""Reads a path as a graph: finds its format, and attaches any node table."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import cycle
from pathlib import Path

import polars as pl

from lspool_cli.core.errors import LspoolError, UsageError, about
from lspool_cli.core.text import list_names
from lspool_cli.core.threads import in_parallel
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files import archives, walking
from lspool_cli.io.files.archives import Place
from lspool_cli.io.files.source import STDIO, Source, bare_name, near_match, no_such_file, suffix_of
from lspool_cli.io.formats import load_format, ogb
from lspool_cli.io.formats.lookalikes import refuse_foreign, refuse_lookalike
from lspool_cli.io.legend import take_legend
from lspool_cli.options.formats import (
    DEFAULT_INPUT,
    DEFAULT_OUTPUT,
    FORMATS,
    READ,
    WRITTEN,
    Format,
    by_suffix,
    input_named,
)
from lspool_cli.options.reading import ReadOptions

SIGNATURE_BYTES = 1 << 14  # room for the comments that open a file
FOR_EVERY_FORMAT = {"format", "node_table", "node_key"}
EDGE_TABLES = ("edgelist", "csv", "tsv", "parquet")


def read_graph(path: str | Path, options: ReadOptions, strict: bool = True) -> Graph:
    """The graph or dataset at `path`. If `strict`, an option that its format has no use for is an error."""
    return read_dataset([str(path)], options, strict)


def read_dataset(paths: list[str], options: ReadOptions, strict: bool = True) -> Graph:
    """Several inputs as one dataset, whose graphs are named after their files."""
    files = [file for path in paths for file in (graph_files(Path(path)) if is_collection(path) else [path])]
    parts = [_read_input(file, options, len(files) == 1) for file in files]
    if strict:
        _check_options(options, [FORMATS[part.format or ""] for part in parts])
    stems = [bare_name(file).stem for file in files]
    for number, (part, name) in enumerate(zip(parts, stems if len(set(stems)) == len(stems) else files, strict=True)):
        if len(parts) > 1:
            names = pl.Series([name]) if part.graph_count == 1 else f"{name}/" + part.graph_names
            parts[number] = replace(part, graph_names=names)
    graph = Graph.join(parts)
    return graph if options.node_table is None else add_node_tables(graph, options.node_table, options)


def read_parts(paths: Sequence[str], options: ReadOptions) -> Graph:
    """For --one-graph: the files of one edge table."""
    from lspool_cli.io.tables.parts import split_sources
    from lspool_cli.io.tables.reading import read_rows

    sources = in_parallel(lambda path: Source.load(path, options), paths)
    format, rows = find_table_format(sources), split_sources(sources, are_parts=True)
    del sources
    graph = replace(read_rows(rows, options), format=format.name)
    return graph if options.node_table is None else add_node_tables(graph, options.node_table, options)


def find_table_format(sources: Sequence[Source]) -> Format:
    """The format of an edge table that can be read in parts and pieces. It refuses any other."""
    from lspool_cli.io.formats.triples import holds_triples

    formats, options = [], sources[0].options
    for source in sources:
        formats.append(format := input_named(options.format) if options.format else _detect_format(source))
        if format.name not in EDGE_TABLES or archives.is_archive(source.data) or holds_triples(source):
            raise source.error("only an edge table in CSV, Parquet or plain text can be read in parts; save it as one")
        if format.name != "parquet" and not (options.format or options.columns or options.header is not None):
            refuse_lookalike(source)
    _check_options(options, formats)
    return formats[0]


def is_collection(path: str | Path) -> bool:
    """Whether this is a folder of several inputs, rather than a file or the folder of one dataset."""
    return str(path) != STDIO and os.path.isdir(path) and not _is_one_input(Path(path))


def graph_files(folder: Path) -> list[str]:
    """The graph files and datasets in a folder and below it. Hidden files, documents and node tables are left out."""
    if not (found := walking.walk(folder, _is_one_input)):
        raise LspoolError("this folder holds no graph files", folder)
    return list(map(str, found))


def input_files(path: str | Path) -> list[str | Path]:
    """Every file that reading `path` opens."""
    if str(path) == STDIO:
        return []
    if is_collection(path):
        return [path, *(file for entry in graph_files(Path(path)) for file in input_files(entry))]
    members = [file for format, main in _datasets(Path(path)) for file in load_format(format).members(main).values()]
    edges = walking.edges_with_nodes(Path(path)) or Path(path)
    beside = [file for file in (edges, walking.node_table_beside(edges)) if file and file != Path(path)]
    return [path, *map(str, members or beside)]


def output_named_after(input: str, path: Path) -> tuple[Path, Path]:
    """Returns `path`, which has the input's name, without its suffixes, and with that of the input's own format."""
    dataset = next((format for format, _ in _datasets(Path(input))), None)
    ending = Path(dataset.main).stem.lstrip("*") if dataset and dataset.main else ""
    stem = path if os.path.isdir(input) else path.with_name(bare_name(path).stem.removesuffix(ending) or path.name)
    if dataset in WRITTEN:
        return stem, stem
    is_written = (by_suffix(suffix_of(path)) or DEFAULT_INPUT) in WRITTEN and suffix_of(path) not in archives.TARS
    return stem, path if is_written and not os.path.isdir(input) else Path(f"{stem}{DEFAULT_OUTPUT.suffixes[0]}")


def is_bare_name(path: str | Path) -> bool:
    """Whether this names no file, and could name a public dataset."""
    return not os.path.lexists(path) and re.fullmatch(r"[A-Za-z][\w-]*", str(path)) is not None


def _datasets(place: Place) -> list[tuple[Format, Place]]:
    return [
        (format, main)
        for format in READ
        if format.main
        for main in (walking.main_files(place, format.main) if place.is_dir() else [place])
        if fnmatchcase(main.name, format.main) and load_format(format).members(main)
    ]


def _is_one_input(folder: Place) -> bool:
    return bool(_datasets(folder) or walking.edges_with_nodes(folder)) or ogb.is_typed(folder)


def _read_input(path: str, options: ReadOptions, is_alone: bool) -> Graph:
    wanted = input_named(options.format) if options.format else None
    place = _fetch_dataset(path, wanted) if is_bare_name(path) else Path(path)
    if path == STDIO or not place.is_dir():
        source = Source.load(path, options)
        format = wanted or _detect_format(source)
        if not archives.is_archive(source.data) or _format_by_signature(source):  # some formats are zips inside
            return _read_file(source, format, is_named=is_alone)
        return _read_folder(archives.unpack_archive(source.data, source.name), wanted, options)
    return _read_folder(place, wanted, options)


def _read_folder(folder: Place, wanted: Format | None, options: ReadOptions) -> Graph:
    """The one graph or dataset in a folder or an archive."""
    if ogb.is_typed(folder):
        raise LspoolError("this OGB dataset has several types of node or edge, which lspool does not read", folder)
    found = [main for _, main in _datasets(folder)] or walking.walk(folder, lambda inner: bool(_datasets(inner)))
    if len(found) != 1:
        held = f"{len(found):,} files that could be graphs ({list_names((file.name for file in found), 3)})"
        raise LspoolError(f"it holds {held}; unpack it if it is an archive, and name one", folder)
    if found[0].is_dir():
        return _read_folder(found[0], wanted, options)
    source = Source.load(found[0], options)
    return _read_file(source, wanted or _detect_format(source), is_named=False)


def _read_file(source: Source, format: Format, is_named: bool) -> Graph:
    """If the user named just this file, the node table beside it is left alone."""
    if format.main and not (source.place and any(found == format for found, _ in _datasets(source.place))):
        raise source.error(f"no {format.name} dataset is here: expected {format.main} and the files that go with it")
    graph = replace(load_format(format).read(source), format=format.name)
    with about(source.name):
        graph = take_legend(graph)
    if source.options.node_table or not (nodes := source.place and walking.node_table_beside(source.place)):
        return graph
    if is_named:
        return graph.with_notes(f"{nodes.name} was not read (add --node-table to read it)")
    return add_node_tables(graph, [nodes], source.options)


def add_node_tables(graph: Graph, files: Sequence[str | Place], options: ReadOptions) -> Graph:
    from lspool_cli.io.tables import nodetable
    from lspool_cli.io.tables.plain import load_table

    own = set(graph.node_data)
    for file, key in zip(files, cycle(options.node_key or [None])):
        source = Source.load(file, ReadOptions(encoding=options.encoding))
        table = load_table(source, advice="rename the sheet that lists the nodes to Nodes")
        graph = nodetable.attach(graph, table, options, key, graph.node_data.keys() - own)
    return graph


def _fetch_dataset(name: str, wanted: Format | None) -> Path:
    """A name is downloaded unasked only if it has a capital, as most public ones do, and is like no file here."""
    format = next(format for format in READ if format.fetches)
    if wanted in (None, format) and (folder := load_format(format).cache_path(name)):
        return folder
    if wanted == format or (wanted is None and not name.islower() and not near_match(name)):
        return load_format(format).fetch(name)
    raise no_such_file(name, f"to download a public dataset of this name, add --from {format.name}")


def _detect_format(source: Source) -> Format:
    refuse_foreign(source)
    for format, _ in _datasets(source.place) if source.place else ():
        return format
    return _format_by_signature(source) or by_suffix(suffix_of(source.name)) or DEFAULT_INPUT


def _format_by_signature(source: Source) -> Format | None:
    head = source.data[:SIGNATURE_BYTES]
    return next((f for f in reversed(FORMATS.values()) if f.signature and re.match(f.signature, head)), None)


def _check_options(options: ReadOptions, formats: list[Format]) -> None:
    formats = list(dict.fromkeys(formats))
    used = FOR_EVERY_FORMAT.union(
        *(format.reads for format in formats), ["encoding", "missing"] * bool(options.node_table)
    )
    if unused := [name for name in options.given() if name not in used]:
        kinds = list_names(format.name for format in formats)
        raise UsageError(f"{options.flag(unused[0])} has no effect on {kinds} input; leave it out")
