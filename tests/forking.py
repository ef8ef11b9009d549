"""Runs the command in a process of its own, forked from one that has loaded the libraries.

Loading them takes nine tenths of a short run, and the tests make hundreds of runs. Forks share one hash seed, and
cannot show what happens as libraries load or as the interpreter exits.
"""

import multiprocessing
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from lspool_cli.__main__ import main

LIBRARIES = ["pytest", "rich.table", "matplotlib.figure", "sklearn.metrics", "torch._dynamo", "torch_geometric"]
# These leave out `core.forks`, which would take a run for a DataLoader's worker and hand its work to a fresh process.
MODULES = ["lspool_cli.cli.app", "lspool_cli.coarsen.run", "lspool_cli.saving"]
SERVER = multiprocessing.get_context("forkserver")
SERVER.set_forkserver_preload(LIBRARIES + MODULES)


def run_forked(command, timeout):
    """Like `subprocess.run` with captured text, where `command` starts with lspool's path."""
    with TemporaryDirectory() as folder:
        streams = Path(folder, "stdout"), Path(folder, "stderr")
        process = SERVER.Process(target=become_command, args=(command, dict(os.environ), streams))
        process.start()
        process.join(timeout)
        process.kill()
        return subprocess.CompletedProcess(command, process.exitcode, *(stream.read_text() for stream in streams))


def become_command(command, environment, streams):
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, stream in enumerate(streams, 1):
        os.dup2(os.open(stream, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.argv = command
    main()
