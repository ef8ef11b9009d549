"""One module for each value of --preserve. It says what a merge costs, which pairs may merge, and what a move gains."""

from importlib import import_module

from lspool_cli.purposes.base import Purpose


def load_purpose(name: str) -> type[Purpose]:
    """The class in the module of this name that is called like it."""
    return getattr(import_module(f"{__name__}.{name}"), name.capitalize())
