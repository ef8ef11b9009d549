"""A group of options: a frozen dataclass whose fields carry their own help and checks."""

import difflib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import cache
from typing import Any, NamedTuple, Self

from lspool_cli.core.errors import UsageError
from lspool_cli.options.kinds import Kind, Listed, split_at_commas


class Declaration(NamedTuple):
    kind: Kind
    metavar: str | None
    help: str
    panel: str
    flags: tuple[str, ...]  # if they are not just --the-field-name
    required: bool


def option(
    kind: Kind, metavar: str | None, help: str, *, panel: str, flags: tuple[str, ...] = (), required: bool = False
) -> Any:
    """A field that is None unless the option is given."""
    return field(default=None, metadata={"option": Declaration(kind, metavar, help, panel, flags, required)})


def same_as(group: "type[Options]", name: str) -> Any:
    """A field for an option that another group declares."""
    return field(default=None, metadata={"option": group.declarations()[name]})


def check_names(names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            advice = f"did you mean {close[0]}?" if close else f"there are {', '.join(known)}"
            raise UsageError(f"no option is called {name}; {advice}")


@dataclass(frozen=True)
class Options:
    """Values are checked and converted as the group is made, wherever they come from."""

    def __post_init__(self) -> None:
        for name, value in self.given().items():
            converted = self.declarations()[name].kind.check(self.flag(name), value)
            object.__setattr__(self, name, None if converted in ((), {}) else converted)

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """Makes the group from the keywords of an API call."""
        check_names(keywords, cls.declarations())
        return cls(**keywords)

    @classmethod
    def parse(cls, mentions: Mapping[str, Sequence[Any]]) -> Self:
        """Makes the group from a command line, given the value of each mention of each option."""
        return cls(**{name: cls._join_mentions(name, values) for name, values in mentions.items() if values})

    @classmethod
    def _join_mentions(cls, name: str, values: Sequence[Any]) -> Any:
        """Each mention counts. So those of an option that takes one value must agree."""
        typed, flag = cls.declarations()[name].kind.typed, cls.flag(name)
        if typed in (Listed, list[str]):
            return split_at_commas(values) if typed is Listed else list(values)
        first, *others = dict.fromkeys(values)
        if others and typed is bool:
            raise UsageError(f"give {flag.replace('/', ' or ')}, not both")
        if others:
            raise UsageError(f"{flag} takes one value, and was given {first} and {others[0]}; keep one")
        with suppress(ValueError):  # text that is no number is refused with the option's own message
            return typed(first)
        return first

    @classmethod
    @cache
    def declarations(cls) -> dict[str, Declaration]:
        return {item.name: item.metadata["option"] for item in fields(cls)}

    @classmethod
    def flag(cls, name: str) -> str:
        """How the command line spells an option."""
        return next(iter(cls.declarations()[name].flags), f"--{name.replace('_', '-')}")

    def files(self) -> list[str]:
        """The files that these options name."""
        return [item for items in self._file_options().values() for item in _as_tuple(items) if isinstance(item, str)]

    def map_files(self, change: Callable[[str], str]) -> Self:
        """The same options, with `change(path)` in place of each file's path."""

        def visit(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(visit, value))
            return change(value) if isinstance(value, str) else value

        return replace(self, **{name: visit(value) for name, value in self._file_options().items()})

    def _file_options(self) -> dict[str, Any]:
        return {name: value for name, value in self.given().items() if self.declarations()[name].kind.names_file}

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)
