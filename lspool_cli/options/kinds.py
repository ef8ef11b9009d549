"""The kinds of value that options take: how each is typed at the command line, and how it is checked."""

import math
import operator
import os
import re
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from fractions import Fraction
from typing import Any, NamedTuple, Protocol, runtime_checkable

from lspool_cli.core.errors import LspoolError, UsageError

AUTO = "auto"  # as a size: that which suits the purpose


class Kind(NamedTuple):
    typed: Any  # at the command line: bool, int, float or str; if it is repeatable, list[str] or `Listed`
    wanted: str  # completes "must be …"
    convert: Callable[[Any], Any]  # raises TypeError or ValueError; converting twice changes nothing
    names_file: bool = False

    def check(self, name: str, value: Any) -> Any:
        """The converted value, or an error that calls it by this name."""
        try:
            return self.convert(value)
        except (TypeError, ValueError):
            is_repeated = self.typed in (list[str], Listed) and isinstance(value, list)
            shown = " ".join(value) if is_repeated and set(map(type, value)) == {str} else value
            raise UsageError(f"{name} must be {self.wanted}, not {reprlib.repr(shown)}") from None


@runtime_checkable
class Weights(Protocol):
    """A `Model` that is loaded already, as the API takes one in place of its path."""

    @property
    def tensors(self) -> Any: ...

    @property
    def purpose(self) -> str: ...


def _instance(*types: type) -> Callable[[Any], Any]:
    def convert(value: Any) -> Any:
        if not isinstance(value, types):
            raise TypeError
        return value

    return convert


def _text(value: Any) -> str:
    """Columns, sheets and nodes may be named by a number."""
    if isinstance(value, bool):  # YAML reads yes and no so
        raise TypeError
    return value if isinstance(value, str) else str(operator.index(value))


