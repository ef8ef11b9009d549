"""The attribute values that most set each cluster apart from its whole graph.

A value's effect is the log-likelihood ratio, for one member, of the cluster's distribution against the whole's. It is
listed if the effect is large, and if the members are so many that chance would rarely show it in any cluster.
"""

import numpy as np
import polars as pl
import scipy

from lspool_cli.core.arrays import Floats, Index, divide, find_owners, sum_by
from lspool_cli.graph.columns import as_numbers, codes, number_pairs, value_names
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import Role, node_roles, node_types

MOST_LISTED = 3
FEWEST_MEMBERS = 3  # that have the value
LEAST_SHARE = 0.15  # of the members; a rarer value does not describe them
LEAST_EFFECT = 0.08  # 70% against 50%, 15% against 4%, or 0.4 standard deviations
SURPRISE = 2.0  # in nats, beyond the logarithm of the number of comparisons
FEW_VALUES = 18
SILENT_ROLES = (Role.IDENTITY, Role.MASK, Role.OWN)
FINDING = pl.Schema({"cluster": pl.Int64, "evidence": pl.Float64, "text": pl.String})


def describe_clusters(graph: Graph, cluster: Index, owner: Index) -> pl.Series:
    """For each cluster, a list of phrases such as `country=PT 82% (all 4%)`, the most telling first.

    `cluster` is each node's, or −1, and `owner` is each cluster's graph.
    """
    whole, owner = _find_wholes(graph, cluster, owner)
    roles = {name: role for name, role in node_roles(graph).items() if role not in SILENT_ROLES}
    needed = SURPRISE + np.log(max(len(roles), 1) * np.bincount(owner)[owner])
    findings = [pl.DataFrame(schema=FINDING)]
    for name, role in roles.items() if len(owner) else ():
        column = graph.node_data[name]
        numbers = as_quantities(column, role)
        if numbers is None:
            findings.append(_find_categories(name, column, whole, cluster, owner, needed))
        else:
            findings.append(_find_quantities(name, numbers, whole, cluster, owner, needed))
    ranked = pl.concat(findings, how="vertical_relaxed").sort("evidence", descending=True, maintain_order=True)
    best = ranked.group_by("cluster").agg(pl.col("text").head(MOST_LISTED))
    clusters = pl.DataFrame({"cluster": np.arange(len(owner), dtype=np.int64)})
    return clusters.join(best, on="cluster", how="left", maintain_order="left")["text"].fill_null([])


def _find_wholes(graph: Graph, cluster: Index, owner: Index) -> tuple[Index, Index]:
    """What each node and each cluster is compared with: its graph, or its type in it if no cluster mixes types."""
    if (types := node_types(graph)) is not None:
        whole, is_held = number_pairs(graph.node_graph, codes(types)), cluster >= 0
        of_cluster = find_owners(cluster[is_held], whole[is_held])
        if len(of_cluster) == len(owner) and (of_cluster[cluster[is_held]] == whole[is_held]).all():
            return whole, of_cluster
    return graph.node_graph, owner


def as_quantities(column: pl.Series, role: Role) -> Floats | None:
    """The column's numbers, with NaN where one is missing, or None if it holds categories.

    Whole numbers are categories if they are few, are labels, or count up from 0 or 1 and are much repeated.
    """
    numbers = None if column.dtype == pl.Boolean or role == Role.CATEGORY else as_numbers(column)
    if numbers is None:
        return None
    values = numbers.cast(pl.Float64).to_numpy()
    known = values[~np.isnan(values)]
    if not (np.isfinite(known) & (known == np.round(known))).all():
        return values
    distinct = pl.Series(known).unique().sort().to_numpy()
    if len(distinct) <= FEW_VALUES:
        return None
    is_numbering = distinct[0] in (0, 1) and (np.diff(distinct) == 1).all()
    return None if len(distinct) <= len(known) / 5 and (is_numbering or role == Role.LABEL) else values


def _find_categories(
    name: str, column: pl.Series, node_graph: Index, cluster: Index, owner: Index, needed: Floats
) -> pl.DataFrame:
    """The values that a far greater share of a cluster's members has than of all nodes."""
    column = column.fill_nan(None) if column.dtype.is_float() else column
    code = codes(column.replace("", None) if column.dtype == pl.String else column)
    width, voters = int(code.max()) + 1, np.flatnonzero((code > 0) & (cluster >= 0))
    pairs, first, count = np.unique(
        cluster[voters].astype(np.int64) * width + code[voters], return_index=True, return_counts=True
    )
    holder, example = pairs // width, voters[first]
    keys = node_graph.astype(np.int64) * width + code
    values, totals = np.unique(keys, return_counts=True)
    size = np.bincount(cluster + 1)[holder + 1]
    share, overall = count / size, totals[values.searchsorted(keys[example])] / np.bincount(node_graph)[owner[holder]]
    effect = scipy.special.rel_entr(share, overall) + scipy.special.rel_entr(1 - share, 1 - overall)
    is_clear = (share > overall) & (effect >= LEAST_EFFECT) & (size * effect >= needed[holder] + np.log(width))
    kept = np.flatnonzero(is_clear & (count >= FEWEST_MEMBERS) & (share >= LEAST_SHARE))
    texts = [
        f"{name}={value} {_format_share(here)} (all {_format_share(there)})"
        for value, here, there in zip(
            value_names(column.gather(example[kept])), share[kept], overall[kept], strict=True
        )
    ]
    return pl.DataFrame([holder[kept], (size * effect)[kept], texts], FINDING, orient="col")


def _find_quantities(
    name: str, values: Floats, node_graph: Index, cluster: Index, owner: Index, needed: Floats
) -> pl.DataFrame:
    """The means of the clusters whose members rank high or low. Ranks decide, so that one outlier cannot."""
    known = np.isfinite(values)
    values, node_graph, group, count = values[known], node_graph[known], cluster[known] + 1, len(owner) + 1
    quantile = ((pl.col("value").rank() - 0.5) / pl.len()).over("graph")
    quantiles = pl.DataFrame({"value": values, "graph": node_graph}).select(quantile).to_series().to_numpy()
    size, graphs = sum_by(group, None, count), int(owner.max()) + 1
    shift = divide(sum_by(group, quantiles - 0.5, count), size)[1:]
    mean = sum_by(group, values / size[group], count)[1:]
    overall = sum_by(node_graph, values / np.bincount(node_graph)[node_graph], graphs)[owner]
    effect, size = 6 * shift**2, size[1:]  # z² / 2, as quantiles have a variance of 1 / 12
    is_clear = ((shift > 0) == (mean > overall)) & (effect >= LEAST_EFFECT) & (size * effect >= needed)
    kept = np.flatnonzero(is_clear & (size >= FEWEST_MEMBERS))
    texts = ["{} mean {} (all {})".format(name, *_format_apart(mean[n], overall[n])) for n in kept]
    return pl.DataFrame([kept, (size * effect)[kept], texts], FINDING, orient="col")


def _format_share(share: float) -> str:
    """Only the whole is 100%, and only nothing is 0%."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def _format_apart(one: float, other: float) -> tuple[str, str]:
    """With three significant digits, or as many more as tell the two apart."""
    for digits in range(3, 16):
        first, second = (f"{n:.0f}" if 10 ** (digits - 1) <= abs(n) < 1e15 else f"{n:.{digits}g}" for n in (one, other))
        if first != second:
            break
    return first, second
