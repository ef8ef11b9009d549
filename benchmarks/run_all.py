"""Runs every benchmark: python benchmarks/run_all.py [DATA]. Without DATA, those on TU datasets are left out."""

import subprocess
import sys

from harness import HERE

if __name__ == "__main__":
    data = sys.argv[1:2]
    scripts = [[name] for name in ("speed", "purposes", "roles", "trips", "readers", "wide", "meshes", "motifs")]
    if data:
        scripts += [["epochs", *data], ["accuracy", *data], ["reach", *data], ["drop_in", f"{data[0]}/tu", "PROTEINS"]]
    for name, *arguments in scripts:
        print(f"\n{name}.py", flush=True)
        subprocess.run([sys.executable, HERE / f"{name}.py", *arguments], check=True)
