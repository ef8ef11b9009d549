"""The wheel that make wheel has built installs without a compiler, and works away from the source."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, SAMPLES, lspool

pytestmark = pytest.mark.wheel


def test_the_wheel_holds_the_whole_package_and_gives_the_same_page():
    (wheel,) = ROOT.glob("dist/lspool-*-cp311-abi3-manylinux*.whl")
    bare = os.environ | {"PATH": "", "PYTHONPATH": str(Path("site").resolve())}
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", "site", wheel]
    subprocess.run(install, env=bare, check=True)

    for source in (ROOT / "lspool_cli").rglob("*.*"):
        if source.suffix not in (".so", ".pyc"):
            assert Path("site", source.relative_to(ROOT)).exists()
    for kernel in Path("site/lspool_cli/kernels").glob("[a-z]*.py"):
        locate = [sys.executable, "-c", f"import lspool_cli.kernels.{kernel.stem} as kernel; print(kernel.__file__)"]
        found = subprocess.check_output(locate, env=bare, text=True).strip()
        assert found == str(kernel.with_suffix(".abi3.so").resolve())

    pool = "pool", SAMPLES / "town.graphml", "--nodes", "40,8", "--to", "html"
    assert subprocess.check_output(["site/bin/lspool", *pool], env=bare, text=True) == lspool(*pool).stdout
