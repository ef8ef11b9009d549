"""The Python API, which the commands call too. `lspool_cli` hands out its names.

A function imports what only it needs, so that `pool` does not wait for Matplotlib, SciPy or torch.
"""

import os
import reprlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lspool_cli.coarsen.given import Assigned
from lspool_cli.coarsen.result import Result
from lspool_cli.coarsen.run import coarsen
from lspool_cli.coarsen.settings import ALL_EXTRAS, Extras, Settings
from lspool_cli.core.arrays import Progress, no_progress
from lspool_cli.core.errors import LspoolError, UsageError, explain_error
from lspool_cli.core.forks import fork_safe
from lspool_cli.core.threads import Mapper
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.outputs import Outputs, check_outputs
from lspool_cli.io.interop.convert import as_graph
from lspool_cli.io.reading import read_graph
from lspool_cli.io.writing import output_format
from lspool_cli.options.choices import PICTURES, picture_kind
from lspool_cli.options.comparing import Request
from lspool_cli.options.drawing import DrawOptions
from lspool_cli.options.pooling import PoolOptions
from lspool_cli.options.reading import ReadOptions
from lspool_cli.options.training import TrainOptions
from lspool_cli.saving import Destination, save

if TYPE_CHECKING:
    from lspool_cli.comparing.rows import Comparison
    from lspool_cli.nn.inference import Prediction
    from lspool_cli.nn.model import Model
    from lspool_cli.nn.records import Epoch


@fork_safe
def read(path: str | Path, *, strict: bool = True, **options: Any) -> Graph:
    """Reads a graph, a dataset or a folder of graphs. The options are the command line's, with `format` for --from.

    An option that the file's format has no use for is an error, unless `strict` is false.
    """
    try:
        return read_graph(_path(path), ReadOptions.of(options), strict)
    except OSError as error:  # a folder that cannot be listed, or a name that is too long
        raise explain_error(error, path) from None


@fork_safe
def write(graph: Any, path: str | Path, *, format: str | None = None, self_loops: bool = False) -> list[str]:
    """Writes a `Result`, or anything that `pool` takes, atomically. Returns what the format could not hold.

    With `self_loops`, the weight inside each cluster is written as a loop.
    """
    if not isinstance(format, str | None):
        raise UsageError(f"format must be a name such as 'graphml', not {format!r}")
    chosen, options = output_format(_path(path), format), DrawOptions(self_loops=self_loops)
    content = graph if isinstance(graph, Result) else Assigned(as_graph(graph)[0])
    given = content.graph if isinstance(content, Result) else content.source
    notes = [note for note in given.pyg.notes if note not in given.notes]
    with Outputs() as outputs:
        return notes + save(content, Destination(_path(path), chosen.name), options, outputs)


def _path(path: Any) -> str:
    name = os.fsdecode(path) if isinstance(path, str | bytes | os.PathLike) else ""
    if not name or "\0" in name:
        raise UsageError(f"expected the path of a file or folder, got {reprlib.repr(path)}")
    return name


@fork_safe
def pool(
    graph: Any, *, progress: Progress = no_progress, mapper: Mapper = map, extras: Extras = ALL_EXTRAS, **options: Any
) -> Result:
    """Coarsens a `Graph`, a NetworkX graph, a SciPy sparse matrix or PyG data. The options are those of `lspool pool`.

    `progress` is called with the share that is done. `mapper` may spread a dataset's parts, like an executor's `map`.
    `extras` can leave out the scores and `spectral_weight`, to save their time.
    """
    if not (callable(progress) and callable(mapper)):
        raise UsageError("progress and mapper must be functions")
    settings = Settings.of(PoolOptions.of(options), extras)
    converted, labels = as_graph(graph)
    return replace(coarsen(converted, settings, progress, mapper), labels=labels)


