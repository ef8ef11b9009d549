"""A SMILES file: on each line a molecule, perhaps its name, and after tabs any further values."""

import re

import numpy as np
import polars as pl

from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.source import Source
from lspool_cli.io.formats import edgelist
from lspool_cli.io.tables.molecules import SMILES, parse_smiles
from lspool_cli.io.tables.table import Table
from lspool_cli.io.values import infer_type

LINE = r"^(\S+(?: \|[^|]*\|)?)\s*(.*)$"  # the part between bars is the extension of CXSMILES


def read(source: Source) -> Graph:
    """With a header, it is a table like any other."""
    lines = pl.Series(source.text().splitlines(), dtype=pl.String).str.strip_chars()
    numbers = np.flatnonzero(((lines != "") & ~lines.str.starts_with("#")).to_numpy())
    if len(numbers) and any(map(SMILES.fullmatch, re.split(r"[\s,;]", lines[int(numbers[0])]))):
        return edgelist.read(source)
    smiles, rest = lines.gather(numbers).str.extract_groups(LINE).struct.unnest()
    cells = rest.str.split("\t")
    name, *others = (
        cells.list.get(n, null_on_oob=True).replace("", None) for n in range(cells.list.len().to_numpy().max(initial=1))
    )
    columns = {"smiles": smiles, "name": name} | {f"column_{n}": infer_type(own) for n, own in enumerate(others, 3)}
    return parse_smiles(Table(source.name, [smiles], numbers + 1, "SMILES"), columns, "smiles")
