"""Turns groups of options into Typer's parameters, and lays out a command's help in panels."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from typing import Annotated, Any, get_args, get_origin

from typer import Option
from typer.core import TyperCommand, TyperGroup

from lspool_cli.options.group import Options
from lspool_cli.options.kinds import Kind, Listed, split_at_commas

PANELS = ("Arguments", "Size", "Method", "Steering", "Attributes", "Training", "Outputs", "Reading", "Batches")
UNCONVERTED = {str, str | None, list[str] | None, bool | None}


class Without:
    """In `Annotated[Group, Without("name")]`: options of the group that this command leaves out."""

    def __init__(self, *names: str) -> None:
        self.names = names


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """A parameter whose type is a group of options stands for each of them. Groups share options of one name."""
    groups: dict[str, tuple[type[Options], list[str]]] = {}
    parameters: dict[str, inspect.Parameter] = {}
    for parameter in inspect.signature(command).parameters.values():
        annotated = get_origin(parameter.annotation) is Annotated
        group, *marks = get_args(parameter.annotation) if annotated else [parameter.annotation]
        if not (inspect.isclass(group) and issubclass(group, Options)):
            parameters[parameter.name] = parameter.replace(kind=parameter.KEYWORD_ONLY)
            continue
        names = [name for name in group.declarations() if not any(name in mark.names for mark in marks)]
        groups[parameter.name] = group, names
        parameters |= {name: _parameter(group, name) for name in names if name not in parameters}

    @wraps(command)
    def run(**values: Any) -> None:
        own = {name: values[name] for name in inspect.signature(command).parameters if name not in groups}
        command(**own, **{key: _filled(group, names, values) for key, (group, names) in groups.items()})

    run.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
    run.__annotations__ = {name: parameter.annotation for name, parameter in parameters.items()}
    return run


def _parameter(group: type[Options], name: str) -> inspect.Parameter:
    kind, metavar, help, panel, flags = group.declarations()[name]
    typed = {Listed: list[str], int: str, float: str}.get(kind.typed, kind.typed)
    option = Option(*flags or [group.flag(name)], metavar=metavar, help=help, rich_help_panel=panel, show_default=False)
    annotation = Annotated[typed | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _filled(group: type[Options], names: list[str], values: dict[str, Any]) -> Options:
    declarations = group.declarations()
    return group(**{name: _parsed(declarations[name].kind, values[name]) for name in names})


def _parsed(kind: Kind, value: Any) -> Any:
    """Text that is no number is left for the group to refuse."""
    if kind.typed is Listed:
        return split_at_commas(value or ())
    with suppress(ValueError):
        return kind.typed(value) if kind.typed in (int, float) and value is not None else value
    return value


def _skip_conversion(command: Any, ctx: Any) -> None:
    """Text and absent values need none, and the imports behind Typer's would be a seventh of a short run."""

    def processed(convert: Callable[[Any, Any], Any], is_text: bool, ctx: Any, value: Any) -> Any:
        return value if is_text or value is None else convert(ctx, value)

    text = {name for name, hint in command.callback.__annotations__.items() if UNCONVERTED & set(get_args(hint)[:1])}
    for parameter in command.get_params(ctx):
        if not parameter.required:
            parameter.process_value = partial(processed, parameter.process_value, parameter.name in text)


class QuickGroup(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _skip_conversion(self, ctx)
        return super().parse_args(ctx, args)


class PanelledCommand(TyperCommand):
    """Typer draws panels only through Rich, whose import and boxes make help slower and wider."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _skip_conversion(self, ctx)
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        panels: dict[str, list[tuple[str, str]]] = {name: [] for name in PANELS}
        for parameter in self.get_params(ctx):
            if parameter.param_type_name == "argument":
                panels["Arguments"].append((parameter.metavar or "", getattr(parameter, "help", "")))
            elif record := parameter.get_help_record(ctx):
                panels.setdefault(getattr(parameter, "rich_help_panel", None) or "Options", []).append(record)
        for name, records in panels.items():
            if records:
                with formatter.section(name):
                    formatter.write_dl(records)
