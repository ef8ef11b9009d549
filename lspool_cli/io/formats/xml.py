"""What GraphML and GEXF share: a pass of the standard XML parser, and attributes as typed keys with defaults.

Nothing is fetched, and entities and nesting are bounded.
"""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, NoReturn
from xml.parsers import expat

import numpy as np
import polars as pl

from lspool_cli.core import limits
from lspool_cli.graph.columns import Columns, concatenate_series, spread_values
from lspool_cli.io.declared import TRUTH
from lspool_cli.io.files.source import Source
from lspool_cli.io.values import infer_type

Attributes = dict[str, str]

TYPES: dict[str, type[pl.DataType]] = {
    **dict.fromkeys(("int", "long", "integer", "short", "byte"), pl.Int64),
    **dict.fromkeys(("float", "double"), pl.Float64),
    **dict.fromkeys(("boolean", "bool"), pl.Boolean),
}
GUESSED = "guessed"  # the type of a value that no key declares, where it is likely to be a number


class XmlScanner(ABC):
    """One pass over a document. A format defines `start` and `end`, which run for every tag and so should do little."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.parser = expat.ParserCreate("utf-8" if source.options.encoding else None, intern=None)
        self.texts: list[str] = []  # the pieces of text since the format last cleared this list
        self.seen_names: set[str] = set()

    @abstractmethod
    def start(self, tag: str, attributes: Attributes) -> None: ...

    @abstractmethod
    def end(self, tag: str) -> None: ...

    def scan(self) -> None:
        source, parser = self.source, self.parser
        data = source.text().encode(errors="replace") if source.options.encoding else source.data
        if late := re.match(rb"(\s+)(<\?xml[^>]*>)", data):  # the declaration must be first; this keeps line numbers
            data = late[2] + late[1] + data[late.end() :]
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self.start, self.end
        parser.CharacterDataHandler, parser.EntityDeclHandler = self.texts.append, self._check_entity
        parser.SkippedEntityHandler = lambda name, _: self.refuse(f"the entity &{name}; is not defined in the file")
        try:
            parser.Parse(data, True)
        except expat.ExpatError as error:
            cause = expat.errors.messages[error.code]
            is_single_byte = re.match(rb"<\?[^>]*(?i:iso-|windows)", data[:99])
            if "encoding" in cause or ("invalid token" in cause and not is_single_byte):
                source.text()  # raises if the bytes are the cause
            is_cut = cause.startswith(("no element", "unclosed"))
            advice = "the file is empty or truncated" if is_cut else "export the file again, or mend it"
            raise source.error(f"not well-formed XML ({cause}); {advice}", error.lineno) from None
        except (LookupError, ValueError):
            self.refuse("the declared encoding is not one that XML parsers read; name it with --encoding")
        finally:
            del self.parser  # its handlers point back at this object, and that cycle would keep the file in memory

    def refuse(self, cause: str) -> NoReturn:
        raise self.source.error(cause, self.parser.CurrentLineNumber)

    def require(self, attributes: Attributes, name: str) -> str:
        if name not in attributes:
            self.refuse(f"this element lacks its {name} attribute")
        if not attributes[name]:
            self.refuse(f"this element has an empty {name}; give it one")
        return attributes[name]

    def check_limits(self, tag: str, attributes: Attributes, depth: int) -> None:
        """`depth` counts the elements around this one."""
        if depth >= limits.NESTING:
            self.refuse(f"the XML nesting is past the limit of {limits.NESTING} levels")
        self.seen_names.add(tag)
        self.seen_names.update(attributes)
        if len(self.seen_names) > limits.XML_NAMES:
            self.refuse(f"its kinds of tag and attribute are past the limit of {limits.XML_NAMES:,}")

    def _check_entity(self, name: str, _: object, value: str | None, *__: object) -> None:
        if value is None:
            self.refuse(f"the entity {name} is external, and lspool never fetches one")
        if len(value) > limits.XML_ENTITY_CHARACTERS or re.search(r"&(?!#|(?:amp|lt|gt|quot|apos);)", value):
            limit = f"{limits.XML_ENTITY_CHARACTERS:,} characters and no other entity"
            self.refuse(f"the entity {name} is past the expansion limit of {limit}")


class Key(NamedTuple):
    name: str
    type: str = "string"
    default: str | None = None
    line: int | None = None
    repeats: Literal["agree", "last", "sum", "join"] = "agree"  # what becomes of several values in one row


@dataclass(slots=True)
class Cells:
    """The values that a file gives under one key, each with its node, edge or graph and its line."""

    rows: list[int] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)

    def add(self, row: int, text: str, line: int) -> None:
        self.rows.append(row)
        self.texts.append(text)
        self.lines.append(line)


@dataclass(slots=True)
class Values:
    """What a file says about all its nodes, all its edges or all its graphs."""

    by_id: defaultdict[str, Cells] = field(default_factory=lambda: defaultdict(Cells))  # under the id of a key
    by_key: defaultdict[Key, Cells] = field(default_factory=lambda: defaultdict(Cells))  # in the format's own terms


Owner = tuple[Values, int]  # a node, an edge or a graph, as its table and its row
KeyedCells = Sequence[tuple[Key, Cells]]


def build_columns(source: Source, found: KeyedCells, count: int) -> Columns:
    """Keys that share a name share a column. If they disagree about a row, the later name gains an underscore."""
    if len(found) * count > limits.TABLE_CELLS:
        raise source.error(
            f"{len(found):,} attributes would fill a table past the limit of {limits.TABLE_CELLS:,} values; remove some"
        )
    columns: Columns = {}
    for key, cells in found:
        if not cells.rows and key.default is None:
            continue
        column = _spread(source, key, cells, count)
        for name in (key.name, f"{key.name}_"):
            first, second = _match_types(columns[name], column) if name in columns else (column, None)
            if second is None or not (first != second).any():
                columns[name] = first if second is None else first.fill_null(second)
                break
        else:
            raise source.error(f"several keys are called {key.name}, and their values differ; rename one", key.line)
    for key, _ in found:
        if key.default is not None:
            default = _convert(source, key, Cells([0], [key.default], [key.line or 0]))
            column, default = _match_types(columns[key.name], default)
            columns[key.name] = column.fill_null(default[0]) if default.count() else column
    return columns


def line_of(found: KeyedCells, name: str | None, row: int) -> int | None:
    """The line that gives this row its value under this name."""
    named = [(key, cells) for key, cells in found if key.name == name]
    lines = [cells.lines[cells.rows.index(row)] for _, cells in named if row in cells.rows]
    return lines[0] if lines else next((key.line for key, _ in named), None)


def _match_types(first: pl.Series, second: pl.Series) -> tuple[pl.Series, pl.Series]:
    both = concatenate_series([first, second])
    return both.slice(0, len(first)), both.slice(len(first))


def _spread(source: Source, key: Key, cells: Cells, count: int) -> pl.Series:
    """One value for each row, or null."""
    values = _convert(source, key, cells)
    if len(cells.rows) == count and cells.rows == list(range(count)):
        return values
    rows = np.array(cells.rows, np.int64)
    if np.bincount(rows).max(initial=0) < 2:
        return spread_values(values, rows, count)
    if key.repeats in ("sum", "join"):
        merge = pl.col("value").sum() if key.repeats == "sum" else pl.col("value").str.join("; ")
        merged = pl.DataFrame({"row": rows, "value": values}).drop_nulls().group_by("row").agg(merge)
        return spread_values(merged["value"], merged["row"].to_numpy(), count)
    column = spread_values(values, rows, count)
    if key.repeats == "agree" and (differs := values.ne_missing(column.gather(rows))).any():
        line = cells.lines[np.flatnonzero(rows == rows[differs.arg_max()])[-1]]
        raise source.error(f"this node or edge is declared again with another {key.name}; keep one of the values", line)
    return column


def _convert(source: Source, key: Key, cells: Cells) -> pl.Series:
    """The texts in the key's type. A blank number or boolean is missing, and so is Gephi's `null`."""
    text = pl.Series(cells.texts, dtype=pl.String)
    if key.type not in TYPES:
        return infer_type(text) if key.type == GUESSED else text
    dtype = TYPES[key.type]
    if dtype == pl.Boolean and TRUTH.keys() >= set(cells.texts):
        return pl.Series([TRUTH[word] for word in cells.texts], dtype=pl.Boolean)
    if dtype != pl.Boolean and not (values := text.cast(dtype, strict=False)).has_nulls():
        return values
    text = text.str.strip_chars().str.to_lowercase().replace(["", "null"], None)
    if dtype == pl.Boolean:
        values = text.replace_strict(TRUTH, default=None, return_dtype=pl.Boolean)
    elif (values := text.cast(dtype, strict=False)).null_count() > text.null_count():
        if dtype == pl.Int64 and text.str.contains(r"^-?\d+$").all():  # too large for 64 bits
            return text
        values = pl.Series([_parse_float(item) for item in text.to_list()], dtype=pl.Float64)
    if (bad := values.is_null() & text.is_not_null()).any():
        place = bad.arg_max() or 0
        cause = f"{key.name} is declared {key.type} but is {cells.texts[place]!r}; fix one of them"
        raise source.error(cause, cells.lines[place])
    return values


def _parse_float(text: str | None) -> float | None:
    """graph-tool writes floats in hexadecimal."""
    try:
        return None if text is None else float.fromhex(text) if "0x" in text else float(text)
    except (ValueError, OverflowError):
        return None
