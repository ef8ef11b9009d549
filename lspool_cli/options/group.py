"""A group of options: a frozen dataclass whose fields carry their own help and checks."""

import difflib
import os
import reprlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple, Self

from lspool_cli.core.errors import UsageError
from lspool_cli.options.kinds import MODEL, PARTITION, PATH, Kind


class Declaration(NamedTuple):
    kind: Kind
    metavar: str | None
    help: str
    panel: str
    flags: tuple[str, ...]  # if they are not just --the-field-name


def option(kind: Kind, metavar: str | None, help: str, *, panel: str, flags: tuple[str, ...] = ()) -> Any:
    """A field that is None unless the option is given."""
    return field(default=None, metadata={"option": Declaration(kind, metavar, help, panel, flags)})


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
            kind = self.declarations()[name].kind
            try:
                converted = kind.convert(value)
            except (TypeError, ValueError):
                shown = " ".join(value) if isinstance(value, list) and set(map(type, value)) == {str} else value
                raise UsageError(f"{self.flag(name)} must be {kind.wanted}, not {reprlib.repr(shown)}") from None
            object.__setattr__(self, name, None if converted in ((), {}) else converted)

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """From the keywords of an API call."""
        check_names(keywords, cls.declarations())
        return cls(**keywords)

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        return {item.name: item.metadata["option"] for item in fields(cls)}

    @classmethod
    def flag(cls, name: str) -> str:
        """How the command line spells an option."""
        return next(iter(cls.declarations()[name].flags), f"--{name.replace('_', '-')}")

    def paths(self) -> dict[str, str]:
        """The files that these options name."""
        return {
            name: value
            for name, value in self.given().items()
            if self.declarations()[name].kind in (PATH, MODEL, PARTITION) and isinstance(value, str)
        }

    def absolute(self) -> Self:
        """For a worker, whose folder may be another."""
        return replace(self, **{name: os.path.abspath(path) for name, path in self.paths().items()})

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}
