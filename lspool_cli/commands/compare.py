"""lspool compare."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from lspool_cli.commands import options
from lspool_cli.core.errors import LspoolError, UsageError, about
from lspool_cli.options.reading import ReadOptions
from lspool_cli.reports.terminal import print_error, print_json, print_notes, progress_bar

if TYPE_CHECKING:
    from lspool_cli.core.workers import Workers
    from lspool_cli.jobs.comparison import Contender
    from lspool_cli.models.config import Config

Rows = list[dict[str, Any]]
METHODS_HELP = "Those of pool, heavy-edge or random. On folds: those of train, none, topk, sag or asap."


def compare(
    *,
    inputs: Annotated[list[str], Argument(metavar="INPUT", help="Graphs or datasets.")],
    method: Annotated[list[str] | None, Option(metavar="M", help=METHODS_HELP)] = None,
    weights: Annotated[list[Path] | None, Option("--weights", "-w", metavar="FILE", help="Weights to judge.")] = None,
    assignment: Annotated[list[Path] | None, Option(metavar="FILE", help="Anyone's partition to judge.")] = None,
    ratio: Annotated[
        list[str] | None, Option(metavar="R", help="Fractions of the nodes kept.", show_default="0.5")
    ] = None,
    folds: Annotated[int | None, Option(metavar="N", min=2, help="Train and test each method on N folds.")] = None,
    splits: Annotated[Path | None, Option(metavar="FILE", help="The same, on the folds of a JSON file.")] = None,
    report: Annotated[Path | None, Option(metavar="FILE", help="Write .csv, .json, .md, or .html with plots.")] = None,
    eigenvalues: Annotated[int, Option(metavar="K", min=2, max=200, help="How many the error covers.")] = 10,
    nodes: options.Nodes = None,
    levels: options.Levels = None,
    features: options.Features = None,
    target: options.Target = None,
    separate_by: options.SeparateBy = None,
    min_share: options.MinShare = None,
    seed: options.Seed = None,
    config_file: options.ConfigFile = None,
    epochs: options.Epochs = None,
    device: options.DeviceName = options.Device.auto,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    reading: ReadOptions,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Judge methods side by side.

    \b
    Examples:
      lspool compare roads.graphml --ratio 0.5 --ratio 0.1 --report report.html
      lspool compare roads.graphml --assignment leiden.csv -w model.safetensors
      lspool compare PROTEINS.zip --folds 10 --method lspool --method diffpool
    """
    from lspool_cli.core.workers import Workers
    from lspool_cli.files.outputs import Outputs, check_outputs
    from lspool_cli.formats.reading import input_files
    from lspool_cli.jobs.comparison import contenders
    from lspool_cli.models.config import TRAINABLE, TRAINED_BASELINES, Config, load_config
    from lspool_cli.reports.comparison import plain, report_suffix, show_comparison, write_report

    suffix = report and report_suffix(report)
    others = [*(weights or ()), *(assignment or ()), splits, config_file, reading.node_table]
    check_outputs([report], [*others, *(file for path in inputs for file in input_files(path))])
    methods, ratios = options.names(method), options.names(ratio)
    if folds or splits:
        _refuse("beside --splits", folds=splits and folds)
        _refuse("on folds", weights=weights, assignment=assignment, separate_by=separate_by, min_share=min_share)
        base = load_config(config_file) if config_file else Config()
        shared = {"target": target, "nodes": nodes, "levels": levels, "epochs": epochs, "seed": seed}
        configs = [
            base.changed(options.training_settings(share, features, method=name, **shared))
            for number, share in enumerate([*ratios] or [None])
            for name in methods or TRAINABLE + TRAINED_BASELINES
            if not (number and name == "none")
        ]
        rows = _on_folds(inputs, reading, configs, folds, splits, device.value, Workers(jobs, scheduler), quiet)
    else:
        _refuse("without --folds or --splits", config=config_file, epochs=epochs, scheduler=scheduler)
        chosen: dict[str, Any] = {
            "nodes": nodes,
            "levels": levels,
            "features": options.names(features),
            "seed": seed or 0,
            "separate_by": separate_by,
            "min_share": min_share,
        }
        entrants = contenders(methods, weights or (), assignment or (), ratios, chosen, reading.encoding)
        rows = _on_graphs(inputs, reading, entrants, eigenvalues, options.names(features), target, quiet)

    measured = [row for row in rows if "error" not in row]
    if report and suffix and measured:
        with Outputs() as outputs, outputs.file(report) as file:
            write_report(measured, file, suffix)
    for row in rows if as_json else ():
        print_json(plain(row))
    if measured and not as_json:
        show_comparison(measured, quiet)
    for message in (row["error"] for row in rows if "error" in row):
        print_error(message)
    raise Exit(int(len(measured) < len(rows)))


def _refuse(when: str, **given: object) -> None:
    for name in (name for name, value in given.items() if value is not None):
        raise UsageError(f"--{name.replace('_', '-')} does not apply {when}")


def _on_graphs(
    inputs: list[str],
    reading: ReadOptions,
    entrants: "list[Contender]",
    eigenvalues: int,
    features: tuple[str, ...],
    target: str | None,
    quiet: bool,
) -> Rows:
    from lspool_cli.formats.reading import read_graph
    from lspool_cli.jobs.comparison import compare_on
    from lspool_cli.reports.comparison import with_best

    rows: Rows = []
    for path in inputs:
        own: Rows = []
        try:
            with about(path), progress_bar(path, quiet) as update:
                for row in compare_on(read_graph(path, reading), entrants, eigenvalues, features, target):
                    failure = {"error": f"{path}: {row['method']}: {row['error']}"} if "error" in row else {}
                    own.append({"input": path, **row, **failure})
                    update(len(own) / len(entrants))
            rows += with_best(own)
        except UsageError:
            raise
        except LspoolError as error:
            rows.append({"input": path, "error": str(error)})
    return rows


def _on_folds(
    inputs: list[str],
    reading: ReadOptions,
    configs: "list[Config]",
    count: int | None,
    splits: Path | None,
    device: str,
    workers: "Workers",
    quiet: bool,
) -> Rows:
    from lspool_cli.files.source import Source
    from lspool_cli.formats.reading import read_dataset
    from lspool_cli.jobs.crossvalidation import cross_validate
    from lspool_cli.models.task import find_task, make_folds, read_folds
    from lspool_cli.reports.comparison import with_best

    name = ", ".join(inputs)
    with about(name), progress_bar("training", quiet) as update:
        graph = read_dataset(inputs, reading)
        task = find_task(graph, configs[0])
        if task.values is None:
            raise LspoolError("folds need labels: a dataset with graph labels, or a node attribute named by --target")
        folds = read_folds(Source.load(splits), graph) if splits else make_folds(graph, task, configs[0], count or 2)
        rows, resumed = cross_validate(graph, configs, folds, device, workers, update)
    print_notes([f"{resumed} finished folds came from an interrupted run"] if resumed and not quiet else [])
    return with_best([{"input": name, "metric": task.metric, **row} for row in rows])
