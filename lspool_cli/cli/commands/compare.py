"""lspool compare."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from lspool_cli.cli.parsing import Without
from lspool_cli.cli.terminal import print_error, print_json, print_notes, progress_bar
from lspool_cli.core.errors import LspoolError, UsageError, about
from lspool_cli.options.commands import PrintOptions
from lspool_cli.options.comparing import NOT_HANDED_ON, CompareOptions, Request
from lspool_cli.options.pooling import PoolOptions
from lspool_cli.options.reading import ReadOptions
from lspool_cli.options.training import TrainOptions

if TYPE_CHECKING:
    from lspool_cli.comparing.rows import Comparison


def compare(
    inputs: Annotated[
        list[str], typer.Argument(metavar="INPUT", help="The graph files or datasets to measure the methods on.")
    ],
    own: Annotated[CompareOptions, Without("encoding")],
    pooling: Annotated[PoolOptions, Without(*NOT_HANDED_ON)],
    training: Annotated[TrainOptions, Without(*NOT_HANDED_ON)],
    reading: ReadOptions,
    printing: PrintOptions,
) -> int:
    """Measure several ways of pooling side by side, on your own data.

    \b
    Examples:
      # Compare the methods at two sizes, with plots
      lspool compare roads.graphml --ratio 0.5,0.1 --report report.html
      # Choose a value for pool's --preserve
      lspool compare roads.graphml --ratio 0.1 --preserve structure,distances
      # Measure another tool's clusters beside lspool's
      lspool compare people.graphml --nodes 50 --assignment leiden.csv
      # Train a classifier with each method, and cross-validate it
      lspool compare PROTEINS.zip --folds 10 --repeats 3 --report table.tex

    The table has a row for each method and size. The options under Training apply only with --folds or --splits.
    """
    from lspool_cli.cli.comparisons import show_comparisons
    from lspool_cli.comparing.documents import report_suffix, write_comparisons
    from lspool_cli.core.machine import core_count
    from lspool_cli.io.files.outputs import check_outputs
    from lspool_cli.io.files.source import suffix_of
    from lspool_cli.io.reading import input_files

    as_json, quiet = printing.json, bool(printing.quiet)
    keywords = {**pooling.given(), **training.given(), **own.given(), "report": None}
    request = Request.of(keywords)
    if own.report:
        report_suffix(own.report)
        sources = [file for path in inputs for file in input_files(path)]
        check_outputs([own.report], [*request.files, *reading.files(), *sources])
    if request.on_folds and not (own.jobs or own.scheduler):
        keywords["jobs"] = core_count()
    if own.assignment:
        keywords["encoding"] = reading.encoding
    # Among files of several kinds, a reading option need not apply to each.
    strict = len(set(map(suffix_of, inputs))) == 1 and not keywords.get("encoding")

    comparisons, errors = [], []
    for paths in [list(inputs)] if request.on_folds else [[path] for path in inputs]:
        name = ", ".join(paths)
        try:
            comparisons.append(_compare_input(name, paths, reading, strict, keywords, quiet))
        except UsageError:
            raise
        except LspoolError as error:
            errors.append(str(error))
            if as_json:
                print_json({"input": name, "error": str(error)})
            continue
        errors += [f"{name}: {row.error}" for row in comparisons[-1].rows if row.error]
        if as_json:
            for row in comparisons[-1].rows:
                print_json(row.as_dict())
            print_notes([] if quiet else comparisons[-1].notes)
    if not as_json:
        show_comparisons(comparisons, quiet)
    if own.report:
        write_comparisons(comparisons, own.report)
    for message in errors:
        print_error(message)
    return int(bool(errors))


def _compare_input(
    name: str, paths: list[str], reading: ReadOptions, strict: bool, keywords: dict[str, Any], quiet: bool
) -> "Comparison":
    from lspool_cli.api import compare
    from lspool_cli.io.reading import read_dataset

    with about(name), progress_bar(name, quiet) as update:
        return compare(read_dataset(paths, reading, strict), name=name, strict=False, progress=update, **keywords)
