"""The table that `pool` ends with."""

import re
import shlex

from lspool_cli.cli.task import Outcome
from lspool_cli.cli.terminal import make_table, print_line, print_notes, show
from lspool_cli.coarsen.summary import Summary, TypeCounts
from lspool_cli.core.text import count_of, list_names

LISTED = 6  # types, or attributes of one rule
RULE_WORDS = {  # for the rules whose names do not explain themselves
    "mode": "commonest value",
    "centre": "value of the cluster's centre",
    "route": "summed along routes",
    "mask": "a member's set, training first",
    "histogram": "each value's share",
}


def show_pooling(outcome: Outcome) -> None:
    summary = outcome.summary
    assert summary is not None
    table = make_table("", "nodes", "edges", "components", "coverage")
    table.padding = (0, 1)
    stages = ["after"] if len(summary.levels) == 1 else [f"level {n + 1}" for n in range(len(summary.levels))]
    coverages = ["", *(f"{level.coverage:.1%}" for level in summary.levels)]
    for stage, counts, coverage in zip(["before", *stages], [summary.before, *summary.levels], coverages, strict=True):
        table.add_row(stage, *(f"{count:,}" for count in (counts.nodes, counts.edges, counts.components)), coverage)
    graphs = f" {summary.graphs:,} graphs" if summary.graphs > 1 else ""
    purpose = f", preserving {summary.preserve}" if summary.preserve else ""
    written = [path for path in (*outcome.outputs, *outcome.reports.values()) if path != "-"]
    lines = {
        "Read as: ": "; ".join(summary.read_as),
        "Clusters from: ": summary.clusters_from,
        "Features that were compared: ": _list_briefly(summary.features or []),
        "Node types: ": _describe_types(summary.node_types),
        "Edge types: ": _describe_types(summary.edge_types),
        "Largest clusters, with their sizes: ": _describe_largest(summary),
        "Inside clusters: ": _describe_inside(summary),
        "Layers: ": _describe_layers(summary),
        "In no cluster: ": f"{1 - summary.coverage:.1%} of the original nodes" if summary.coverage < 0.9995 else "",
        "Since the earlier run: ": _describe_changes(summary),
        "Node attributes: ": _list_by_rule(summary.node_rules) + _offer_sum(summary.node_rules),
        "Edge attributes: ": _list_by_rule(summary.edge_rules),
        "Wrote ": ", ".join(written),
    }
    print_line(f"{'stdin' if outcome.input == '-' else outcome.input}: pooled{graphs} with {summary.method}{purpose}")
    show(table)
    for start, text in lines.items():
        if text:
            print_line(start + text)
    print_notes(summary.notes)


def _describe_largest(summary: Summary) -> str:
    place = " in graph {}" if summary.graphs > 1 else ""
    return ", ".join(f"{item.name}{place.format(item.graph)} ({round(item.size, 1):,})" for item in summary.largest)


def _describe_inside(summary: Summary) -> str:
    """Where all edges run between types of node, none can be inside a cluster, and 0% would read as a failure."""
    if summary.weight_inside is None or (summary.node_types and not summary.weight_inside):
        return ""
    return f"{summary.weight_inside:.1%} of the edge weight"


def _describe_layers(summary: Summary) -> str:
    if (layers := summary.layers) is None:
        return ""
    backward = f"{count_of(layers.backward_edges, 'backward edge')} of total weight {layers.backward_weight:,.6g}"
    return f"{layers.count:,}, with {backward if layers.backward_edges else 'no backward edge'}"


def _describe_types(types: dict[str, TypeCounts]) -> str:
    return _list_briefly([f"{name} ({count.before:,} -> {count.after:,})" for name, count in types.items()])


def _list_briefly(names: list[str]) -> str:
    return list_names(names, LISTED) if names else ""


def _describe_changes(summary: Summary) -> str:
    return (
        "{new:,} nodes are new, {gone:,} are gone, and {moved:,} have moved".format(**summary.changes)
        if summary.changes
        else ""
    )


def _list_by_rule(rules: dict[str, str]) -> str:
    names = {rule: [name for name in rules if rules[name] == rule] for rule in rules.values()}
    return "; ".join(f"{_list_briefly(listed)} ({RULE_WORDS.get(rule, rule)})" for rule, listed in names.items())


def _offer_sum(rules: dict[str, str]) -> str:
    """People and money add up, and lspool cannot tell which quantities are such. The columns of a matrix are none."""
    names = [name for name, rule in rules.items() if rule == "mean" and not re.search(r"=|_\d+$", name)]
    return f"; for a total, add --aggregate {shlex.quote(f'{names[0]}=sum')}" if names else ""


def show_batch_line(outcome: Outcome) -> None:
    if outcome.summary is None:
        print_line(f"{outcome.input}: skipped, its outputs are up to date")
        return
    before, after = outcome.summary.before, outcome.summary.after
    counts = f"{before.nodes:,} -> {after.nodes:,} nodes, {before.edges:,} -> {after.edges:,} edges"
    print_line(
        "; ".join(
            [f"{outcome.input}: {counts}", *filter(None, [_describe_changes(outcome.summary)]), *outcome.summary.notes]
        )
    )