def _items(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else [value]


def _names(value: Any) -> tuple[str, ...]:
    """One text is cut at its commas. The items of a list are names as they stand."""
    items = split_at_commas([value]) if isinstance(value, str) else map(_text, _items(value))
    return tuple(dict.fromkeys(items))


def _rules(value: Any) -> dict[str, str]:
    pairs = value.items() if isinstance(value, Mapping) else (item.rsplit("=", 1) for item in _names(value))
    rules: dict[str, str] = {}
    for name, rule in ((_text(name).strip(), _text(rule).strip()) for name, rule in pairs):
        if rules.setdefault(name, rule) != rule:
            raise UsageError(f"--aggregate gives {name} two rules, {rules[name]} and {rule}; keep one")
    return rules


def _path(value: Any) -> str:
    """An empty path is most often a shell variable that was never set."""
    if not (path := os.fsdecode(value)):
        raise ValueError
    return path


def _model(value: Any) -> Any:
    if isinstance(value, str) and value.isidentifier() and not os.path.exists(value):  # more like a column than a file
        raise LspoolError("no such file; --weights takes a model, and --weight-column names the edges' weights", value)
    return value if isinstance(value, Weights) else _path(value)


def _partition(value: Any) -> str | dict[str, str | None] | tuple[str | None, ...]:
    """A path, each node's group by its name, or the groups in node order."""
    if isinstance(value, str | bytes | os.PathLike):
        return _path(value)
    if isinstance(value, Mapping):
        return {str(node): _group_name(group) for node, group in value.items()}
    groups = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(groups, Set) or not (names := tuple(map(_group_name, groups))):
        raise ValueError
    return names


def _group_name(group: Any) -> str | None:
    """None and NaN stand for no group. A whole number has one name, whether or not it is stored as a float."""
    if isinstance(group, list | Set):
        raise TypeError
    if isinstance(group, float):
        return None if math.isnan(group) else str(group).removesuffix(".0")
    return None if group is None else str(group)


def split_at_commas(texts: Iterable[str]) -> list[str]:
    return [name.strip() for text in texts for name in text.split(",") if name.strip()]


def exact_ratio(ratio: float | str | Fraction) -> Fraction:
    """The ratio as it was written: 0.3 is three tenths, not the nearest float."""
    try:
        exact = Fraction(ratio) if "/" in str(ratio) else Fraction(repr(float(ratio)))
    except (ValueError, TypeError, ZeroDivisionError):
        exact = Fraction(0)
    if not 0 < exact <= 1:
        raise UsageError(
            f"--ratio is the fraction of nodes kept, above 0 and at most 1, not {ratio}; --nodes takes a count"
        )
    return exact


def whole(least: int, most: int | None = None) -> Kind:
    def convert(value: Any) -> int:
        number = operator.index(value)
        if isinstance(value, bool) or number < least or (most is not None and number > most):
            raise ValueError
        return number

    return Kind(int, f"a whole number from {least}" + ("" if most is None else f" to {most:,}"), convert)


def number(wanted: str, fits: Callable[[float], bool] = lambda _: True) -> Kind:
    """A finite number from 0 that also `fits`. It may come as text, because PyYAML reads 1e-3 so."""

    def convert(value: Any) -> Any:
        is_flag, value = isinstance(value, bool), value if type(value) is int else float(value)
        if is_flag or not (0 <= value < math.inf and fits(value)):
            raise ValueError
        return value

    return Kind(float, wanted, convert)


def listed(kind: Kind, wanted: str, fits: Callable[[tuple[Any, ...]], bool] = lambda _: True) -> Kind:
    """A list that may repeat its values, and that `fits` as a whole. One value stands for a list of itself."""

    def convert(value: Any) -> tuple[Any, ...]:
        if not fits(values := tuple(map(kind.convert, _items(value)))):
            raise ValueError
        return values

    return Kind(list[str], wanted, convert)


def _sizes(value: Any) -> tuple[int, ...] | str:
    if isinstance(value, str) and value.strip().lower() == AUTO:
        return AUTO
    if isinstance(value, str | float) and re.fullmatch(r"0?\.\d+", str(value)):
        raise UsageError(f"--nodes takes a count of nodes; to keep a fraction of them, use --ratio {value}")
    items = map(int, split_at_commas([value])) if isinstance(value, str) else _items(value)
    if isinstance(value, str) and any(item.strip().startswith("0") for item in value.split(",")[1:]):
        raise UsageError(
            f"--nodes {value} would be a list of counts, one for each level; write a large count without commas"
        )
    if not (counts := tuple(map(whole(1).convert, items))):
        raise ValueError
    return counts


def _bounds(value: Any) -> tuple[int, ...]:
    """Refuses what looks like a number with commas: `10,000`, `1,500`, and `770,500`, which as a list would shrink."""
    if isinstance(value, str) and re.search(r",\s*0|^\d,\d{3}$", value):
        raise ValueError
    bounds = tuple(
        map(whole(1).convert, map(int, split_at_commas([value])) if isinstance(value, str) else _items(value))
    )
    if not bounds or list(bounds) != sorted(bounds):
        raise ValueError
    return bounds


def _byte_count(value: Any) -> int:
    """A bare number is refused, because some would mean bytes by it and others gigabytes."""
    if not isinstance(value, str):
        return whole(1).convert(value)
    if not (match := re.fullmatch(r"(\d*\.?\d+) *([kmgt])(i?)b?", value.strip().lower())):
        raise ValueError
    return whole(1).convert(int(float(match[1]) * (1024 if match[3] else 1000) ** (1 + "kmgt".index(match[2]))))


def one_of(choices: Sequence[str]) -> Kind:
    return Kind(str, f"one of {', '.join(choices)}", lambda value: choices[choices.index(_text(value).lower())])


def several(kind: Kind, commas: bool = True) -> Kind:
    """A repeatable option. With `commas`, one mention may also list several values."""

    def convert(value: Any) -> tuple[Any, ...]:
        items = split_at_commas([value]) if commas and isinstance(value, str) else _items(value)
        return tuple(dict.fromkeys(map(kind.convert, items)))

    return Kind(Listed if commas else list[str], kind.wanted, convert, kind.names_file)


class Listed:
    """Stands for an option that may be repeated at the command line, and whose texts are cut at their commas."""


TEXT = Kind(str, "text", _text)
TYPE = Kind(str, "text", lambda value: "none" if _text(value).lower() == "none" else _text(value))
FLAG = Kind(bool, "True or False", _instance(bool))
PATH = Kind(str, "a path", _path, names_file=True)
SHARE = number("a number from 0 to 1", lambda value: value <= 1)
SIZES = Kind(str, "a whole number from 1, several such as 100,10, or auto", _sizes)
BOUNDS = Kind(str, "a whole number from 1 without commas, or one for each level such as 10,50,200", _bounds)
BYTES = Kind(str, "a size with its unit, such as 500MB or 4GB", _byte_count)
RATIO = Kind(str, "a fraction", exact_ratio)
NAMES = Kind(Listed, "a list of names", _names)
RULES = Kind(Listed, "ATTR=RULE, such as length=sum", _rules)
NODES = several(Kind(str, "a list of nodes", str), commas=False)
PARTITION = Kind(str, "a path, a mapping from node to group, or a group for each node", _partition, names_file=True)
MODEL = Kind(str, "a path or a Model", _model, names_file=True)
