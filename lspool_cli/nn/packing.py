"""How PyG's `TUDataset` packs a dataset's columns into one matrix, and the way back.

The attributes come first, if they were asked for. Then each label is one-hot, from its least value to its greatest.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl

from lspool_cli.core.errors import LspoolError
from lspool_cli.core.text import list_names
from lspool_cli.graph.columns import LABEL, Columns

ATTRIBUTE = r"attribute_\d+"
LOADER_FLAGS = {"x": "use_node_attr", "edge_attr": "use_edge_attr"}


class Span(NamedTuple):
    name: str
    width: int = 1
    least: int | None = None  # of a label; None for an attribute


Packing: TypeAlias = tuple[Span, ...]


def find_packing(columns: Columns, names: Sequence[str]) -> Packing:
    """Returns the packing in which `TUDataset` would pack the attributes and labels among `names`."""
    spans = [Span(name) for name in names if re.fullmatch(ATTRIBUTE, name)]
    for name in names:
        if re.fullmatch(LABEL, name) and columns[name].dtype == pl.Int64 and columns[name].count():
            values = columns[name].drop_nulls().to_numpy()
            spans.append(Span(name, int(values.max()) - int(values.min()) + 1, int(values.min())))
    return tuple(spans)


def unpack_matrix(columns: Columns, matrix: str, packing: Packing, wanted: Sequence[str]) -> Columns:
    """Adds the `wanted` columns that are missing, by unpacking `matrix`_0, `matrix`_1, … if those are there."""
    missing = [name for name in wanted if name not in columns]
    if not missing or f"{matrix}_0" not in columns or not set(missing) <= {span.name for span in packing}:
        return columns
    width = sum(re.fullmatch(rf"{matrix}_\d+", name) is not None for name in columns)
    labels = tuple(span for span in packing if span.least is not None)
    spans = next((spans for spans in (packing, labels) if sum(span.width for span in spans) == width), None)
    if spans is None:
        whole = sum(span.width for span in packing)
        raise LspoolError(f"the weights were trained on data whose {matrix} has {whole} columns, and this has {width}")
    if lacking := set(missing) - {span.name for span in spans}:
        raise LspoolError(
            f"the weights need {list_names(sorted(lacking), 3)}, which this {matrix} leaves out; "
            f"load the dataset with {LOADER_FLAGS[matrix]}=True"
        )
    found, start = {}, 0
    for name, count, least in spans:
        if name in missing:
            block = np.stack([columns[f"{matrix}_{start + n}"].to_numpy() for n in range(count)], 1)
            found[name] = pl.Series(block[:, 0] if least is None else block.argmax(1) + least)
        start += count
    return columns | found
