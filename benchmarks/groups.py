"""Trained clusters beside untrained ones: agreement with people's groups, purity under labels, and time."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from harness import WORK, lspool, once, side_by_side
from sklearn.metrics import adjusted_rand_score

import lspool_cli
from lspool_cli import Graph


def load_grouped(path):
    """The known graphs and the new ones."""
    data = dict(np.load(path))
    nodes, edges = (
        {name[5:]: pl.Series(data[name]) for name in data if name.startswith(kind)} for kind in ("node.", "edge.")
    )
    count, (source, target) = len(data["is_test"]), data["edges"].T.astype(np.int32)
    offsets = (np.searchsorted(owner, np.arange(count + 1)) for owner in (data["graph"], data["graph"][source]))
    names, titles = (pl.Series(np.arange(n)).cast(pl.String) for n in (len(data["graph"]), count))
    nodes["group"] = pl.Series(data["group"])
    whole = Graph(names, source, target, None, np.zeros(count, bool), titles, *offsets, nodes, edges)
    return [whole.subset(np.flatnonzero(data["is_test"] == wanted)) for wanted in (False, True)]


def find_clusters(graph, hidden, **options):
    bare = replace(graph, node_data={name: column for name, column in graph.node_data.items() if name != hidden})
    return lspool_cli.pool(bare, **options).assignments[-1].cluster


def compare_groups(path):
    known, new = load_grouped(path)
    for name, options in ("untrained", {}), ("trained", {"weights": lspool_cli.train(known, groups="group")}):
        found = find_clusters(new, "group", nodes="auto", **options)
        parts = (np.split(values, new.node_offsets[1:-1]) for values in (new.node_data["group"].to_numpy(), found))
        print(f"{path.stem}, {name}: ari {np.mean(list(map(adjusted_rand_score, *parts))):.3f}", flush=True)


def compare_purity(path):
    data = np.load(path)
    label, words = data["label"], np.zeros((data["words"][:, 1].max() + 1, len(data["label"])), np.float32)
    words[tuple(data["words"].T[::-1])] = 1
    draw = np.random.default_rng(1).random(len(label))
    columns = {f"x_{number}": pl.Series(row) for number, row in enumerate(words)} | {"label": pl.Series(label)}
    columns["split"] = pl.Series(np.where(draw < 0.2, "train", np.where(draw > 0.9, "val", "test")))
    names, (source, target) = pl.Series(np.arange(len(label))).cast(pl.String), data["edges"].T.astype(np.int32)
    contest = lspool_cli.train(Graph.single(names, source, target, None, False, node_data=columns)).report.clusters
    print(f"{path.stem}, {contest.clusters} clusters: purity {contest.trained:.1%}, untrained {contest.untrained:.1%}")


def write_teams(count, name):
    """Teams of 20 nodes with like features, and five edges for each node, of which 70% stay in its team."""
    random, team = np.random.default_rng(count), np.arange(count) // 20
    source, order = random.integers(count, size=5 * count), random.permutation(count)
    inside, outside = (
        team[source] * 20 + random.integers(20, size=len(source)),
        random.integers(count, size=len(source)),
    )
    target = np.where(random.random(len(source)) < 0.7, inside, outside)
    x = random.normal(size=(count // 20, 4))[team] + random.normal(0, 0.7, (count, 4))
    nodes = {"node": order, **dict(zip("abcd", x.T, strict=True)), "team": team, "kind": x.argmax(1)}
    pl.DataFrame({"source": order[source], "target": order[target]}).write_parquet(WORK / f"{name}.parquet")
    pl.DataFrame(nodes).write_parquet(WORK / f"{name}-table.parquet")
    return [f"{name}.parquet", "--node-table", f"{name}-table.parquet"]


def compare_times():
    WORK.mkdir(exist_ok=True)
    small, large = write_teams(2000, "few-teams"), write_teams(200_000, "teams")
    for aim, size in (["--groups", "team"], "auto"), (["--target", "kind"], 50):
        once(lspool("train", *small, *aim, "--features", "a,b,c,d", "-o", "teams.safetensors"))
        plain = lspool("pool", *large, "--nodes", size, "--members", "members.parquet", "-o", "coarse.parquet")
        without, trained = side_by_side(plain, [*plain, "-w", "teams.safetensors"])
        print(f"{aim[0]}: {trained}, against {without}: {trained.seconds / without.seconds:.1f} times", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="the folder of datasets; without it, only time is measured")
    if (data := parser.parse_args().data) is None:
        compare_times()
        return
    for path in sorted(data.glob("grouped/*.npz")):
        compare_groups(path)
    for path in sorted([*data.glob("labelled/*.npz"), *data.glob("unlike/*.npz")]):
        compare_purity(path)


if __name__ == "__main__":
    main()
