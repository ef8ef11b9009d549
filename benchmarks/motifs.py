"""Whether trained scores keep a planted motif more often than random scores: python benchmarks/motifs.py"""

import numpy as np
from harness import WORK, lspool, made, once

import lspool_cli

RATIO, SEEDS = 0.25, 5


def main():
    from generate import motif_graphs, write_tu

    training, unseen = made("dataset-200"), list(motif_graphs(np.random.default_rng(1), 300))
    write_tu(unseen, WORK / "unseen")
    graph = lspool_cli.read(WORK / "unseen")
    motif = np.array([one.nodes[node]["motif"] for one, _ in unseen for node in sorted(one)])
    chance = np.repeat(np.ceil(RATIO * graph.sizes) / graph.sizes, graph.sizes)[motif].mean()
    print(f"random scores keep {chance:.0%} of the motif nodes")
    for method in ("lspool", "lspool-cover"):
        shares = []
        for seed in range(SEEDS):
            once(
                lspool(
                    "train", training, "--method", method, "--ratio", RATIO, "--seed", seed, "-o", "motifs.safetensors"
                )
            )
            kept = lspool_cli.pool(graph, weights=WORK / "motifs.safetensors", levels=1).scores_table()["kept"]
            shares.append(kept.to_numpy()[motif].mean())
        print(f"{method} keeps {np.mean(shares):.0%} (from {min(shares):.0%} to {max(shares):.0%} over {SEEDS} seeds)")


if __name__ == "__main__":
    main()
