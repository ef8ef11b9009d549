"""The reports of `pool`, which `ReportOptions` lists."""

import re
from pathlib import Path
from typing import IO

import polars as pl

from lspool_cli.coarsen.level import Legs
from lspool_cli.coarsen.result import Result
from lspool_cli.core.errors import LspoolError, UsageError
from lspool_cli.disk.reports import list_assignment_runs, list_members_runs
from lspool_cli.io.files.streams import is_stream
from lspool_cli.io.tables.parquet import scan_file
from lspool_cli.io.tables.parts import read_start
from lspool_cli.io.tables.writing import write_table, write_table_in_runs

ASSIGNMENT_COLUMNS = ["graph", "level", "node", "cluster", "share", "role"]
BY_NODE = {"assignment": list_assignment_runs, "members": list_members_runs}


def write_report(name: str, result: Result, file: IO[bytes], suffix: str) -> None:
    if result.source.on_disk and name in BY_NODE:
        write_table_in_runs(BY_NODE[name](result), file, suffix)
    else:
        write_table(getattr(result, f"{name}_table")(), file, suffix)


def check_assignment_is_ours(path: str) -> None:
    """Other commands read an --assignment, so a file that stands there may well be a partition meant as input."""
    if is_stream(path) or not Path(path).is_file():
        return
    try:
        data = read_start(path)
        if data.startswith(b"PAR1"):
            names = scan_file(path).collect_schema().names()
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
