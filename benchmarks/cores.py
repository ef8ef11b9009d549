"""The share of each large run that is serial, and what Amdahl's law predicts from it for 16 cores.

A run's CPU time over its wall time says how long all the cores were busy. That takes two cores or more.
"""

from harness import lspool, made, side_by_side

from lspool_cli.core.machine import core_count

RUNS = [("mesh", "--nodes", 50), ("communities", "--nodes", 50), ("mesh", "--ratio", 0.5)]

if __name__ == "__main__":
    cores = core_count()
    for kind, *size in RUNS if cores > 1 else ():
        (cost,) = side_by_side(lspool("pool", made(f"{kind}-1000000.edges"), *size, "-o", "out.edges"), runs=5)
        serial = (cores / cost.cores - 1) / (cores - 1)  # of the CPU time
        gain = (serial + (1 - serial) / cores) / (serial + (1 - serial) / 16)
        print(kind, *size, f"{cost}: {serial:.0%} of the work is serial, so 16 cores would be {gain:.1f}x as fast")
