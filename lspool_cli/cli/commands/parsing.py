"""Builds a Click command from a function whose parameters are one `Argument` and groups of options."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, get_args, get_origin

import click

from lspool_cli.options.group import Options

PANELS = (
    "Size",
    "Method",
    "Steering",
    "Attributes",
    "Training",
    "Outputs",
    "Reading",
    "Batches",
    "Large graphs",
    "Options",
)
FLAG_WIDTH = 22  # a longer flag has its help on the next line
FILE_NAME = click.Path(readable=False)  # it checks nothing, but has the shell complete names of files


class Argument(NamedTuple):
    """In `Annotated[str, Argument(...)]`, or with `tuple[str, ...]` for several: what a command works on."""

    metavar: str
    help: str
    required: bool = True


class Without:
    """In `Annotated[Group, Without("name")]`: options of the group that this command leaves out."""

    def __init__(self, *names: str) -> None:
        self.names = names


def build_command(function: Callable[..., int | None]) -> click.Command:
    """The first parameter is the argument. Groups share options of one name. The function may return a status."""
    first, *others = inspect.signature(function).parameters.values()
    hint, argument = get_args(first.annotation)
    groups = {parameter.name: _find_group(parameter.annotation) for parameter in others}
    owners: dict[str, type[Options]] = {}
    for group, names in groups.values():
        owners |= {name: group for name in names if name not in owners}

    def run(**mentions: Any) -> int | None:
        filled = {key: group.parse({name: mentions[name] for name in names}) for key, (group, names) in groups.items()}
        return function(mentions[first.name], **filled)

    parameters: list[click.Parameter] = [_make_option(group, name) for name, group in owners.items()]
    count = 1 if hint is str else -1
    parameters.append(
        click.Argument([first.name], argument.required, nargs=count, type=FILE_NAME, metavar=_usage(argument, count))
    )
    panels = {name: group.declarations()[name].panel for name, group in owners.items()}
    return PanelledCommand(argument, panels, function.__name__, callback=run, params=parameters, help=function.__doc__)


def _find_group(annotation: Any) -> tuple[type[Options], list[str]]:
    group, without = get_args(annotation) if get_origin(annotation) is Annotated else (annotation, Without())
    return group, [name for name in group.declarations() if name not in without.names]


def _make_option(group: type[Options], name: str) -> click.Option:
    """Click only collects each mention. The group decides what they mean."""
    declared = group.declarations()[name]
    return click.Option(
        [name, *(declared.flags or [group.flag(name)])],
        type=FILE_NAME if declared.kind.names_file else None,
        is_flag=declared.kind.typed is bool or None,  # with False, Click takes the value -1 for an option
        multiple=True,
        required=declared.required,
        metavar=declared.metavar,
        help=declared.help,
    )


def _usage(argument: Argument, count: int) -> str:
    return (argument.metavar if argument.required else f"[{argument.metavar}]") + "..." * (count != 1)


class PanelledCommand(click.Command):
    """Its help lists the options under the headings of their panels."""

    def __init__(self, argument: Argument, panels: dict[str, str], name: str, **settings: Any) -> None:
        super().__init__(name, **settings)
        self.argument, self.panels = argument, panels

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = {"Arguments": [(self.argument.metavar, self.argument.help)]}
        sections.update({panel: [] for panel in PANELS})
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections[self.panels.get(parameter.name or "", "Options")].append(record)
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records, col_max=FLAG_WIDTH)
