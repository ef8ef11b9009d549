"""Gives Typer the signature of a command whose parameters are one argument and groups of options."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Annotated, Any, get_args, get_origin

import typer

from lspool_cli.options.group import Options

PANELS = (  # of a help page, in order; the first is Typer's own
    "Options",
    "Size",
    "Method",
    "Steering",
    "Attributes",
    "Training",
    "Outputs",
    "Reading",
    "Batches",
    "Large graphs",
)
OPPOSITE = "no_{}"  # the parameter of a pair's second flag, such as --undirected

Command = Callable[..., int | None]  # it may return an exit status


class Without:
    """In `Annotated[Group, Without("name")]`: options of the group that this command leaves out."""

    def __init__(self, *names: str) -> None:
        self.names = names


def spread_groups(command: Command, common: Sequence[str]) -> Callable[..., Command]:
    """A function for Typer, with a parameter for each option. It returns the command, ready to be called.

    The command's first parameter is its argument. Two groups may share an option of one name. The `common` options
    leave their own panels, and open the help page.
    """
    argument, *others = inspect.signature(command).parameters.values()
    groups = {parameter.name: _find_group(parameter.annotation) for parameter in others}
    owners: dict[str, type[Options]] = {}
    for group, names in groups.values():
        owners |= {name: group for name in names if name not in owners}

    def bind(**given: Any) -> Command:
        filled = {
            key: group.parse({name: _list_mentions(given, name) for name in names})
            for key, (group, names) in groups.items()
        }
        return partial(command, given[argument.name], **filled)

    panels = dict.fromkeys(common, PANELS[0])
    panels |= {name: group.declarations()[name].panel for name, group in owners.items() if name not in common}
    names = sorted(panels, key=lambda name: PANELS.index(panels[name]))
    options = [parameter for name in names for parameter in _declare_option(owners[name], name, panels[name])]
    bind.__signature__ = inspect.Signature([argument, *options])  # type: ignore[attr-defined]
    bind.__annotations__ = {parameter.name: parameter.annotation for parameter in (argument, *options)}
    return bind


def _find_group(annotation: Any) -> tuple[type[Options], list[str]]:
    group, without = get_args(annotation) if get_origin(annotation) is Annotated else (annotation, Without())
    return group, [name for name in group.declarations() if name not in without.names]


def _declare_option(group: type[Options], name: str, panel: str) -> Iterator[inspect.Parameter]:
    """Typer only collects each mention, as text. The group converts them, and refuses two that disagree."""
    declared = group.declarations()[name]

    def declare(key: str, hint: Any, default: Any, flags: tuple[str, ...], help: str) -> inspect.Parameter:
        metavar = declared.metavar or ""  # or Typer would print <bool> after a flag
        option = typer.Option(*flags, metavar=metavar, help=help, rich_help_panel=panel, show_default=False)
        return inspect.Parameter(
            key, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[hint, option]
        )

    flags = declared.flags or (group.flag(name),)
    if declared.kind.typed is not bool:
        yield declare(
            name, list[str] | None, inspect.Parameter.empty if declared.required else None, flags, declared.help
        )
        return
    flag, _, opposite = flags[0].partition("/")
    yield declare(name, bool, False, (flag, *flags[1:]), declared.help)
    if opposite:
        yield declare(OPPOSITE.format(name), bool, False, (opposite,), f"The opposite of {flag}.")


def _list_mentions(given: dict[str, Any], name: str) -> list[Any]:
    """The texts that an option was given. A flag gives True, and its opposite gives False."""
    if isinstance(given[name], bool):
        return [True] * given[name] + [False] * given.get(OPPOSITE.format(name), False)
    return given[name] or []
