"""What became of one input of `pool`."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lspool_cli.measures.summary import Summary


class Status(StrEnum):
    OK = "ok"
    SKIPPED = "skipped"
    ERROR = "error"


@dataclass(frozen=True)
class Outcome:
    input: str
    status: Status
    written: Mapping[str, str | None] = field(default_factory=dict)  # the output and each report
    summary: "Summary | None" = None
    error: str | None = None

    def as_json(self) -> dict[str, object]:
        details = asdict(self.summary) if self.summary else {"error": self.error} if self.error else {}
        return {"input": self.input, "status": self.status, **self.written, **details}
