"""One module for each value of --preserve. It says what a merge costs, and what it needs of the options and graph."""

from importlib import import_module

from lspool_cli.cluster.purposes.base import Purpose


def load_purpose(name: str | None) -> type[Purpose]:
    """Imports only this purpose's module, whose class is called like it. Without a name, it is the plain `Purpose`."""
    return getattr(import_module(f"{__name__}.{name}"), name.capitalize()) if name else Purpose
