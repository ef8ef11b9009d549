"""A PyTorch Geometric transform. Importing this module imports torch."""

import warnings
from typing import Any

from torch_geometric.transforms import BaseTransform

from lspool_cli.api.pooling import pool
from lspool_cli.coarsen.settings import Settings
from lspool_cli.core.forks import fork_safe
from lspool_cli.options.pooling import PoolOptions

__all__ = ["Coarsen"]


@fork_safe
def _coarsen_data(data: Any, **options: Any) -> tuple[Any, tuple[str, ...]]:
    result = pool(data, **options)
    return result.to_pyg(), result.notes


class Coarsen(BaseTransform):
    """Replaces each graph by its coarse graph. It takes the options of `pool`, and checks them at once.

    Each note of a run, such as that a field was left out, is given once as a warning.
    """

    def __init__(self, **options: Any) -> None:
        self.given = options
        self.options = Settings.of(PoolOptions.of(options)).options.given()
        self.warned: set[str] = set()

    def forward(self, data: Any) -> Any:
        coarse, notes = _coarsen_data(data, **self.options)
        for note in notes:
            if note not in self.warned:
                self.warned.add(note)
                warnings.warn(note, stacklevel=3)
        return coarse

    def __repr__(self) -> str:
        """PyG compares this to tell whether a cached dataset was made with the same `pre_transform`."""
        return f"Coarsen({', '.join(f'{name}={value!r}' for name, value in sorted(self.given.items()))})"
