"""Finds a TU dataset's files: in a folder, in a zip, or by name through PyTorch Geometric."""

import io
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import redirect_stdout
from itertools import islice
from pathlib import Path, PurePosixPath

from lspool_cli.core.columns import listing
from lspool_cli.core.errors import LspoolError
from lspool_cli.files.source import Source, cache_folder, inflation_limit, too_inflated

EDGES = "_A.txt"
LEGEND = "lspool.json"
PARTS = [
    "A.txt",
    "graph_indicator.txt",
    *(f"{place}_{kind}.txt" for place in ("node", "edge", "graph") for kind in ("labels", "attributes")),
    LEGEND,
]
ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)


def edge_files(folder: Path) -> list[Path]:
    """The `_A.txt` files in a folder or its `raw/`; or else those of its only entry, as in a PyG root."""
    found = [
        path for place in (folder, folder / "raw") for path in sorted(place.glob(f"*{EDGES}")) if _is_dataset(path)
    ]
    entries = [] if found or not folder.is_dir() else list(islice(folder.iterdir(), 2))
    return edge_files(entries[0]) if len(entries) == 1 and not entries[0].is_symlink() else found


def stands_for_dataset(folder: Path) -> bool:
    return folder.is_dir() and bool(edge_files(folder))


def _is_dataset(edges: Path) -> bool:
    return not edges.name.startswith(".") and sum(map(Path.exists, siblings(edges).values())) > 1


def siblings(edges: Path) -> dict[str, Path]:
    return {part: edges.with_name(f"{edges.name.removesuffix(EDGES)}_{part}") for part in PARTS}


def member_files(path: Path) -> list[Path]:
    """The files of the TU dataset that a folder or an `_A.txt` file stands for, if any."""
    found = edge_files(path) if path.is_dir() else [path] if path.name.endswith(EDGES) and _is_dataset(path) else []
    return [file for edges in found for file in siblings(edges).values() if file.exists()]


def from_folder(path: Path, source: Source) -> dict[str, Source]:
    edges = _only([file for file in member_files(path) if file.name.endswith(EDGES)], source)
    return {part: Source.load(file, source.options) for part, file in siblings(Path(edges)).items() if file.exists()}


def from_zip(source: Source) -> dict[str, Source]:
    try:
        with zipfile.ZipFile(io.BytesIO(source.data)) as archive:
            names = [name for name in archive.namelist() if not PurePosixPath(name).name.startswith(".")]
            stem = _only([name for name in names if name.endswith(EDGES)], source).removesuffix(EDGES)
            members = {part: archive.getinfo(f"{stem}_{part}") for part in PARTS if f"{stem}_{part}" in names}
            limit = inflation_limit(len(source.data))
            if sum(member.file_size for member in members.values()) > limit:
                raise too_inflated(source.name, limit)
            return {
                part: Source(f"{source.name}:{PurePosixPath(m.filename).name}", archive.read(m), source.options)
                for part, m in members.items()
            }
    except ZIP_FAULTS:
        raise source.error("the zip file is truncated, corrupt or encrypted; fetch it again") from None


def _only(found: Iterable[object], source: Source) -> str:
    names = [str(name) for name in found]
    if not names:
        raise source.error(f"no TU dataset here: expected NAME{EDGES} beside NAME_graph_indicator.txt")
    if len(names) > 1:
        raise source.error(f"several TU datasets are here ({listing(names, 3)}); name the folder of one")
    return names[0]


def is_dataset_name(path: Path) -> bool:
    return not path.exists() and re.fullmatch(r"[A-Za-z][\w-]*", str(path)) is not None


def downloaded(name: str) -> Path:
    """The cached folder of a public TU dataset."""
    cache = cache_folder("tu")
    if not edge_files(cache / name):
        from torch_geometric.datasets import TUDataset

        try:
            with redirect_stdout(sys.stderr):
                TUDataset(str(cache), name)
        except Exception:  # PyG passes on whatever its network and archive libraries raise
            raise LspoolError("no such file, and no TU dataset of this name could be downloaded", name) from None
    return cache / name
