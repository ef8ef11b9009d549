"""Node tables: a row of attributes for each node, matched by name."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import polars as pl

from lspool_cli.core.errors import LspoolError
from lspool_cli.core.text import list_names
from lspool_cli.graph.columns import Columns, concatenate_series, find, free_name, match_column
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import node_type, node_types
from lspool_cli.io.declared import with_nodes
from lspool_cli.io.files.source import bare_name
from lspool_cli.io.tables import pairs
from lspool_cli.io.tables.header import find_header
from lspool_cli.io.tables.table import TITLE_ROWS, TOTAL, Table
from lspool_cli.io.values import names_of, without_points
from lspool_cli.options.reading import ReadOptions

KEY_NAMES = (*pairs.KEY_NAMES, "label")
MOST_KEYS = 20  # columns that are tried as the key, beside those with a likely name


def attach(
    graph: Graph, table: Table, options: ReadOptions, asked: str | None = None, settled: Collection[str] = ()
) -> Graph:
    """Adds the table's columns to the graph's nodes. In a single graph, a row for another node adds that node.

    `asked` is --node-key, which names a column or else a type of node. The table may not contradict the `settled`
    attributes, which come from earlier tables.
    """
    if not len(table):
        raise LspoolError("the node table is empty", table.name)
    by_type = _list_keys_by_type(graph)
    known = pl.concat([graph.names, *(names.drop_nulls() for names in by_type.values())])
    table = _drop_total(_take_header(table, known, asked), known)
    titles = table.keys()
    owner = find(titles, "graph") if graph.graph_count > 1 else None
    kind = asked if asked in by_type and match_column(titles, asked) not in titles else None
    title, key, columns = _split_key(table, known, None if kind else asked, list(by_type), owner, options.missing or ())
    kind = kind or (_choose_type(key, title, table.name, graph, by_type) if by_type else None)
    keys, nodes = pl.DataFrame({"node": key}), pl.DataFrame({"node": graph.names if kind is None else by_type[kind]})
    if owner in columns:
        keys = keys.with_columns(graph=columns.pop(owner))
        nodes = nodes.with_columns(graph=graph.graph_names.gather(graph.node_graph))

    if key.has_nulls():
        raise table.error("this row names no node", key.is_null().arg_max())
    first = keys.select(pl.struct(pl.all()).is_first_distinct()).to_series()
    if not first.all():
        rows = keys.with_columns(**{f"c{number}": column for number, column in enumerate(columns.values())})
        if (clash := ~first & rows.select(pl.struct(pl.all()).is_first_distinct()).to_series()).any():
            row = clash.arg_max() or 0
            raise table.error(f"node {key[row]!r} is listed again with other values; keep one row", row)

    unknown = keys.filter(first).join(nodes, on=keys.columns, how="anti", maintain_order="left")
    if graph.node_count and unknown.height == first.sum():
        theirs = _describe_types(by_type) if by_type else list_names(graph.names.head(2))
        examples = f"the table has {list_names(key.head(2))}, the graph {theirs}"
        raise LspoolError(f"no row of the node table names a node of the graph: {examples}", table.name)
    if unknown.height and graph.graph_count > 1:
        raise LspoolError(f"node {unknown['node'][0]!r} is in none of the dataset's graphs; remove its row", table.name)
    if unknown.height:
        graph = _add_nodes(graph, unknown["node"], kind).with_notes(
            f"{unknown.height:,} nodes without edges added from the node table"
        )
        nodes = pl.concat([nodes, unknown])

    found = nodes.join(keys.with_row_index("row").filter(first), on=keys.columns, how="left", maintain_order="left")
    places = found["row"]
    added = {name: cells.rechunk().gather(places) for name, cells in columns.items()}
    missing = nodes["node"].count() - places.count()
    unlisted = f", which has no row for {missing:,} nodes" if missing else ""
    graph = replace(graph, node_data=_merge_columns(graph, added, places.is_not_null(), settled, table.name))
    return graph.with_notes(f"node table{f' of {kind}' if kind else ''} with {len(added):,} attributes{unlisted}")


def _add_nodes(graph: Graph, names: pl.Series, kind: str | None) -> Graph:
    """Nodes of this type. Their names start with it if the others' do, or if a node of another type has one of them."""
    if kind is None or not (attribute := node_type(graph)) or (types := node_types(graph)) is None:
        return with_nodes(graph, names)
    sibling = types.index_of(kind) or 0
    if graph.names[sibling].startswith(f"{kind}:") or names.is_in(graph.names.implode()).any():
        names = f"{kind}:" + names
    column = graph.node_data[attribute]
    graph = with_nodes(graph, names)
    return replace(graph, node_data=graph.node_data | {attribute: column.extend_constant(column[sibling], len(names))})


def _merge_columns(graph: Graph, added: Columns, is_listed: pl.Series, settled: Collection[str], file: str) -> Columns:
    """The graph's attributes with a table's. Unlisted nodes keep their values, and every node keeps its type."""
    merged, types = dict(graph.node_data), node_type(graph)
    for name, column in added.items():
        if name not in merged or (is_listed.all() and name not in settled and name != types):
            merged[name] = column
            continue
        both = concatenate_series([merged[name], column])
        old, new = both.head(len(column)), both.tail(len(column))
        differs = (old != new).fill_null(False)
        if name == types and differs.any():
            merged[free_name(name, merged | added)] = column
        elif name in settled and differs.any():
            node = graph.names[differs.arg_max() or 0]
            raise LspoolError(f"an earlier node table gives {node!r} another {name}; rename one of the columns", file)
        else:
            merged[name] = new.fill_null(old)
    return merged


