"""Where a TU dataset's files are: beside one another, or on the web by way of PyTorch Geometric."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryFile

from lspool_cli.core.errors import LspoolError
from lspool_cli.io.files.archives import Place
from lspool_cli.io.files.source import cache_folder

EDGES, INDICATOR, LEGEND = "A.txt", "graph_indicator.txt", "lspool.json"
PARTS = [
    EDGES,
    INDICATOR,
    *(f"{place}_{kind}.txt" for place in ("node", "edge", "graph") for kind in ("labels", "attributes")),
    LEGEND,
]
CACHES = [f"processed/{name}.pt" for name in ("data", "pre_filter", "pre_transform")]  # PyG's, of a written folder


def members(main: Place) -> dict[str, Place]:
    """The files by the end of their names. An `_A.txt` that stands alone is no dataset."""
    files = {part: main.parent / f"{main.name.removesuffix(EDGES)}{part}" for part in PARTS}
    found = {part: file for part, file in files.items() if file.is_file()}
    return found if len(found) > 1 else {}


def cache_path(name: str) -> Path | None:
    folder = cache_folder("tu") / name
    return folder if members(folder / "raw" / f"{name}_{EDGES}") else None


def fetch(name: str) -> Path:
    """Downloads a public dataset, and returns its folder."""
    cache = cache_folder("tu")
    try:
        cache.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=cache).close()
    except OSError as error:
        cause = f"no such file, and the folder for downloads, {cache}, cannot be written ({error.strerror})"
        raise LspoolError(f"{cause}; set XDG_CACHE_HOME to another", name) from None
    from torch_geometric.datasets import TUDataset

    try:
        with redirect_stdout(sys.stderr):
            TUDataset(str(cache), name)
    except Exception:  # PyG passes on whatever its network and archive libraries raise
        raise LspoolError("no such file, and no TU dataset of this name could be downloaded", name) from None
    return cache / name
