"""Finished folds, kept until the run is done so that an interrupted one can go on. Losing them only costs time."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass

import numpy as np
import polars as pl

from lspool_cli.core.errors import LspoolError
from lspool_cli.core.version import __version__
from lspool_cli.io.files.outputs import write_bytes
from lspool_cli.io.files.source import cache_folder
from lspool_cli.nn.records import FoldResult


def fingerprint(*values: object) -> str:
    """Hashes the values and lspool's version. It avoids Polars' own hash, which changes between its versions."""
    digest = hashlib.sha256()
    for chunk in _serialise([__version__, *values]):
        digest.update(len(chunk).to_bytes(8) + chunk)
    return digest.hexdigest()[:32]


def _serialise(value: object) -> Iterator[bytes]:
    if isinstance(value, pl.Series) and value.dtype == pl.String:
        yield json.dumps(value.to_list()).encode()
    elif isinstance(value, pl.Series):
        yield from _serialise([value.is_null().to_numpy(), value.fill_null(strategy="zero").to_numpy()])
    elif isinstance(value, np.ndarray):
        yield from (f"{value.dtype} {value.shape}".encode(), value.tobytes())
    elif is_dataclass(value):
        yield from _serialise([getattr(value, item.name) for item in fields(value)])
    elif isinstance(value, Mapping | list | tuple):
        yield str(len(value)).encode()
        for item in value.items() if isinstance(value, Mapping) else value:
            yield from _serialise(item)
    else:
        yield repr(value).encode()


class FoldCache:
    def __init__(self) -> None:
        self.folder = cache_folder("folds")
        self.failure: str | None = None  # why a fold could not be kept

    def load(self, key: str) -> FoldResult | None:
        """Returns a fold's result, or None if its file is absent or damaged."""
        try:
            checksum, content = json.loads((self.folder / f"{key}.json").read_bytes())
            return FoldResult.from_dict(json.loads(content)) if checksum == fingerprint(key, content) else None
        except (OSError, ValueError, TypeError):
            return None

    def save(self, key: str, result: FoldResult) -> None:
        content = json.dumps(result.as_dict())
        try:
            write_bytes(self.folder / f"{key}.json", json.dumps([fingerprint(key, content), content]).encode())
        except LspoolError as error:
            self.failure = f"{self.folder} {error.cause}"

    def forget(self, keys: Iterable[str]) -> None:
        for key in keys:
            with suppress(OSError):
                (self.folder / f"{key}.json").unlink()
