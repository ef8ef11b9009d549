"""--one-graph in memory, and reading a table in pieces."""

import gzip
from pathlib import Path

import networkx as nx
import polars as pl
import pytest
from helpers import lspool, put, refusal

import lspool_cli

ROWS = ["1,2,0.5", "2,3,1", "3,007,2", "007,ann,4", "ann,1,1.5", "4,1,3"]
HEADER = "source,target,weight"


def join(*lines):
    return "".join(f"{line}\n" for line in lines)


@pytest.mark.parametrize("has_later_headers", [True, False])
def test_parts_give_what_the_whole_file_gives(has_later_headers):
    header = [HEADER] * has_later_headers
    put("parts/part-1.csv", "\ufeff" + join(HEADER, *ROWS[:2]).replace("\n", "\r\n"))
    put("parts/part-2.csv.gz", gzip.compress(join(*header, *ROWS[2:5]).encode()))
    put("parts/part-3.csv", join(HEADER)), put("parts/part-4.csv", ""), put("parts/_SUCCESS", "{}")
    pl.DataFrame({"source": [4], "target": [1], "weight": [3]}).write_parquet("parts/part-10.parquet")
    whole = lspool("pool", put("whole.csv", join(HEADER, *ROWS)), "--nodes", 3).stdout
    assert lspool("pool", "parts", "--one-graph", "--nodes", 3).stdout == whole


def test_a_changed_part_is_pooled_again():
    command = "pool", "parts", "--one-graph", "--out-dir", "out", "--skip-existing"
    put("parts/a.csv", join(HEADER, *ROWS[:3])), put("parts/b.csv", join(HEADER, *ROWS[3:]))
    assert "6" in lspool(*command).stderr and Path("out/parts.graphml").exists()
    assert "skipped" in lspool(*command).stderr
    put("parts/b.csv", join(HEADER, *ROWS[4:]))
    assert "skipped" not in lspool(*command).stderr


def test_parts_that_cannot_be_joined_are_refused():
    parts = put("a.csv", join(HEADER, *ROWS)), put("b.graphml", "<graphml/>")
    assert "b.graphml: only an edge table" in refusal("pool", *parts, "--one-graph")
    assert "twice" in refusal("pool", "a.csv", "./a.csv", "--one-graph", status=2)
    put("c.csv", join(HEADER, *ROWS))
    assert "replace an input" in refusal("pool", "a.csv", "c.csv", "--one-graph", "-o", "c.csv", status=2)
    assert "such as 500MB or 4GB" in refusal("pool", "a.csv", "--memory", 4, status=2)


def read_parts(*arguments):
    """The edges of --one-graph with their attributes, since no edge merges at a ratio of 1."""
    lspool("pool", *arguments, "--one-graph", "--ratio", 1, "--preserve", "structure", "-o", "out.graphml")
    edges = nx.read_graphml("out.graphml").edges(data=True)
    return {(*sorted(ends), *(v for k, v in sorted(data.items()) if k != "spectral_weight")) for *ends, data in edges}


def test_a_folder_is_read_as_spark_reads_it():
    put("parts/part-0.csv", "source,target\na,b\n"), put("parts/_temporary/0/part-0.csv", "source,target\na,b\n")
    put("parts/part-1.csv._COPYING_", "source,target\na,b\n"), put("elsewhere/part-2.csv", "source,target\nb,c\n")
    Path("parts/linked").symlink_to(Path("elsewhere").resolve())
    assert read_parts("parts") == {("a", "b", 1), ("b", "c", 1)}
    put("list.txt", join(put("_listed.csv", "source,target\nc,d\n"), "parts/part-0.csv"))
    assert read_parts("--files-from", "list.txt") == {("a", "b", 1), ("c", "d", 1)}
    put("parts/_delta_log/0.json", "{}")
    assert "a Delta table" in refusal("pool", "parts", "--one-graph")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_folders_such_as_relation_equals_likes_are_columns(suffix):
    for folder, target in ("relation=likes/weight=3", "b"), ("relation=blocks%2Fbans/weight=2", "c"):
        frame, path = pl.DataFrame({"source": ["a"], "target": [target]}), put(f"parts/{folder}/0.{suffix}", "")
        getattr(frame, f"write_{suffix}")(path)
    assert read_parts("parts") == {("a", "b", "likes", 3), ("a", "c", "blocks/bans", 2)}


def test_ids_and_numbers_mean_the_same_in_every_part():
    assert read_parts(put("a.csv", "1,2\n"), put("b.csv", "2,3.0\n")) == {("1", "2", 1), ("2", "3", 1)}
    german, english = put("de.csv", "source;target;weight\na;b;1,5\n"), put("en.csv", "source;target;weight\nb;c;2\n")
    assert read_parts(german, english) == {("a", "b", 1.5), ("b", "c", 2)}
    put("en.csv", "source;target;weight\nb;c;2.125\n")
    assert "en.csv, line 2: the weight '2.125' is ambiguous" in refusal("pool", german, english, "--one-graph")


def test_long_ids_stay_exact_or_are_refused():
    ids = pl.Series([1234567890123456789 + number for number in range(401)])
    edges = pl.DataFrame({"source": ids[:-1], "target": ids[1:]})
    edges.cast(pl.Decimal(38, 0)).write_parquet("decimal.parquet")
    assert lspool_cli.read("decimal.parquet").names.to_list() == list(map(str, ids))
    edges.write_parquet("whole.parquet"), pl.DataFrame({"source": [1.0], "target": [2.0]}).write_parquet("few.parquet")
    assert len(read_parts("whole.parquet", "few.parquet")) == 401
    edges.cast(pl.Float64).write_parquet("floats.parquet")
    assert "floats.parquet: row 1: the id" in refusal("pool", "whole.parquet", "floats.parquet", "--one-graph")
