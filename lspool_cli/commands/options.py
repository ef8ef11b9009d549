"""Options that several commands share."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from lspool_cli.core.errors import UsageError
from lspool_cli.files.streams import STDOUT, descriptor_of


def _reading(*names: str, **rest: Any) -> Any:
    return Option(*names, rich_help_panel="Reading", show_default=False, **rest)


class Device(StrEnum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


Encoding = Annotated[str | None, _reading(metavar="NAME", help="Of text that is not UTF-8.")]

Json = Annotated[bool, Option("--json", help="One JSON line per result on stdout.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Only data and errors.")]

Ratio = Annotated[str | None, Option(metavar="R", help="Fraction of the nodes kept per level.", show_default="0.5")]
Nodes = Annotated[int | None, Option(metavar="K", help="Nodes kept in the end, in place of a ratio.")]
Levels = Annotated[int | None, Option(metavar="N", help="How many times to pool.")]
Features = Annotated[list[str] | None, Option(metavar="A,B", help="Attributes to use as features, or structural.")]
SeparateBy = Annotated[str | None, Option(metavar="ATTR", help="Never merge nodes that differ in it.")]
Seed = Annotated[int | None, Option(metavar="N", help="Random seed.", show_default="0")]
MinShare = Annotated[float | None, Option(metavar="S", help="DiffPool: drop smaller shares.", show_default="0.05")]
Level = Annotated[str, Option(metavar="N", help="The assignment's level.")]

ConfigFile = Annotated[Path | None, Option("--config", metavar="FILE", help="YAML settings, or diffpool-reference.")]
Target = Annotated[str | None, Option(metavar="ATTR", help="The attribute that holds the labels.")]
Epochs = Annotated[int | None, Option(metavar="N", help="Most epochs to train.", show_default="100")]
DeviceName = Annotated[Device, Option("--device", metavar="NAME", help="auto, cpu or cuda.")]

Jobs = Annotated[int | None, Option("--jobs", "-j", metavar="N", min=1, help="Processes.", show_default="all cores")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")]


def names(lists: Sequence[str] | None) -> tuple[str, ...]:
    """Repeated and comma-separated values as one sequence."""
    return tuple(dict.fromkeys(name.strip() for listed in lists or () for name in listed.split(",") if name.strip()))


def level_number(level: str) -> int | None:
    if level.lower() != "last" and not level.isdecimal():
        raise UsageError(f"--level is a number or last, not {level}")
    return None if level.lower() == "last" else int(level)


def check_stdout(as_json: bool, *outputs: str | Path | None) -> None:
    if as_json and any(descriptor_of(output) == STDOUT for output in outputs if output):
        raise UsageError("--json takes stdout, so no output can be -; name a file")


def training_settings(ratio: str | None, features: Sequence[str] | None, **others: Any) -> dict[str, Any]:
    """The options that were given, as settings that override a --config file."""
    from lspool_cli.options.kinds import exact_ratio

    settings = {"ratio": ratio and float(exact_ratio(ratio)), "features": names(features) or None, **others}
    return {key: value for key, value in settings.items() if value is not None}
