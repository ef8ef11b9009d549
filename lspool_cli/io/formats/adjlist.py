"""Adjacency lists, as NetworkX and Gephi write them: each row is a node and its neighbours."""

import polars as pl

from lspool_cli.graph.graph import Graph
from lspool_cli.io.direction import Direction, settle_direction
from lspool_cli.io.files.source import Source
from lspool_cli.io.formats.words import QUOTED_WORD, Words, strip_quotes
from lspool_cli.io.numbering import number_names
from lspool_cli.io.tables.delimited import find_dialect

TEXT_OR_COMMENT = QUOTED_WORD + rb"|#(?<=[ \t]#)[ \t].*"  # a comment may end a row, but `#tea` is a name there


def read(source: Source) -> Graph:
    separator = find_dialect(source.lines()).separator
    rows = Words.of(source, "#", b" \t" if separator == " " else separator.encode(), quotes=TEXT_OR_COMMENT).filled()
    words, owners = rows.after(0)
    texts, is_first = rows.texts(words), words == rows.firsts[owners]
    if separator != " ":
        texts = texts.str.strip_chars()
    if texts.filter(is_first).str.ends_with(":").all():  # a: b c
        texts = texts.str.strip_suffix(":").zip_with(pl.Series(is_first), texts)
    for word in words[texts.str.contains(r"^\{(?:'|\}$)").to_numpy()][:1]:
        raise rows.error("an adjacency list holds no attributes; if it is an edge list, use --from edgelist", word)
    texts = strip_quotes(texts)
    is_named = (texts != "").to_numpy()
    for word in words[is_first & ~is_named][:1]:
        raise rows.error("this row does not start with a node", word)
    names, (places,) = number_names([texts.filter(is_named)])
    is_first, owners = is_first[is_named], owners[is_named]
    if is_first.all():
        raise source.error("no edge was found: a row is a node and then its neighbours")
    graph = Graph.single(names, places[is_first][owners[~is_first]], places[~is_first], None, False)
    return settle_direction(graph.with_notes("adjacency list"), Direction(banner=None), source.options.directed)
