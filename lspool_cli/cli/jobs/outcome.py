"""What became of one input of `pool`."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING

from lspool_cli.options.commands import ReportOptions

if TYPE_CHECKING:
    from lspool_cli.coarsen.summary import Summary


class Status(StrEnum):
    OK = "ok"
    SKIPPED = "skipped"
    ERROR = "error"


@dataclass(frozen=True)
class Outcome:
    input: str
    status: Status
    outputs: tuple[str, ...] = ()
    reports: Mapping[str, str] = field(default_factory=dict)  # the path of each report, by its name
    summary: "Summary | None" = None
    error: str | None = None

    def as_json(self) -> dict[str, object]:
        line: dict[str, object] = {"input": self.input, "status": self.status}
        if self.summary is None:
            return line | ({"error": self.error} if self.error else {})
        line |= {"output": next(iter(self.outputs), None), "outputs": self.outputs}
        return line | {name: self.reports.get(name) for name in ReportOptions.declarations()} | asdict(self.summary)