def _take_header(table: Table, nodes: pl.Series, asked: str | None) -> Table:
    """A row that starts like a comment is data if it names a node."""
    top = table.top(TITLE_ROWS + 1)
    known = set(nodes.filter(nodes.is_in([cell for row in range(len(top)) for cell in top.row(row)[:50]])))
    likely = (asked.lower(), *KEY_NAMES) if asked and not asked.isdecimal() else KEY_NAMES
    if table.marked is not None:
        table = replace(table, marked=table.marked & ~table.column(0).is_in(nodes.implode()).fill_null(False))
    return table.under(find_header(table, lambda row: find(row, *likely) and len(row) >= min(top.width, 2), known))


def _drop_total(table: Table, nodes: pl.Series) -> Table:
    """Leaves out a spreadsheet's last row, if it is called Total and no node is."""
    name = "".join(table.row(-1)[:1]) if len(table) > 1 else ""
    return table.top(len(table) - 1) if re.fullmatch(TOTAL, name) and name not in nodes else table


def _split_key(
    table: Table, nodes: pl.Series, asked: str | None, types: list[str], owner: str | None, missing: Sequence[str]
) -> tuple[str, pl.Series, Columns]:
    """The title and the names of the key column, and the other columns.

    The key is the column that is called after one of the `types` and has no repeats, or else matches the nodes best.
    `owner` is the column that names each row's graph in a dataset.
    """
    places = table.keys()
    if not places:
        raise LspoolError("the node table is empty", table.name)
    is_index = table.has_header and table.title(0).lower() in ("1", "unnamed: 0") and table.holds_numbers(0)
    has_points = nodes.str.ends_with(".0").any()

    def names(key: str) -> pl.Series:
        names = names_of(table.column(places[key]))
        return names if has_points else without_points(names)

    def matches(key: str) -> int:
        return int(names(key).unique().is_in(nodes.implode()).sum())

    if asked is not None:
        numbers = {str(place + 1): name for name, place in places.items()}
        key = match_column(places, asked)
        if (key := key if key in places else numbers.get(asked, key)) not in places:
            raise LspoolError(f"--node-key {asked} is not one of the columns ({list_names(places)})", table.name)
    elif named := [
        name
        for name in places
        if any(_is_named_after(name, kind) for kind in types) and names(name).is_unique().all() and matches(name)
    ]:
        key = max(named, key=matches)
    else:
        likely = [name for wanted in KEY_NAMES if (name := find(places, wanted))] + list(places)[
            is_index : is_index + 1
        ]
        others = [name for name in list(places)[is_index:MOST_KEYS] if table.column(places[name]).is_unique().all()]
        key = max([*likely, *others, next(iter(places))], key=matches)
        if is_index and places[key] == 0:  # row numbers are the key only if no other column names the nodes
            rival = max(likely + others, key=matches, default=key)
            key = rival if 2 * matches(rival) > len(table) else key
    columns = table.read_columns([places[key], *([places[owner]] if owner else [])], missing)
    return (
        key,
        names(key),
        {name: cells for name, cells in columns.items() if name != key and not (is_index and not places[name])},
    )


def _list_keys_by_type(graph: Graph) -> dict[str, pl.Series]:
    """For each type, what its own table calls each node: `7` for `movie:7`, and null for a node of another type."""
    if (types := node_types(graph)) is None:
        return {}
    kinds = types.unique(maintain_order=True)
    return {kind: graph.names.str.strip_prefix(f"{kind}:").set(types != kind, None) for kind in kinds}


def _is_named_after(word: str, kind: str) -> bool:
    """Whether a column or a file is called after this type, as `movie_id` and `Movies` are after `movieId`."""
    first, second = (re.sub(r"(?<=...)(?:id|s)$", "", re.sub(r"[\W_]", "", text.lower())) for text in (word, kind))
    return first == second


def _choose_type(keys: pl.Series, title: str, file: str, graph: Graph, known: Mapping[str, pl.Series]) -> str | None:
    """The type that a node table's key column, which is called `title`, lists; or None if it may list any node."""
    keys = keys.unique()
    found = {kind: int(keys.is_in(names.drop_nulls().implode()).sum()) for kind, names in known.items()}
    whole = int(keys.is_in(graph.names.implode()).sum())
    if named := [kind for kind in known if _is_named_after(title, kind) and (found[kind] or not whole)]:
        return named[0]
    fitting = [kind for kind in known if found[kind]]
    if len(fitting) == 1 and found[fitting[0]] >= whole:
        return fitting[0]
    if whole >= max(found.values()):
        return None
    named = [kind for kind in fitting if _is_named_after(bare_name(file).stem, kind)]
    exact = [kind for kind in fitting if found[kind] == len(keys) == known[kind].count()]
    if len(named or exact) == 1:
        return (named or exact)[0]
    raise LspoolError(
        f"this node table could describe {' or '.join(fitting)}; name its column of node names with --node-key", file
    )


def _describe_types(known: Mapping[str, pl.Series]) -> str:
    return list_names((f"{kind} ({list_names(names.drop_nulls().head(2))})" for kind, names in known.items()), 4)
