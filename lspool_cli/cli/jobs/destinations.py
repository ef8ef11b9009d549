"""The outputs of `pool` and `export`: the format of each, and writing a graph or its picture there."""

import os
from collections.abc import Collection, Sequence
from typing import NamedTuple

from lspool_cli.api.handing import write_content
from lspool_cli.coarsen.assigned import Assigned
from lspool_cli.coarsen.result import Result
from lspool_cli.coarsen.settings import Extras
from lspool_cli.core.errors import UsageError
from lspool_cli.io.files.outputs import Outputs
from lspool_cli.io.files.source import bare_name, suffix_of
from lspool_cli.io.files.streams import is_stream
from lspool_cli.io.formats.writing import output_format
from lspool_cli.options.drawing import DrawOptions
from lspool_cli.options.formats import FORMATS, by_suffix
from lspool_cli.options.pictures import PICTURES, picture_kind


class Destination(NamedTuple):
    path: str
    format: str | None  # of a graph or a picture; under --out-dir, None stands for the input's own format

    @property
    def is_picture(self) -> bool:
        return self.format in PICTURES


def name_format(path: str, to: str | None) -> str:
    return picture_kind(path, to) or output_format(path, to).name


def name_formats(paths: Sequence[str], to: str | None) -> tuple[Destination, ...]:
    """--to overrules the name of a lone output. Among several, it is for those whose names give no format."""
    unnamed = [
        path for path in paths if len(paths) == 1 or not (picture_kind(path, None) or by_suffix(suffix_of(path)))
    ]
    if to and not unnamed:
        raise UsageError("with several outputs, each takes the format of its name; leave out --to")
    return tuple(Destination(path, name_format(path, to if path in unnamed else None)) for path in paths)


def write_to(
    destination: Destination, content: Result | Assigned, source: str, drawing: DrawOptions, outputs: Outputs
) -> list[str]:
    """Returns notes for the user, such as what the format could not hold. A page is named after `source`."""
    assert destination.format is not None
    if destination.is_picture:
        from lspool_cli.pictures.writing import write_picture

        title = None if is_stream(source) else bare_name(os.path.abspath(source)).stem
        return write_picture(content, destination.path, destination.format, drawing, outputs, title)
    return write_content(content, destination.path, FORMATS[destination.format], drawing, outputs)


def find_extras(destinations: Sequence[Destination], reports: Collection[str]) -> Extras:
    """The attributes that some output can hold. A picture shows neither."""
    formats = [FORMATS.get(destination.format or "graphml") for destination in destinations]
    nodes, edges = (any(format and format.can_hold(what) for format in formats) for what in ("node", "edge"))
    return Extras(scores=nodes or "scores" in reports or "clusters" in reports, spectral_weight=edges)
