"""Whole runs of --preserve roles: python benchmarks/roles.py [--ratings COUNT] [DATA_DIR]

DATA_DIR holds ROLES.tsv, with graph-tool's seconds for each graph and count, and the graphs as roles/NAME.npz.
"""

import argparse
import csv
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl
from harness import WORK, lspool, once, side_by_side

TASTES = 25


def write_ratings(count, path):
    """A user for each 20 ratings and a film for each 200, both of skewed degree. Most ratings are within a taste."""
    random = np.random.default_rng(0)
    user = (count // 20 * random.random(count) ** 1.5).astype(int)
    genre = np.where(random.random(count) < 0.7, user % TASTES, random.integers(TASTES, size=count))
    film = genre + TASTES * (count // 200 // TASTES * random.random(count) ** 2).astype(int)
    pl.DataFrame({"user": user, "film": film, "weight": random.integers(1, 6, count)}).write_csv(path)


def time_ratings(count):
    path = WORK / f"ratings-{count}.csv"
    if not path.exists():
        with ProcessPoolExecutor(1, get_context("spawn")) as process:  # a child starts with its parent's peak memory
            process.submit(write_ratings, count, path).result()
    for size in ("--nodes", 50), ("--ratio", 0.5):
        cost = once(lspool("pool", path, "--bipartite", *size, "--assignment", "roles.csv"))
        print(f"{count:,} ratings", *size, cost, flush=True)


def time_beside_peer(folder):
    for case in csv.DictReader((folder / "ROLES.tsv").read_text().splitlines(), delimiter="\t"):
        if (seconds := float(case["cpu_seconds"])) > 10:
            data, path = np.load(folder / f"roles/{case['graph']}.npz"), WORK / f"{case['graph']}.csv"
            pl.DataFrame(data["edges"], ["source", "target"]).with_columns(weight=data["weight"]).write_csv(path)
            options = "--bipartite" if "side" in data else "--directed", "--preserve", "roles", "--nodes", case["nodes"]
            (cost,) = side_by_side(lspool("pool", path, *options, "--assignment", "roles.csv"))
            print(case["graph"], case["nodes"], cost, f"{seconds / cost.seconds:.0f} times as fast", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--ratings", type=int, default=10_000_000)
    arguments = parser.parse_args()
    WORK.mkdir(exist_ok=True)
    if arguments.data:
        time_beside_peer(arguments.data)
    time_ratings(arguments.ratings)
