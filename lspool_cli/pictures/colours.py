"""What colours a picture: the clusters, or an attribute with its legend."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats, Index, divide
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.assignment import largest_in_rows
from lspool_cli.graph.columns import as_numbers, list_names
from lspool_cli.graph.csr import Csr, one_hot
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import Role, node_roles
from lspool_cli.pictures.plane import Points

HUES = (
    *("#3b75af", "#ef8636", "#4c9f50", "#d1434b", "#8d69b8", "#e5bf2e", "#3fb8c4", "#dd7fbb", "#8c5a44"),
    *("#a3c04a", "#28407d", "#f5b38a", "#1f6e63", "#92244f", "#9cc3ec", "#8a8420", "#c7aee6", "#8fd9b3"),
)
MISSING, OTHER = "#d4d4d4", "#8b8f96"
PICKED_HUES = 3000  # picking is quadratic, so any smaller clusters take the hues in turn
SHADES = 64  # of a quantity; the eye tells no more apart


@dataclass(frozen=True)
class Colouring:
    """Colours are places in `palette`, whose last entry, −1, is for a node without a value or a cluster."""

    palette: tuple[str, ...] = (*HUES, MISSING)
    attribute: str | None = None
    nodes: Index | None = None  # each original node's colour, unless it takes its cluster's
    categories: tuple[str, ...] = ()  # what the first colours stand for
    span: tuple[float, float] | None = None  # the quantities at the two ends of the palette

    def of_clusters(self, members: Csr, points: Points, sizes: Floats) -> tuple[Index, Csr | None]:
        """Each cluster's colour, and for categories how much of it has each. `members` is clusters × nodes."""
        if self.nodes is None:
            return _far_apart(points, sizes), None
        if self.span is None:
            slices = members @ one_hot(self.nodes % len(self.palette), len(self.palette))
            slices.sort_indices()
            return largest_in_rows(slices), slices
        known = self.nodes >= 0
        return divide(members @ (self.nodes * known), members @ known, -1).round().astype(np.int64), None

    @property
    def legend(self) -> list[tuple[str, str]]:
        """Each colour that has a name, and the name."""
        has_gaps = self.nodes is not None and (self.nodes < 0).any()
        return [*zip(self.palette, self.categories, strict=False), *([(MISSING, "no value")] if has_gaps else [])]


def colouring_of(graph: Graph, attribute: str | None) -> Colouring:
    if attribute is None:
        return Colouring()
    if attribute not in graph.node_data:
        raise LspoolError(
            f"--color-by {attribute} is not a node attribute; the nodes have {list_names(graph.node_data)}"
        )
    column = graph.node_data[attribute]
    numbers = None if column.dtype == pl.Boolean else as_numbers(column)
    if numbers is None or _holds_codes(numbers, node_roles(graph)[attribute]):
        return _by_category(attribute, column)
    return _by_quantity(attribute, numbers.cast(pl.Float64).to_numpy())


def _holds_codes(numbers: pl.Series, role: Role) -> bool:
    """Whole numbers are categories if they are few, are labels, or count up from 0 or 1 and are much repeated."""
    values = numbers.drop_nulls().drop_nans().unique().sort().to_numpy()
    if not (np.isfinite(values) & (values == np.round(values))).all():
        return False
    if len(values) <= len(HUES):
        return True
    is_numbering = values[0] in (0, 1) and (np.diff(values) == 1).all()
    return len(values) <= numbers.count() / 5 and bool(is_numbering or role == Role.LABEL)


def _by_category(attribute: str, column: pl.Series) -> Colouring:
    """The commonest values get a colour each, and the rest share one."""
    column = (column.fill_nan(None) if column.dtype.is_float() else column).alias("value")
    counts = column.drop_nulls().value_counts().sort("count", "value", descending=[True, False])
    shown = counts["value"][: len(HUES)].sort()
    place = column.replace_strict(shown, range(len(shown)), default=len(shown), return_dtype=pl.Int64)
    names, rest = shown.cast(pl.String).to_list(), len(counts) - len(shown)
    names += [f"{rest:,} other{'s' * (rest > 1)}"] if rest else []
    palette = (*HUES[: len(shown)], OTHER, MISSING)
    return Colouring(palette, attribute, np.where(column.is_null().to_numpy(), -1, place.to_numpy()), tuple(names))


def _by_quantity(attribute: str, values: Floats) -> Colouring:
    from matplotlib import colormaps, colors

    known = np.isfinite(values)
    low, high = (float(values[known].min()), float(values[known].max())) if known.any() else (0.0, 0.0)
    shade = np.where(
        known, divide(values / 2 - low / 2, high / 2 - low / 2) * (SHADES - 1), -1
    )  # halves cannot overflow
    palette = map(colors.to_hex, colormaps["viridis"](np.linspace(0, 1, SHADES)))
    return Colouring((*palette, MISSING), attribute, shade.round().astype(np.int64), span=(low, high))


def _far_apart(points: Points, sizes: Floats) -> Index:
    """From the largest down, each cluster takes the hue whose nearest use is farthest away."""
    colour, order = np.zeros(len(points), np.int64), np.lexsort((points.real, -sizes))
    colour[order], large = np.arange(len(points)) % len(HUES), order[:PICKED_HUES]
    nearest_use = np.full((len(HUES), len(large)), np.inf)
    for rank, cluster in enumerate(large.tolist()):
        hue = colour[cluster] = nearest_use[:, rank].argmax()
        nearest_use[hue] = np.minimum(nearest_use[hue], np.abs(points[large] - points[cluster]))
    return colour
