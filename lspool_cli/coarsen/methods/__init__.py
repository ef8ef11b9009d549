"""How each method makes one level of a graph. `options.methods` lists them."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from lspool_cli.core.errors import UsageError
from lspool_cli.options.methods import find_method

if TYPE_CHECKING:
    from lspool_cli.coarsen.methods.base import Method


@cache
def load_method(name: str) -> "Method":
    """Imports only the module of this method."""
    if (home := find_method(name).pooling) is None:
        raise UsageError(f"{name} is a baseline for compare --folds, and makes no coarse graph")
    module, kind = home.split(".")
    return getattr(import_module(f"{__name__}.{module}"), kind)(name)
