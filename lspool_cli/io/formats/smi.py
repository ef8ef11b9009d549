"""A SMILES file: on each line a molecule, and then perhaps its name. With a header, it is read as a table."""

import numpy as np
import polars as pl

from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.source import Source
from lspool_cli.io.formats import edgelist
from lspool_cli.io.tables.molecules import SMILES, parse_smiles
from lspool_cli.io.tables.table import Table


def read(source: Source) -> Graph:
    lines = {n: line.split(None, 1) for n, line in enumerate(source.text().splitlines(), 1) if line.strip()}
    lines = {number: cells for number, cells in lines.items() if not cells[0].startswith("#")}
    if lines and next(iter(lines.values()))[0].lower() in SMILES:
        return edgelist.read(source)
    smiles, names = (
        pl.Series([cells[n].strip() if n < len(cells) else None for cells in lines.values()], dtype=pl.String)
        for n in (0, 1)
    )
    return parse_smiles(
        Table(source.name, [smiles], np.array(list(lines), np.int64), "SMILES"),
        {"smiles": smiles, "name": names},
        "smiles",
    )
