"""`pool`."""

from dataclasses import replace
from typing import Any

from lspool_cli.coarsen.result import Result
from lspool_cli.coarsen.run import coarsen
from lspool_cli.coarsen.settings import Settings
from lspool_cli.core.arrays import Progress, no_progress
from lspool_cli.core.errors import UsageError
from lspool_cli.core.forks import fork_safe
from lspool_cli.core.threads import Mapper
from lspool_cli.io.interop.convert import as_graph
from lspool_cli.options.pooling import PoolOptions


@fork_safe
def pool(graph: Any, *, progress: Progress = no_progress, mapper: Mapper = map, **options: Any) -> Result:
    """Coarsens a `Graph`, a NetworkX graph, a SciPy sparse matrix or PyG data. The options are those of `lspool pool`.

    `progress` is called with the share that is done. `mapper` may spread a dataset's parts, like an executor's `map`.
    """
    if not (callable(progress) and callable(mapper)):
        raise UsageError("progress and mapper must be functions")
    settings = Settings.of(PoolOptions.of(options))
    converted, labels = as_graph(graph)
    return replace(coarsen(converted, settings, progress, mapper), labels=labels)
