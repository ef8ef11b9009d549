"""Graphs that are pooled on disk, from a folder of Parquet parts to 50 clusters.

    python benchmarks/large.py [budget] [passes] [cluster] [billion]

`budget` needs 6 GB of memory for the run that it compares with. `billion` needs 40 GB of disk, so it runs only by name.
"""

import os
import re
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack, suppress
from typing import NamedTuple

import polars as pl
import psutil
from distributed import Client
from harness import WORK, lspool, made

from lspool_cli.coarsen.settings import Settings
from lspool_cli.core.machine import tune_process
from lspool_cli.core.workers import Workers
from lspool_cli.disk.budget import Budget
from lspool_cli.disk.deciding import DiskRequest
from lspool_cli.disk.pooling import pool_if_large
from lspool_cli.options.pooling import PoolOptions
from lspool_cli.options.reading import ReadOptions


class Run(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the private memory of all the processes together
    modularity: float
    output: bytes

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.megabytes:,.0f} MB, modularity {self.modularity:.4f}"


def measure_private_memory(processes):
    """What is resident, less the pages of files, which the system can drop."""
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            memory = process.memory_info()
            total += memory.rss - memory.shared
    return total


def pool(edges, *options, others=()):
    outputs = "-o", "large.edges", "--clusters", "large.csv", "--assignment", "large.parquet", "-o", "large.html"
    command = lspool(
        "pool", made(f"parts-{edges}"), "--one-graph", "--nodes", 50, "--scratch", WORK, *outputs, *options
    )
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([*map(str, command), "--json"], cwd=WORK, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, measure_private_memory([process, *others]))
        time.sleep(0.05)
    seconds = time.perf_counter() - started
    if process.returncode:
        sys.exit(f"lspool failed with status {process.returncode}")
    clusters = pl.read_csv(WORK / "large.csv")
    inside = clusters["internal_weight"] / edges
    modularity = (inside - (inside / clusters["cohesion"]) ** 2).sum()
    output = b"".join((WORK / name).read_bytes() for name in outputs[1::2])
    return Run(seconds, peak / 1e6, modularity, output)


def budget():
    held, spilled = pool(90_000_000), pool(90_000_000, "--memory", "1GB")
    print(f"90 million edges in memory   {held}\n  with --memory 1GB          {spilled}")
    slowdown, kept = spilled.seconds / held.seconds, spilled.modularity / held.modularity
    print(f"  {slowdown:.2f}x the time, {kept:.1%} of the modularity")


def passes():
    """The CPU time of each kind of pass, in this process, going by the reports of progress."""
    spent, parts = Counter(), tuple(map(str, sorted(made("parts-90000000").iterdir())))

    def charge(_, detail):
        spent[re.search(r": (.*);", detail)[1]] += time.process_time() - started - spent.total()

    tune_process()
    started, request = time.process_time(), DiskRequest(ReadOptions(), Settings.of(PoolOptions(nodes=50)), False, WORK)
    pool_if_large(parts, True, request, Budget(10**9), Workers(), charge)
    for title, seconds in spent.items():
        print(f"{title:40} {seconds / 90e6 * 1e9:4.0f} ns for each edge of the input")


def pool_on_cluster(workers):
    dask, file = [sys.executable, "-m", "dask"], WORK / "scheduler.json"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
    commands = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1"]] * workers]
    one_core = os.environ | {"POLARS_MAX_THREADS": os.environ.get("POLARS_MAX_THREADS", "1")}
    file.unlink(missing_ok=True)
    with ExitStack() as stack:
        processes = [
            psutil.Popen([*dask, *words, *local], stderr=subprocess.DEVNULL, env=one_core) for words in commands
        ]
        for process in processes:
            stack.callback(process.wait)
            stack.callback(process.terminate)
        with Client(scheduler_file=str(file)) as client:
            client.wait_for_workers(workers)
            address = client.scheduler.address
        family = [*processes, *(child for process in processes for child in process.children())]
        return pool(90_000_000, "--memory", "1GB", "--scheduler", address, others=family)


def cluster():
    alone, one, two = pool(90_000_000, "--memory", "1GB"), pool_on_cluster(1), pool_on_cluster(2)
    print(
        f"Without Dask                 {alone}\nOne worker                   {one}\nTwo workers                  {two}"
    )
    print(f"  {one.seconds / two.seconds:.2f}x as fast; the same bytes: {alone.output == one.output == two.output}")


def billion():
    tenth, whole = (pool(edges, "--memory", "4GB") for edges in (100_000_000, 1_000_000_000))
    print(f"100 million edges            {tenth}\nA billion edges              {whole}")
    print(f"  {whole.seconds / tenth.seconds:.1f}x the time")


if __name__ == "__main__":
    for case in sys.argv[1:] or ["budget", "passes", "cluster"]:
        globals()[case]()
