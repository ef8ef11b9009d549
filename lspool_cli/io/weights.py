"""Takes the edges' weights from one of their attributes, by one rule for every format."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.text import count_of, list_names
from lspool_cli.graph.columns import Columns, find, match_column
from lspool_cli.graph.graph import Graph, Terms
from lspool_cli.graph.roles import COST_NAMES, LIKE_COST
from lspool_cli.io.values import MARKERS, Notation, blank_words, floats

RowError = Callable[[str, int], LspoolError]  # makes an error from its cause and its row
NO_WEIGHT = re.compile(r"(?i)^(?:key|label|osmid|(?:edge_attr|label)_\d+)$|(?:^|[ _])id$")


def find_weight(columns: Columns, asked: str | None, file: str, others: Sequence[str] = ()) -> str | None:
    """The attribute that is the weight, given --weight-column. If none is called weight, one of `others` may be."""
    if asked is None:
        other = find(columns, *others)
        return find(columns, "weight") or (
            other if other and (are_numbers(columns[other]) or not columns[other].count()) else None
        )
    if asked.lower() == "none":
        return None
    if (name := match_column(columns, asked)) not in columns:
        raise LspoolError(f"--weight-column {asked} is not among the edge attributes ({list_names(columns)})", file)
    return name


def are_numbers(cells: pl.Series) -> bool:
    present = blank_words(cells, MARKERS)
    return 0 < floats(present).count() == present.count()


def parse_weights(cells: pl.Series, error: RowError, notation: Notation | None = None) -> tuple[Floats, int]:
    """The weights, and how many are missing. A missing weight is 1, however the file spells it."""
    values = floats(cells, notation).fill_nan(None)
    if values.has_nulls():
        cells = blank_words(cells, MARKERS) if cells.dtype == pl.String else values
    weight, is_missing = values.to_numpy(), cells.is_null().to_numpy() if cells.has_nulls() else False
    if (is_bad := ~(np.isfinite(weight) | is_missing)).any():
        word = cells[row := int(is_bad.argmax())]
        if re.fullmatch(r"[-+]?\d*[.,][\d.,]+", str(word)):
            raise error(f"the weight {word!r} is ambiguous: write all decimals with a point, and no other mark", row)
        raise error(f"the weight {word!r} is not a finite number; fix it, or use --weight-column", row)
    return np.where(is_missing, 1.0, weight) if cells.has_nulls() else weight, cells.null_count()


def set_rivals_aside(columns: Columns) -> Columns:
    """Renames an attribute that is called weight and is not the weight."""
    return {f"original_{name}" if name.lower() == "weight" else name: column for name, column in columns.items()}


def take_weight(graph: Graph, name: str | None, error: RowError) -> Graph:
    """Makes an edge attribute the weight, with notes on it."""
    cells = graph.edge_data[name] if name else None
    weight, missing = parse_weights(cells, error) if cells is not None else (None, 0)
    others = set_rivals_aside({key: column for key, column in graph.edge_data.items() if key != name})
    graph = replace(graph, weight=None if missing == graph.edge_count else weight, edge_data=others)
    taken = None if graph.weight is None else name
    graph = replace(graph, terms=name_weight(graph.terms, taken)).with_notes(*describe_weights(taken, missing, others))
    return graph if name is None or cells is None else keep_cost(graph, name, cells)


def name_weight(terms: Terms, column: str | None) -> Terms:
    """A column without a header has no name to show."""
    return terms if column is None or column.startswith("column_") else terms._replace(weight=column)


def keep_cost(graph: Graph, name: str, cost: pl.Series) -> Graph:
    """A weight that is named like a cost of travel is one. Its values stay an attribute too, for the routes."""
    if not LIKE_COST.fullmatch(name):
        return graph
    return replace(graph, edge_data=graph.edge_data | {name: cost}, legend=replace(graph.legend, cost=name))


def describe_weights(name: str | None, missing: int, attributes: Columns) -> list[str]:
    """Says for the summary where the weights came from, or else which attributes could have been the weight."""
    if name is not None:
        gaps = [f"{count_of(missing, 'edge')} without a weight, taken as 1"] if missing else []
        return [f"edge weights from {name.replace('column_', 'column ')}", *gaps]
    numeric = [key for key, column in attributes.items() if column.dtype.is_numeric()]
    rivals = [key for key in numeric if not NO_WEIGHT.search(key) and key.lower() not in COST_NAMES]
    offer = f"{'one of ' * (len(rivals) > 1)}{list_names(rivals, 4)}"
    return [f"unweighted (--weight-column can take the weights from {offer})" if rivals else "unweighted"]
