"""Compiles the kernels. Without a C compiler the install goes on, and the kernels run as plain Python."""

import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# Fused multiply-adds are off, so that results are the same on processors with and without them.
FLAGS = [] if sys.platform == "win32" else ["-O3", "-g0", "-ffp-contract=off"]
# With the stable ABI of Python 3.11, one wheel serves every later Python too.
STABLE_ABI = {"py_limited_api": True, "define_macros": [("Py_LIMITED_API", "0x030B0000")]}
DIRECTIVES = {
    "language_level": 3,
    "infer_types": True,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
}

kernels = [
    Extension(".".join(path.with_suffix("").parts), [path.as_posix()], extra_compile_args=FLAGS, **STABLE_ABI)
    for path in sorted(Path("lspool_cli/kernels").glob("[a-z]*.py"))
]
extensions = cythonize(kernels, build_dir="build", compiler_directives=DIRECTIVES, quiet=True)
for extension in extensions:
    extension.optional = True

setup(ext_modules=extensions, options={"bdist_wheel": {"py_limited_api": "cp311"}})
