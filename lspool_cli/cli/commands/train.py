"""lspool train."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from lspool_cli.cli.terminal import print_json, print_line, progress_bar
from lspool_cli.core.errors import about
from lspool_cli.options.commands import PrintOptions, TrainOutputs
from lspool_cli.options.reading import ReadOptions
from lspool_cli.options.training import TrainOptions

if TYPE_CHECKING:
    from lspool_cli.nn.model import Model
    from lspool_cli.nn.records import Epoch


def train(
    datasets: Annotated[
        list[str],
        typer.Argument(metavar="DATASET", help="A TU or OGB dataset, one graph file, several, or a folder of them."),
    ],
    training: TrainOptions,
    own: TrainOutputs,
    reading: ReadOptions,
    printing: PrintOptions,
) -> None:
    """Train a graph neural network, for predict and pool to use.

    \b
    Examples:
      # Learn how examples group their nodes, and group a new graph alike
      lspool train mapped/ --groups bead -o beads.safetensors
      lspool pool new.graphml -w beads.safetensors -o out.graphml
      # Learn the class of each graph in a dataset
      lspool train PROTEINS.zip -o model.safetensors
      # Learn the topic of each node in one graph
      lspool train cites.csv --node-table papers.csv --target topic
      # Learn two properties of each molecule
      lspool train molecules/ --target toxic,soluble --categorical element
      # Learn from the edges alone, so that the model fits any graph
      lspool train graphs/ --features structural

    With labels, the model learns to predict them. Without labels, it learns only to pool. You need no model to shrink a
    graph: lspool pool works without one.
    """
    from lspool_cli import api
    from lspool_cli.cli.training import describe_epoch, show_training
    from lspool_cli.io.files.outputs import check_outputs
    from lspool_cli.io.reading import input_files, read_dataset
    from lspool_cli.nn.request import Diverged, TrainingInterrupted, model_path, training_config

    def show(model: "Model") -> None:
        assert model.report is not None
        if printing.json:
            print_json(model.report.as_dict())
        elif not printing.quiet:
            show_training(model.report)

    output = own.output or "model.safetensors"
    training_config(training)  # a mistake in the options shows before a long read
    inputs = [*reading.files(), *(file for path in datasets for file in input_files(path))]
    check_outputs([model_path(output, training)], inputs)
    try:
        with about(datasets[0] if len(datasets) == 1 else None), progress_bar("training", printing.quiet) as update:

            def show_epoch(done: float, epoch: "Epoch") -> None:
                update(done, describe_epoch(epoch))
                if not (printing.quiet or printing.json or sys.stderr.isatty()):
                    print_line(f"{describe_epoch(epoch)}, training loss {epoch.train.loss:.4g}")

            graph = read_dataset(list(datasets), reading)
            model = api.train(graph, output, resume=bool(own.resume), progress=show_epoch, **training.given())
    except (TrainingInterrupted, Diverged) as stop:
        show(stop.model)
        raise
    show(model)