@fork_safe
def draw(
    drawn: Any, path: str | Path, /, *, format: str | None = None, default_title: str | None = None, **options: Any
) -> list[str]:
    """Draws a `Result` beside its original, or anything that `pool` takes, as SVG, PNG or HTML. Returns notes.

    The options are those of `lspool export`: `assignment`, `level`, `cluster`, `graph`, `color_by` and `view`.
    `default_title` names the HTML page of a graph that has no name of its own.
    """
    chosen = DrawOptions.of(options)
    if not isinstance(path, str | Path):
        raise UsageError(f"expected the path of a picture, got {type(path).__name__}")
    kind = picture_kind(path, None if format is None else str(format))
    if kind is None:
        raise UsageError(f"a picture's format, or the end of its name, must be one of {', '.join(PICTURES)}", path)
    chosen.check_formats([kind])
    chosen.check_clusters(isinstance(drawn, Result))
    check_outputs([path], [chosen.assignment])
    with Outputs() as outputs:
        drawn = drawn if isinstance(drawn, Result) else Assigned.load(as_graph(drawn)[0], chosen)
        return save(drawn, Destination(str(path), kind), chosen, outputs, default_title)


@fork_safe
def compare(
    graph: Any, *, name: str = "graph", strict: bool = True, progress: Progress = no_progress, **options: Any
) -> "Comparison":
    """Judges methods side by side on anything that `pool` takes. The options are those of `lspool compare`.

    `name` stands for the graph in rows and reports. A contender that fails raises an error, unless `strict` is false:
    then its row has an `error`.
    """
    from lspool_cli.comparing.documents import report_suffix, write_comparisons
    from lspool_cli.comparing.graphs import compare_on_graph

    request, converted = Request.of(options), as_graph(graph)[0]
    if report := request.own.report:
        report_suffix(report)
        check_outputs([report], request.files)
    comparison: Comparison
    if request.on_folds:
        from lspool_cli.comparing.folds import compare_on_folds

        comparison = compare_on_folds(converted, str(name), request, progress)
    else:
        comparison = compare_on_graph(converted, str(name), request, progress)
    if strict and (errors := [row.error for row in comparison.rows if row.error]):
        raise LspoolError(errors[0])
    if report:
        write_comparisons([comparison], report)
    return comparison


@fork_safe
def train(
    graph: Any,
    output: str | Path | None = None,
    *,
    resume: bool = False,
    progress: "Callable[[float, Epoch], None] | None" = None,
    **options: Any,
) -> "Model":
    """Trains a model on anything that `pool` takes. The options are those of `lspool train`.

    With an `output`, the model is saved there, and a run that was stopped can `resume`. `progress` is called after
    each epoch, with the share of the most epochs that is done. The model's `report` is the summary of the run.
    """
    from lspool_cli.nn.request import check_effects, model_path, training_config
    from lspool_cli.nn.task import find_split_task

    given = TrainOptions.of(options)
    config, path = training_config(given), model_path(output, given)
    if not isinstance(resume, bool) or (resume and path is None):
        raise UsageError("resume must be True or False, and needs the output that the stopped run had")
    if progress is not None and not callable(progress):
        raise UsageError(f"progress must be a function, not {type(progress).__name__}")
    data = as_graph(graph)[0]
    problem = find_split_task(data, config, given.splits)
    check_effects(config, data, problem.task.head)
    from lspool_cli.coarsen.appraising import appraise
    from lspool_cli.nn.learning.session import Run, train_model

    run = Run(path, resume, progress or no_progress, partial(appraise, data, problem.task))
    return train_model(data, problem, config, given.device, run)


@fork_safe
def predict(graph: Any, weights: Any = None, *, progress: Progress = no_progress, **others: Any) -> "Prediction":
    """Runs a trained model, or the file of one, on anything that `pool` takes. It imports no torch."""
    from lspool_cli.nn.inference import run_prediction
    from lspool_cli.nn.model import as_model

    if others:
        raise UsageError(f"no option is called {next(iter(others))}; predict takes weights")
    if not callable(progress):
        raise UsageError(f"progress must be a function, not {type(progress).__name__}")
    return run_prediction(as_graph(graph)[0], as_model(weights), progress)
