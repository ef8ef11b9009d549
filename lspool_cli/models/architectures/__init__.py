"""What the network of each method is made of: its pooling layer and its losses. `options.methods` lists them."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from lspool_cli.core.errors import UsageError
from lspool_cli.options.methods import find_method

if TYPE_CHECKING:
    from lspool_cli.models.architectures.base import Architecture


@cache
def load_architecture(method: str) -> "Architecture":
    """Imports only the module of this method."""
    if (home := find_method(method).network) is None:
        raise UsageError(f"{method} is a baseline that has no network to train")
    module, kind = home.split(".")
    return getattr(import_module(f"{__name__}.{module}"), kind)()
