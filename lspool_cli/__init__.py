"""lspool turns a big graph into a small one that still behaves like it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lspool_cli.core.version import __version__ as __version__

if TYPE_CHECKING:
    from lspool_cli.api import compare as compare
    from lspool_cli.api import draw as draw
    from lspool_cli.api import pool as pool
    from lspool_cli.api import predict as predict
    from lspool_cli.api import read as read
    from lspool_cli.api import train as train
    from lspool_cli.api import write as write
    from lspool_cli.coarsen.result import Result as Result
    from lspool_cli.comparing.rows import Comparison as Comparison
    from lspool_cli.core.errors import LspoolError as LspoolError
    from lspool_cli.graph.graph import Graph as Graph
    from lspool_cli.nn.model import Model as Model
    from lspool_cli.nn.model import load_model as load_model

_HOMES = dict.fromkeys(["compare", "draw", "pool", "predict", "read", "train", "write"], "api") | {
    "Comparison": "comparing.rows",
    "Graph": "graph.graph",
    "LspoolError": "core.errors",
    "Model": "nn.model",
    "Result": "coarsen.result",
    "load_model": "nn.model",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Imports each name of the API on first use, so that `lspool --help` does not wait for NumPy."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
