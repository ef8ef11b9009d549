"""Test accuracy on the ten folds of Errica et al. Finished folds are kept, so the run can be stopped and resumed.

    python benchmarks/accuracy.py DATA [DATASET...] [--methods M...]

DATA holds tu/NAME.zip and splits/NAME.json. NCI1 takes longer than the others together, so it runs only by name.
Settings were chosen on validation accuracy alone, or to bound the time.
Each `direct` did best on the validation graphs of all the folds, with the epoch chosen on other validation graphs.
"""

import argparse
import json
import statistics
from pathlib import Path

import lspool_cli
from lspool_cli.io.files.source import Source
from lspool_cli.nn.config import Config
from lspool_cli.nn.learning.trainer import fold_result
from lspool_cli.nn.task import read_folds
from lspool_cli.options.choices import TRAINED_METHODS

WORK = Path(__file__).parent / "work" / "accuracy"
SETTINGS = {
    "PROTEINS": {"features": "label", "epochs": 40, "patience": 15, "direct": 0.75},
    "NCI1": {"layers": 3, "direct": 0.25},
    "DD": {"epochs": 20, "patience": 8, "direct": 0.75},
    "ENZYMES": {"epochs": 200, "patience": 60, "direct": 0.5},
    "IMDB-BINARY": {"epochs": 40, "patience": 15, "direct": 0.75},
}


def fold_results(data, name, method):
    graph, config = lspool_cli.read(data / "tu" / f"{name}.zip"), Config(method=method).with_settings(SETTINGS[name])
    for number, split in enumerate(read_folds(Source.load(data / "splits" / f"{name}.json"), graph)):
        saved = WORK / f"{name}-{method}-{number}.json"
        if not saved.exists() or json.loads(saved.read_text())["config"] != config.as_dict():
            saved.write_text(json.dumps({**fold_result(graph, config, split).as_dict(), "config": config.as_dict()}))
        yield json.loads(saved.read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("datasets", nargs="*", default=[name for name in SETTINGS if name != "NCI1"])
    parser.add_argument("--methods", nargs="+", choices=TRAINED_METHODS, default=["lspool-cover", "none"])
    arguments = parser.parse_args()
    WORK.mkdir(parents=True, exist_ok=True)
    for name in arguments.datasets:
        for method in arguments.methods:
            folds = list(fold_results(arguments.data, name, method))
            test = [100 * (fold["test"] if fold["mixed"] is None else fold["mixed"]) for fold in folds]
            alone = statistics.mean(100 * fold["test"] for fold in folds)
            figures = f"{statistics.mean(test):.1f} ± {statistics.pstdev(test):.1f}"
            print(f"{name:12} {method:13} test {figures}, without the direct path {alone:.1f}", flush=True)


if __name__ == "__main__":
    main()
