"""lspool turns a big graph into a small one that still behaves like it."""

from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
__all__ = ["Graph", "LspoolError", "Model", "Result", "load_model", "pool", "read", "write"]

if TYPE_CHECKING:
    from lspool_cli.api import Graph, LspoolError, Model, Result, load_model, pool, read, write


def __getattr__(name: str) -> Any:
    """Imports the API on first use, so that `lspool --help` does not wait for NumPy."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from lspool_cli import api

    return getattr(api, name)
