"""Settings for a process that is lspool's own. The Python API leaves its caller's process alone."""

import ctypes
import gc
import importlib.util
import os
import sys


def tune_process() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # lspool runs its own threads
    gc.set_threshold(200_000)  # the imports make many objects and little garbage
    _keep_freed_memory()


def defer_unused_imports() -> None:
    """Importing SciPy touches every NumPy submodule. These two take a tenth of a short run, so they load on use."""
    import numpy

    for name in ("f2py", "testing"):
        spec = importlib.util.find_spec(f"numpy.{name}")
        if spec and spec.loader and spec.name not in sys.modules:
            spec.loader = importlib.util.LazyLoader(spec.loader)
            sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(numpy, name, module)


def _keep_freed_memory() -> None:
    """glibc hands large arrays back to the system, and faulting their pages in again slows a big run."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        trim_threshold, mmap_threshold, most_arenas = -1, -3, -8
        libc.mallopt(most_arenas, 1)  # so that threads reuse what others have freed
        libc.mallopt(trim_threshold, 1 << 30)
        libc.mallopt(mmap_threshold, 1 << 25)
