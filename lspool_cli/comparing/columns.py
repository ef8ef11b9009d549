"""The columns of a comparison, which every kind of report shares."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from lspool_cli.comparing.rows import FoldRow, Row

ABSENT = "n/a"


class ReportColumn(NamedTuple):
    key: str
    heading: str
    text: Callable[[Any], str]
    meaning: str = ""  # where the heading does not say enough


class Cell(NamedTuple):
    text: str
    is_best: bool = False


def _format_short(value: float) -> str:
    return f"{value:.3f}" if value < 10 else f"{value:.1f}" if value < 1000 else f"{value:.0e}"


count, percent, fine_percent, score = "{:,}".format, "{:.0%}".format, "{:.1%}".format, "{:z.3f}".format

RATIO = ReportColumn("ratio", "ratio", "{:.3g}".format)
ASKED_NODES = ReportColumn("asked_nodes", "asked nodes", count)
SHAPE = [
    ReportColumn("nodes", "nodes", count),
    ReportColumn("edges", "edges", count),
    ReportColumn("coverage", "cover", percent, "nodes that a cluster holds"),
    ReportColumn("components", "comps", count, "components"),
    ReportColumn("largest_share", "largest", fine_percent, "nodes in the largest cluster"),
    ReportColumn("weight_inside", "inside", percent, "weight inside clusters"),
    ReportColumn("bits_kept", "bits", score, "bits kept of who links to whom"),
    ReportColumn("seconds", "secs", "{:.2f}".format),
]
QUALITY = [
    ReportColumn("modularity", "modul", score, "modularity"),
    ReportColumn("nmi", "NMI", score),
    ReportColumn("purity", "purity", fine_percent),
    ReportColumn("eigenvalue_error", "eigen", _format_short, "eigenvalue error"),
    ReportColumn("spectral_weight_error", "spectr", _format_short, "eigenvalue error by spectral_weight"),
    ReportColumn("feature_error", "featr", "{:.2f}".format, "feature error"),
    ReportColumn("accuracy", "accur", fine_percent, "test accuracy on the whole graph of a GCN trained on this one"),
    ReportColumn("model_score", "test", "{:.4g}".format, "test score of the model's own predictions"),
    ReportColumn("detour", "detour", fine_percent),
    ReportColumn("lost_trips", "lost", percent, "trips that the coarse graph does not allow"),
]
# A .csv report keeps these first and in this order, for those who read it by position.
FIRST_KEYS = (
    *("input", "method", "ratio", "nodes", "edges", "coverage", "components", "weight_inside", "eigenvalue_error"),
    *("spectral_weight_error", "feature_error", "purity", "seconds"),
    *("test", "deviation", "validation", "parameters", "seconds_per_epoch"),
)
LAST_KEYS = ("preserve", "asked_nodes", "bits_kept", "accuracy", "gnn_score", "model_score", "with_linear")


def list_column_groups(row: Row) -> list[list[ReportColumn]]:
    """Lists the columns for this kind of row, in groups that each fit a terminal of 80 characters."""
    if not isinstance(row, FoldRow):
        meaning = f"test {getattr(row, 'gnn_metric', None)} on the whole graph of a GCN trained on this one"
        return [SHAPE, [*QUALITY, ReportColumn("gnn_score", "GCN", score, meaning)]]
    figure = fine_percent if row.metric == "accuracy" else "{:.4g}".format
    return [
        [
            ReportColumn("test", "test", figure, f"the mean {row.metric} over the folds"),
            ReportColumn("deviation", "±", figure, "its standard deviation"),
            ReportColumn(
                "p_value", "p", _format_p_value, "corrected paired t-test against the best test score, Holm-adjusted"
            ),
            ReportColumn(
                "with_linear", "+linear", figure, "test score when mixed with the linear model, as train does"
            ),
            ReportColumn("macro_f1", "F1", score, "macro F1"),
            ReportColumn("roc_auc", "AUC", score, "ROC AUC"),
        ],
        [
            ReportColumn("validation", "valid", figure, f"validation {row.metric}"),
            ReportColumn("parameters", "params", count),
            ReportColumn("seconds_per_epoch", "s/epoch", "{:.3f}".format),
        ],
    ]


def _format_p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def filled_groups(rows: Sequence[Row]) -> list[list[ReportColumn]]:
    """Lists the groups of columns, without those that apply to no row, and without lost trips if none were lost."""

    def is_filled(key: str) -> bool:
        values = [value for row in rows if (value := getattr(row, key)) is not None]
        if key == "accuracy" and is_filled("gnn_score"):  # with unbalanced classes it would look like success
            return False
        return any(values) if key == "lost_trips" else bool(values)

    groups = [[column for column in group if is_filled(column.key)] for group in list_column_groups(rows[0])]
    return list(filter(None, groups))


def cell(row: Row, column: ReportColumn) -> Cell:
    value = getattr(row, column.key)
    return Cell(ABSENT) if value is None else Cell(column.text(value), column.key in row.best)


def legend(rows: Sequence[Row], columns: Sequence[ReportColumn], best: str) -> list[str]:
    """Returns the lines that explain a table. `best` says how the best figure is marked."""
    rivals = "" if isinstance(rows[0], FoldRow) else ", among those of its size"
    meanings = [f"{column.heading}: {column.meaning}" for column in columns if column.meaning]
    return [f"{best} best in its column{rivals}", f"{ABSENT}: does not apply", *meanings]
