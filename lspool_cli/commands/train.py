"""lspool train."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from lspool_cli.commands import options
from lspool_cli.core.errors import LspoolError, UsageError, about
from lspool_cli.options.reading import ReadOptions
from lspool_cli.reports.summaries import figure, show_training
from lspool_cli.reports.terminal import print_json, progress_bar


def train(
    *,
    datasets: Annotated[list[str], Argument(metavar="DATASET", help="TU datasets, graph files, or folders of them.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The model.")] = Path("model.safetensors"),
    method: Annotated[str | None, Option(metavar="M", help="lspool (the default), lspool-cover or diffpool.")] = None,
    config_file: options.ConfigFile = None,
    target: options.Target = None,
    ratio: options.Ratio = None,
    nodes: options.Nodes = None,
    levels: options.Levels = None,
    features: options.Features = None,
    epochs: options.Epochs = None,
    seed: options.Seed = None,
    device: options.DeviceName = options.Device.auto,
    resume: Annotated[bool, Option("--resume", help="Go on with a run that was stopped.")] = False,
    reading: ReadOptions,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Learn weights for pool to use.

    \b
    Examples:
      lspool train PROTEINS.zip -o model.safetensors
      lspool train PROTEINS.zip --config diffpool-reference -o diff.safetensors
      lspool train cites.csv --node-table papers.csv --target topic
      lspool train graphs/ --features structural
    """
    from lspool_cli.files.outputs import check_outputs
    from lspool_cli.formats.reading import input_files, read_dataset
    from lspool_cli.models.config import TRAINABLE, Config, load_config
    from lspool_cli.models.task import find_task, make_split

    settings = options.training_settings(
        ratio, features, method=method, target=target, nodes=nodes, levels=levels, epochs=epochs, seed=seed
    )
    config = (load_config(config_file) if config_file else Config()).changed(settings)
    if config.method not in TRAINABLE:
        raise UsageError(f"{config.method} is a baseline for lspool compare; train one of {', '.join(TRAINABLE)}")
    if str(output) == "-" or output.is_dir():
        raise UsageError("-o must name the model's file, such as model.safetensors")
    check_outputs(
        [output], [config_file, reading.node_table, *(file for path in datasets for file in input_files(path))]
    )

    with about(datasets[0] if len(datasets) == 1 else None), progress_bar("training", quiet) as update:
        graph = read_dataset(datasets, reading)
        task = find_task(graph, config)
        split = make_split(graph, task, config)
        from lspool_cli.learning.session import train_to_file
        from lspool_cli.learning.trainer import DIVERGED, INTERRUPTED

        def show_epoch(epoch: int, latest: float, best: float) -> None:
            figures = f"{task.metric} {figure(task.metric, latest)}, best {figure(task.metric, best)}"
            update(epoch / config.epochs, f"epoch {epoch}, {figures}")

        summary = train_to_file(graph, task, split, config, device.value, output, resume, show_epoch)
    if as_json:
        print_json(summary)
    elif not quiet:
        show_training(summary)
    if summary["stopped"] == DIVERGED:
        raise LspoolError(
            "the loss became non-finite, and the last good model was kept; lower the learning_rate", output
        )
    raise Exit(130 if summary["stopped"] == INTERRUPTED else 0)
