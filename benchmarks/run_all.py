"""Runs the scripts that README.md describes. Without DATA, those that need real graphs are left out."""

import argparse
import subprocess
import sys
from pathlib import Path

from harness import HERE

LAYERS = "--layers TopKPooling LSPool LSPoolCover"
RUNS = {  # the arguments of each run of a script
    "overviews": ["DATA"],
    "bounds": ["DATA"],
    "dependencies": ["DATA"],
    "roles": ["DATA", "DATA --time"],
    "routes": ["DATA"],
    "gnn": ["DATA"],
    "spectrum": ["DATA"],
    "speed": [""],
    "purposes": [""],
    "small": ["DATA"],
    "cores": [""],
    "large": [""],
    "spilling": ["DATA"],
    "trips": [""],
    "wide": [""],
    "readers": [""],
    "groups": ["DATA", ""],
    "training": ["DATA"],
    "reach": ["DATA", "DATA --nodes 3000 --patches 60 --epochs 25 --tasks field"],
    "drop_in": [
        f"DATA/tu PROTEINS {LAYERS} --epochs 15 --seeds 0 1 2 3",
        f"DATA/tu NCI1 {LAYERS} --epochs 8 --seeds 0 1 2",
    ],
    "motifs": [""],
    "epochs": ["DATA"],
    "gpu": ["--device cpu --nodes 1000 10000"],
    "accuracy": ["DATA"],  # last, because it takes longest
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of datasets")
    parser.add_argument("scripts", nargs="*", metavar="SCRIPT", help=f"run only these, of {', '.join(RUNS)}")
    given, failed = parser.parse_args(), []
    names = [Path(script).stem for script in given.scripts] or list(RUNS)
    if unknown := [name for name in names if name not in RUNS]:
        parser.error(f"{unknown[0]} is not one of {', '.join(RUNS)}")
    if given.data and not given.data.is_dir():
        parser.error(f"{given.data} is not a folder")
    for name in names:
        for arguments in RUNS[name]:
            print(f"\n## {name}.py {arguments}", flush=True)
            if "DATA" in arguments and not given.data:
                print("left out, because no DATA folder was given", flush=True)
                continue
            words = [word.replace("DATA", str(given.data)) for word in arguments.split()]
            if subprocess.run([sys.executable, HERE / f"{name}.py", *words]).returncode:
                failed.append(f"{name}.py")
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
