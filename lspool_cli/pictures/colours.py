"""What colours a picture: the clusters, or an attribute with its legend."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from lspool_cli.coarsen.distinctive import as_quantities
from lspool_cli.core.arrays import Floats, Index, divide, place_in_group
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.text import list_names
from lspool_cli.graph.assignment import largest_in_rows
from lspool_cli.graph.columns import match_column
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import node_roles
from lspool_cli.graph.sparse import Csr, one_hot
from lspool_cli.pictures.names import hash_names

HUES = (
    *("#3b75af", "#ef8636", "#4c9f50", "#d1434b", "#8d69b8", "#e5bf2e", "#3fb8c4", "#dd7fbb", "#8c5a44"),
    *("#a3c04a", "#28407d", "#f5b38a", "#1f6e63", "#92244f", "#9cc3ec", "#8a8420", "#c7aee6", "#8fd9b3"),
)
TINTS = tuple(  # each hue lighter, and then each darker
    "#" + bytes(round(0.65 * part + 0.35 * towards) for part in bytes.fromhex(hue[1:])).hex()
    for towards in (255, 0)
    for hue in HUES
)
MISSING, OTHER = "#d4d4d4", "#8b8f96"
SHADES = 64  # of a quantity; the eye tells no more apart


@dataclass(frozen=True)
class Colouring:
    """Colours are places in `palette`, whose last entry, −1, is for a node without a value or a cluster."""

    palette: tuple[str, ...] = (*HUES, *TINTS, MISSING)
    attribute: str | None = None
    nodes: Index | None = None  # each original node's colour, unless it takes its cluster's
    categories: tuple[str, ...] = ()  # what the first colours stand for
    span: tuple[float, float] | None = None  # the quantities at the two ends of the palette
    values: Floats | None = None  # each original node's quantity

    def of_clusters(self, members: Csr, names: pl.Series, parent: Index) -> tuple[Index, Csr | None]:
        """Each cluster's colour, and for categories how much of it has each. `members` is clusters × nodes."""
        if self.nodes is None:
            return _colour_names(names, parent), None
        if self.span is None:
            slices = members @ one_hot(self.nodes % len(self.palette), len(self.palette))
            slices.sort_indices()
            return largest_in_rows(slices), slices
        known = self.nodes >= 0
        return divide(members @ (self.nodes * known), members @ known, -1).round().astype(np.int64), None

    def average(self, members: Csr) -> Floats | None:
        """Each cluster's mean quantity, or NaN where no member has one."""
        if self.values is None:
            return None
        known = np.isfinite(self.values)
        return divide(members @ np.where(known, self.values, 0), members @ known, np.nan)

    @property
    def legend(self) -> list[tuple[str, str]]:
        """Each colour that has a name, and the name."""
        has_gaps = self.nodes is not None and (self.nodes < 0).any()
        return [*zip(self.palette, self.categories, strict=False), *([(MISSING, "no value")] if has_gaps else [])]


def colouring_of(graph: Graph, attribute: str | None) -> Colouring:
    if attribute is None:
        return Colouring()
    attribute = match_column(graph.node_data, attribute)
    if attribute not in graph.node_data:
        raise LspoolError(
            f"--color-by {attribute} is not a node attribute; the nodes have {list_names(graph.node_data)}"
        )
    column = graph.node_data[attribute]
    numbers = as_quantities(column, node_roles(graph)[attribute])
    return _by_category(attribute, column) if numbers is None else _by_quantity(attribute, numbers)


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
    share = divide(values / 2 - low / 2, high / 2 - low / 2)  # halves cannot overflow
    shade = np.where(known, share * (SHADES - 1), -1)
    palette = map(colors.to_hex, colormaps["viridis"](np.linspace(0, 1, SHADES)))
    return Colouring((*palette, MISSING), attribute, shade.round().astype(np.int64), span=(low, high), values=values)


def _colour_names(names: pl.Series, parent: Index) -> Index:
    """Each cluster's colour follows from its name, whatever its size, place or order.

    Where clusters of one parent want the same hue, the later names take the next free ones. Where there are more
    clusters than hues, they take its lighter and darker shades instead, so that no cluster changes another's hue.
    """
    hashes, numbers = hash_names(names), names.cast(pl.UInt32, strict=False).fill_null(2**32 - 1).to_numpy()
    wanted = np.where(numbers < len(HUES), numbers, hashes % len(HUES))  # numbered clusters take the hues in turn
    order, family = names.arg_sort().to_numpy(), parent.astype(np.int64) + 1
    colour, is_taken = wanted.copy(), np.zeros((family.max(initial=0) + 1) * len(HUES), bool)
    colour[order] += len(HUES) * (place_in_group((family * len(HUES) + wanted)[order]) % 3)
    waiting = order[np.bincount(family)[family[order]] <= len(HUES)]
    for step in range(len(HUES)):
        slots = family[waiting] * len(HUES) + (wanted[waiting] + step) % len(HUES)
        slots, first = np.unique(slots, return_index=True)
        winners, slots = first[~is_taken[slots]], slots[~is_taken[slots]]
        colour[waiting[winners]], is_taken[slots] = slots % len(HUES), True
        waiting = np.delete(waiting, winners)
    return colour
