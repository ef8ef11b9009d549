"""The reports of `pool`, which `ReportOptions` lists."""

import re
from pathlib import Path

import polars as pl

from lspool_cli.coarsen.level import Legs
from lspool_cli.coarsen.result import Result
from lspool_cli.core.errors import LspoolError, UsageError
from lspool_cli.io.files.source import Source
from lspool_cli.io.files.streams import is_stream

ASSIGNMENT_COLUMNS = ["graph", "level", "node", "cluster", "share", "role"]


def make_report(name: str, result: Result) -> pl.DataFrame:
    return getattr(result, f"{name}_table")()


def check_assignment_is_ours(path: str) -> None:
    """Other commands read an --assignment, so a file that stands there may well be a partition meant as input."""
    if is_stream(path) or not Path(path).is_file():
        return
    try:
        data = Source.load(path).data
        if data.startswith(b"PAR1"):
            names = list(pl.read_parquet_schema(data))
        else:
            first = data[: data.find(b"\n")].decode()
            names = re.findall(r'[{,]"(\w+)":', first) if first.startswith("{") else re.split("[,\t]", first)
    except (LspoolError, UnicodeError, pl.exceptions.PolarsError):
        data, names = b"unreadable", []
    if data and names not in (ASSIGNMENT_COLUMNS, [*ASSIGNMENT_COLUMNS, *Legs._fields]):
        raise UsageError(
            "pool would overwrite this file, which is not its own report; "
            "to pool by these clusters use --partition, or else give --assignment another name",
            path,
        )
