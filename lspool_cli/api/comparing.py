"""The public function `compare`."""

from typing import Any

from lspool_cli.comparing.documents import report_suffix, write_comparisons
from lspool_cli.comparing.graphs import compare_on_graph
from lspool_cli.comparing.rows import Comparison
from lspool_cli.core.arrays import Progress, no_progress
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.forks import fork_safe
from lspool_cli.io.files.outputs import check_outputs
from lspool_cli.io.interop.convert import as_graph
from lspool_cli.options.comparing import Request


@fork_safe
def compare(
    graph: Any, *, name: str = "graph", strict: bool = True, progress: Progress = no_progress, **options: Any
) -> Comparison:
    """Judges methods side by side on anything that `pool` takes. The options are those of `lspool compare`.

    `name` stands for the graph in rows and reports. A contender that fails raises an error, unless `strict` is false:
    then its row has an `error`.
    """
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
