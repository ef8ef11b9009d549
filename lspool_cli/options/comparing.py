"""The options of `compare`: its own, and those that it hands on to `pool` or, on folds, to `train`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple, Self

from lspool_cli.core.errors import UsageError
from lspool_cli.options.choices import GROUPING, METHODS, NETWORKS, PURPOSES
from lspool_cli.options.group import Options, check_names, option, same_as
from lspool_cli.options.kinds import MODEL, PATH, RATIO, SIZES, TEXT, Kind, Weights, one_of, several, whole
from lspool_cli.options.pooling import PoolOptions
from lspool_cli.options.reading import ReadOptions
from lspool_cli.options.training import TrainOptions

EIGENVALUES = 10


def _convert_counts(value: Any) -> tuple[int, ...]:
    """Reads the counts as `pool` does, from each mention of the option."""
    mentions = value if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value) else [value]
    return tuple(dict.fromkeys(whole(1).convert(count) for item in mentions for count in SIZES.convert(item)))


COUNTS = Kind(list[str], "whole numbers from 1, such as 5,10,20", _convert_counts)

how = partial(option, panel="Method")
training = partial(option, panel="Training")
METHODS_HELP = (
    f"The methods to compare, from {', '.join(name for name, method in METHODS.items() if method.options)}. "
    f"With --folds or --splits, they are {', '.join(NETWORKS)}. Repeatable."
)
PURPOSES_HELP = f"Add a row for each of these purposes of pool: {', '.join(PURPOSES)}. Repeatable."


@dataclass(frozen=True, kw_only=True)
class CompareOptions(Options):
    ratio: tuple[Fraction, ...] | None = option(
        several(RATIO), "R", "Compare at these fractions of the nodes, such as 0.5,0.1.", panel="Size"
    )
    nodes: tuple[int, ...] | None = option(
        COUNTS, "K", "Compare at these counts of nodes, such as 5,10,20.", panel="Size"
    )
    method: tuple[str, ...] | None = how(several(one_of(list(METHODS))), "M", METHODS_HELP)
    preserve: tuple[str, ...] | None = how(several(one_of(list(PURPOSES))), "WHAT", PURPOSES_HELP)
    weights: tuple[Weights | str, ...] | None = how(
        several(MODEL, commas=False),
        "FILE",
        "Add a row for a model from lspool train, or for YAML weights. Repeatable.",
        flags=("--weights", "-w"),
    )
    assignment: tuple[str, ...] | None = how(
        several(PATH, commas=False),
        "FILE",
        "Add a row for clusters that you already have, from a table of nodes and their clusters. Repeatable.",
    )
    encoding: str | None = same_as(ReadOptions, "encoding")  # of the assignments

    folds: int | None = training(
        whole(2), "N", "Compare by N-fold cross-validation: train a network with each method, and test its predictions."
    )
    repeats: int | None = training(whole(1, 1000), "N", "Repeat the cross-validation with N seeds.")
    jobs: int | None = option(
        whole(1),
        "N",
        "Train the folds in at most N processes. Default: one for each core.",
        panel="Batches",
        flags=("--jobs", "-j"),
    )
    scheduler: str | None = option(
        TEXT, "ADDRESS", "Train the folds on the Dask scheduler at this address.", panel="Batches"
    )

    eigenvalues: int | None = option(
        whole(2, 200), "K", f"Measure the error in the K lowest eigenvalues. Default: {EIGENVALUES}.", panel="Outputs"
    )
    report: str | None = option(
        PATH, "FILE", "Also write the table as .csv, .tsv, .json, .md or .tex, or with plots as .html.", panel="Outputs"
    )


# No measure reads what --aggregate sets, and --assignment does the work of the options that give clusters.
NOT_HANDED_ON = (*CompareOptions.declarations(), "aggregate", *GROUPING, "start_from", "groups")
FOR_GRAPHS = {"preserve", "weights", "assignment", "encoding", "eigenvalues"}
FOR_FOLDS = {"repeats", "jobs", "scheduler"}


class Request(NamedTuple):
    """All that `compare` was given."""

    own: CompareOptions
    pooling: PoolOptions
    training: TrainOptions

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """Refuses the options of folds on graphs, and those of graphs on folds."""
        own = set(CompareOptions.declarations())
        pooling, training = (set(group.declarations()) - set(NOT_HANDED_ON) for group in (PoolOptions, TrainOptions))
        check_names(keywords, sorted(own | pooling | training))
        request = cls(
            CompareOptions.of({name: keywords[name] for name in keywords if name in own}),
            PoolOptions.of({name: keywords[name] for name in keywords if name in pooling - {"target"}}),
            TrainOptions.of({name: keywords[name] for name in keywords if name in training}),
        )
        if request.own.folds and request.training.splits:
            raise UsageError("give --folds or --splits, not both")
        if request.own.ratio and request.own.nodes:
            raise UsageError("give --ratio or --nodes, not both")
        idle = FOR_GRAPHS | (pooling - training) if request.on_folds else FOR_FOLDS | (training - pooling - {"metric"})
        if flags := [group.flag(name) for group in request for name in group.given() if name in idle]:
            where = "on folds (--folds or --splits)" if request.on_folds else "without --folds or --splits"
            raise UsageError(f"{flags[0]} does not apply {where}")
        first, *others = request.training.target or [None]
        if others and not request.on_folds:
            raise UsageError("several targets need --folds or --splits; without them, --target names one attribute")
        return request._replace(pooling=replace(request.pooling, target=first))

    @property
    def on_folds(self) -> bool:
        return bool(self.own.folds or self.training.splits)

    @property
    def files(self) -> list[str]:
        """Those that the options name as inputs."""
        return [*replace(self.own, report=None).files(), *self.pooling.files(), *self.training.files()]
