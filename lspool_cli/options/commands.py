"""The options that only the command line has: where results go, how a batch runs, and what is printed."""

from dataclasses import dataclass
from functools import partial

from lspool_cli.core.errors import UsageError
from lspool_cli.options.drawing import LEVEL
from lspool_cli.options.formats import TO_HELP
from lspool_cli.options.group import Options, option
from lspool_cli.options.kinds import BYTES, FLAG, NAMES, PATH, TEXT, several, whole

AS_TABLE = "to this .csv, .tsv, .parquet or .jsonl file. Default: CSV on stdout."
OUTPUT, PATHS = ("--output", "-o"), several(PATH, commas=False)

general = partial(option, panel="Options")
outputs = partial(option, panel="Outputs")
batches = partial(option, panel="Batches")
large = partial(option, panel="Large graphs")
report = partial(outputs, PATH, "FILE")


@dataclass(frozen=True, kw_only=True)
class ReportOptions(Options):
    """The table of `pool`'s reports. The report NAME is what the method `Result.NAME_table` returns."""

    assignment: str | None = report(
        "Write a table of which node went into which cluster. lift, export and compare read it."
    )
    scores: str | None = report("Write a table of each node's score, and whether the node was kept.")
    clusters: str | None = report(
        "Write a table with a row for each cluster: its size, its top members, and what sets it apart."
    )
    members: str | None = report(
        "Write a table with a row for each original node: its attributes, and its cluster at every level."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.clusters and self.clusters.isdecimal():
            raise UsageError(f"--clusters names a file to write; to get {self.clusters} clusters, use --nodes")


@dataclass(frozen=True, kw_only=True)
class PrintOptions(Options):
    json: bool | None = general(FLAG, None, "Print each result as one line of JSON on stdout, for scripts.")
    quiet: bool | None = general(
        FLAG, None, "Print only data and errors: no summary, notes or progress.", flags=("--quiet", "-q")
    )


@dataclass(frozen=True, kw_only=True)
class PoolOutputs(Options):
    output: tuple[str, ...] | None = outputs(
        PATHS,
        "FILE",
        "Write the coarse graph, in the format that the file's name ends in, or draw it as .html, .png or .svg. "
        "Repeatable. Without -o, a pipe gets GraphML and a terminal gets only the summary.",
        flags=OUTPUT,
    )
    to: str | None = outputs(TEXT, "FORMAT", TO_HELP)


@dataclass(frozen=True, kw_only=True)
class BatchOptions(Options):
    out_dir: str | None = batches(
        PATH,
        "DIR",
        "Pool each input by itself, and write its outputs into this folder under the input's name. Give each table a "
        "suffix in place of a name, as in --members .members.csv.",
    )
    files_from: str | None = batches(
        PATH, "FILE", "Read the names of more inputs from this file, one to a line, or from stdin with -."
    )
    skip_existing: bool | None = batches(
        FLAG, None, "Skip an input if its outputs were already made from the same file with the same options."
    )
    jobs: int | None = batches(
        whole(1), "N", "Use at most N processes. Default: one for each core.", flags=("--jobs", "-j")
    )
    scheduler: str | None = batches(
        TEXT, "ADDRESS", "Run on the Dask scheduler at this address, such as tcp://HOST:8786."
    )


@dataclass(frozen=True, kw_only=True)
class LargeOptions(Options):
    one_graph: bool | None = large(FLAG, None, "The inputs, or the files in a folder, are parts of one edge table.")
    memory: int | None = large(
        BYTES,
        "SIZE",
        "The most memory that the run may hold, such as 4GB. An edge table that needs more is pooled on disk, which "
        "works with --nodes and --preserve structure. Default: what the machine has free.",
    )
    scratch: str | None = large(PATH, "DIR", "Where edges wait on disk. Default: the system's temporary folder.")


@dataclass(frozen=True, kw_only=True)
class ExportOutputs(Options):
    output: tuple[str, ...] = outputs(
        PATHS,
        "FILE",
        "Write this file, in the format that its name ends in, or - for stdout. A name that ends in .html, .png or "
        ".svg gets a picture. Repeatable.",
        flags=OUTPUT,
        required=True,
    )
    to: str | None = outputs(TEXT, "FORMAT", f"{TO_HELP} A model can be written as yaml or pt.")


@dataclass(frozen=True, kw_only=True)
class TrainOutputs(Options):
    output: str | None = outputs(
        PATH, "FILE", "Write the model to this file. Default: model.safetensors.", flags=OUTPUT
    )
    resume: bool | None = option(FLAG, None, "Continue a stopped run that had the same output.", panel="Training")


@dataclass(frozen=True, kw_only=True)
class PredictOptions(Options):
    weights: str = general(
        PATH,
        "FILE",
        "The model to predict with, which lspool train has trained on labels.",
        flags=("--weights", "-w"),
        required=True,
    )
    output: str | None = outputs(PATH, "FILE", f"Write the predictions {AS_TABLE}", flags=OUTPUT)
    embeddings: str | None = outputs(
        PATH, "FILE", "Also write the network's last hidden layer, as a table with a vector for each prediction."
    )


@dataclass(frozen=True, kw_only=True)
class LiftOptions(Options):
    assignment: str = general(
        PATH, "FILE", "The table of nodes and their clusters that pool --assignment wrote.", required=True
    )
    level: int | None = general(
        LEVEL, "N", "The level that the values belong to, if the assignment has several. Default: the last."
    )
    divide: tuple[str, ...] | None = general(
        NAMES,
        "COLUMN",
        "This column is a total, such as a budget: split it among each cluster's members instead of copying it.",
    )
    output: str | None = outputs(PATH, "FILE", f"Write the original nodes' values {AS_TABLE}", flags=OUTPUT)
    encoding: str | None = general(TEXT, "NAME", "The encoding of files that are not UTF-8, such as cp1252.")
