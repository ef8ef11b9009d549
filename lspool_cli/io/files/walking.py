"""Finds the graph files in a folder or an archive, and the node tables that belong to them."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import match_column
from lspool_cli.io.files.archives import Place
from lspool_cli.io.files.source import suffix_of

NOT_GRAPHS = (".md", ".rst", ".log", ".py", ".sh", ".yaml", ".yml", ".safetensors", ".png", ".svg", ".html", ".pdf")
PASSED_OVER = re.compile(r"(?i)\.|__MACOSX$|~\$|(?:readme|licen[cs]e)(?:\.|$)")
KONECT_EXTRAS = re.compile(r"(?:meta|ent|rel)\.")  # beside its out.NAME
EDGES_WORD = re.compile(r"(?i)(?<![a-z])(?:edge|link|tie|arc|rel(?:ationship)?)s?([ _-]?list)?(?![a-z])")
TABLE_LAYOUTS = {"_delta_log": "a Delta", ".hoodie": "a Hudi", "metadata/*.metadata.json": "an Iceberg"}
NODE_WORDS = ("nodes", "node", "nodelist", "node_list", "node-list", "vertices")


def entries(folder: Place) -> list[Place]:
    """What a folder holds, in order, without hidden files and READMEs."""
    found = folder.iterdir() if folder.is_dir() else ()
    return sorted((entry for entry in found if not PASSED_OVER.match(entry.name)), key=lambda entry: entry.name)


def main_files(folder: Place, pattern: str) -> list[Place]:
    """The files of this name in a folder or its `raw/`; or else those of its only entry, as in a PyG root."""
    own = entries(folder)
    found = [file for file in [*own, *entries(folder / "raw")] if fnmatchcase(file.name, pattern)]
    return main_files(own[0], pattern) if not found and len(own) == 1 and not own[0].is_symlink() else found


def walk(folder: Place, is_one_input: Callable[[Place], bool]) -> list[Place]:
    """The graph files in a folder and below it, and the folders that are one input each."""
    found: list[Place] = []
    own = entries(folder)
    names = {entry.name for entry in own}
    node_tables = {_as_listed(table, names) for entry in own if (table := node_table_beside(entry))}
    is_konect = any(entry.name.startswith("out.") for entry in own)
    for entry in own:
        if entry.name in node_tables or (is_konect and KONECT_EXTRAS.match(entry.name)):
            continue
        if entry.is_dir():
            found += [entry] if is_one_input(entry) else [] if entry.is_symlink() else walk(entry, is_one_input)
        elif entry.is_file() and suffix_of(entry.name) not in NOT_GRAPHS:
            found.append(entry)
    return found


def list_parts(folder: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    """The parts of one table in a folder and below it. As for Spark, a name that starts with _ is none."""
    if layout := next((name for marker, name in TABLE_LAYOUTS.items() if any(folder.glob(marker))), None):
        cause = f"this is {layout} table, whose files may hold rows that were deleted; export it as plain Parquet"
        raise LspoolError(cause, folder)
    if folder.resolve() in above:
        raise LspoolError("this link leads back to a folder that holds it; remove it", folder)
    found = []
    for entry in walk(folder, lambda inner: True):
        if not ((entry.name.startswith("_") and "=" not in entry.name) or entry.name.endswith("._COPYING_")):
            found += list_parts(Path(str(entry)), (*above, folder.resolve())) if entry.is_dir() else [Path(str(entry))]
    return found


def node_table_beside(edges: Place) -> Place | None:
    """For `edges.csv`, `nodes.csv`; for `Quaker-Links.tsv`, `Quaker-Nodes.tsv`; and so on."""
    stem, dot, suffix = edges.name.rpartition(".")
    for match in islice(EDGES_WORD.finditer(stem), 2):
        cases = sorted((str.lower, str.title, str.upper), key=lambda case: case(match[0]) != match[0])
        for word in dict.fromkeys(case(word) for word in NODE_WORDS for case in cases):
            table = edges.parent / f"{stem[: match.start()]}{word}{stem[match.end() :]}{dot}{suffix}"
            if table.is_file():
                return table
    return None


def edges_with_nodes(folder: Place) -> Place | None:
    """The edge table of a folder that holds just that and its node table."""
    own = [entry for entry in entries(folder) if suffix_of(entry.name) not in NOT_GRAPHS]
    names = {entry.name for entry in own}
    for entry in own if len(own) == 2 else ():
        if (table := node_table_beside(entry)) and _as_listed(table, names) in names:
            return entry
    return None


def _as_listed(file: Place, names: set[str]) -> str:
    """A file's name as its folder lists it. A disk that ignores case finds `Nodes.csv` under `nodes.csv` too."""
    return file.name if file.name in names else match_column(names, file.name)
