"""`--start-from previous`: a batch of snapshots, each of which starts from the clusters of the one before."""

from collections.abc import Generator
from dataclasses import replace

from lspool_cli.cli.jobs.batch import run_batch
from lspool_cli.cli.jobs.outcome import Outcome, Status
from lspool_cli.cli.jobs.planning import Job
from lspool_cli.cli.jobs.task import Task
from lspool_cli.core.errors import UsageError
from lspool_cli.core.workers import Workers
from lspool_cli.options.commands import BatchOptions
from lspool_cli.options.kinds import AUTO

PREVIOUS = "previous"


def run_snapshots(
    task: Task, jobs: list[Job], workers: Workers, options: BatchOptions
) -> Generator[Outcome, None, None]:
    """Yields an outcome for each job, in order. After a snapshot that fails, the next starts from the last good one."""
    first = task.pooling
    if not options.out_dir or not all(job.reports.keys() & {"assignment", "members"} for job in jobs):
        raise UsageError(
            f"--start-from {PREVIOUS} needs --out-dir, and --members or --assignment for each next snapshot to read"
        )
    # Only the first snapshot finds a size, or steps towards one. The others keep its levels and counts.
    later = replace(first, ratio=None, nodes=None, levels=None) if first.levels or first.nodes == AUTO else first
    replace(task, pooling=replace(later, start_from=PREVIOUS)).settings()  # refuses options that do not go with it
    for job in jobs:
        (outcome,) = run_batch(task, [job], workers, options)
        if outcome.status != Status.ERROR:
            report = job.reports.get("assignment") or job.reports["members"]
            task = replace(task, pooling=replace(later, start_from=report))
        yield outcome
