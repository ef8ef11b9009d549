"""The options that only the command line has: where results go, how a batch runs, and what is printed."""

from dataclasses import dataclass
from functools import partial

from lspool_cli.options.drawing import LEVEL
from lspool_cli.options.formats import TO_HELP
from lspool_cli.options.group import Options, option
from lspool_cli.options.kinds import FLAG, NAMES, PATH, TEXT, several, whole

TABLES = ".csv, .tsv, .parquet or .jsonl"
OUTPUT, PATHS = ("--output", "-o"), several(PATH, commas=False)

general = partial(option, panel="Options")
outputs = partial(option, panel="Outputs")
batches = partial(option, panel="Batches")
report = partial(outputs, PATH, "FILE")


@dataclass(frozen=True, kw_only=True)
class ReportOptions(Options):
    """The table of `pool`'s reports. The report NAME is what the method `Result.NAME_table` returns."""

    assignment: str | None = report("Write each node's cluster.")
    scores: str | None = report("Write each node's score.")
    clusters: str | None = report("Write each cluster's size and top members.")
    members: str | None = report("Write each node's attributes, and its cluster at every level.")


@dataclass(frozen=True, kw_only=True)
class PrintOptions(Options):
    json: bool | None = general(FLAG, None, "One JSON line per result on stdout.")
    quiet: bool | None = general(FLAG, None, "Only data and errors.", flags=("--quiet", "-q"))


@dataclass(frozen=True, kw_only=True)
class PoolOutputs(Options):
    output: tuple[str, ...] | None = outputs(PATHS, "FILE", "The coarse graph, or a picture. Repeatable.", flags=OUTPUT)
    to: str | None = outputs(TEXT, "FORMAT", TO_HELP)


@dataclass(frozen=True, kw_only=True)
class BatchOptions(Options):
    out_dir: str | None = batches(PATH, "DIR", "Outputs named after each input; a report's name is then a suffix.")
    files_from: str | None = batches(PATH, "FILE", "More inputs, one to a line.")
    skip_existing: bool | None = batches(FLAG, None, "Skip inputs whose outputs are up to date.")
    jobs: int | None = batches(whole(1), "N", "Most processes; one for each core by default.", flags=("--jobs", "-j"))
    scheduler: str | None = batches(TEXT, "ADDRESS", "Run on this Dask cluster.")


@dataclass(frozen=True, kw_only=True)
class ExportOutputs(Options):
    output: tuple[str, ...] = outputs(
        PATHS, "FILE", "The file, or - for stdout. Repeatable.", flags=OUTPUT, required=True
    )
    to: str | None = outputs(TEXT, "FORMAT", f"{TO_HELP} A picture is svg, png or html, and a model yaml or pt.")


@dataclass(frozen=True, kw_only=True)
class TrainOutputs(Options):
    output: str | None = outputs(PATH, "FILE", "The model; model.safetensors by default.", flags=OUTPUT)
    resume: bool | None = option(FLAG, None, "Go on with a run that was stopped.", panel="Training")


@dataclass(frozen=True, kw_only=True)
class PredictOptions(Options):
    weights: str = general(
        PATH, "FILE", "A model that was trained on labels.", flags=("--weights", "-w"), required=True
    )
    output: str | None = outputs(PATH, "FILE", f"{TABLES}; stdout by default.", flags=OUTPUT)
    embeddings: str | None = outputs(PATH, "FILE", "A table of the last hidden layer.")


@dataclass(frozen=True, kw_only=True)
class LiftOptions(Options):
    assignment: str = general(PATH, "FILE", "The assignment that pool wrote.", required=True)
    level: int | None = general(LEVEL, "N", "The assignment's level; the last by default.")
    divide: tuple[str, ...] | None = general(NAMES, "COLUMN", "A total: split it among the members by size.")
    output: str | None = outputs(PATH, "FILE", f"{TABLES}; stdout by default.", flags=OUTPUT)
    encoding: str | None = general(TEXT, "NAME", "Of text that is not UTF-8.")
