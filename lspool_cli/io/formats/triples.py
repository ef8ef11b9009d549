"""RDF's N-Triples. A statement about two resources is an arc, and one with a literal value is a node attribute."""

import re
from dataclasses import replace

import polars as pl

from lspool_cli.core import limits
from lspool_cli.graph.graph import Graph
from lspool_cli.io import declared
from lspool_cli.io.direction import Direction
from lspool_cli.io.files.source import Source
from lspool_cli.io.values import infer_type

RESOURCE = r"<[^<>\s]*>|_:[^\s<]*[^\s<.]"
LITERAL = r'"(?<value>(?:[^"\\]|\\.)*)"(?:@[\w-]+|\^\^<[^<>\s]*>)?'
STATEMENT = (
    rf"^(?<subject>{RESOURCE})\s*(?<predicate><[^<>\s]*>)\s*(?:(?<object>{RESOURCE})|{LITERAL})\s*\.\s*(?:#.*)?$"
)
FIRST_STATEMENT = re.compile(rf"(?:\s|#.*)*+(?:{RESOURCE})[ \t]*<[^<>\s]*>.+\.[ \t\r]*(?:\n|\Z| #)".encode())


def holds_triples(source: Source) -> bool:
    return FIRST_STATEMENT.match(source.data[: 1 << 14].removeprefix(b"\xef\xbb\xbf")) is not None


def read_triples(source: Source) -> Graph:
    """Names and values stay as they are spelt. Several values of one predicate are joined by semicolons."""
    lines = pl.Series([source.lines().decode()]).str.split("\n").explode().str.strip_chars()
    rows = lines.str.extract_groups(STATEMENT).struct.unnest()
    if (faulty := rows["subject"].is_null() & ~lines.str.contains("^(?:#|$)")).any():
        raise source.error(
            "expected a subject, a predicate, an object and a full stop, as in N-Triples", (faulty.arg_max() or 0) + 1
        )
    rows = rows.drop_nulls("subject")
    graph = declared.graph_of_rows(rows["subject"], rows["object"], None, {"predicate": rows["predicate"]})
    values = rows.drop_nulls("value").group_by("predicate", "subject", maintain_order=True)
    groups = values.agg(pl.col("value").str.join("; ")).partition_by("predicate")
    if len(groups) * graph.node_count > limits.JSON_CELLS:
        raise source.error(f"the literal values are past the limit of {limits.JSON_CELLS:,} cells; remove some")
    node_data = {
        group["predicate"][0]: infer_type(graph.names.replace_strict(group["subject"], group["value"], default=None))
        for group in groups
    }
    graph = replace(graph, node_data=node_data).with_notes("N-Triples")
    return declared.finish_graph(graph, source, Direction(recorded=True))
