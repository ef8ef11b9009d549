"""What a picture calls its nodes."""

from collections.abc import Iterator
from hashlib import blake2b

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats, Index, Mask
from lspool_cli.graph.assignment import largest_in_rows
from lspool_cli.graph.sparse import Csr, with_values

FILLER_SHARE, FILLER_NAMES = 0.15, 20  # of the world's airports, 97% end in Airport, and then 23% in International
LABEL_LETTERS, MOST_SEARCHED = 40, 200  # names that differ only beyond the second number stay whole
NUMBER = r"^\d+$"


def cut_names(names: pl.Series, letters: int = LABEL_LETTERS) -> pl.Series:
    """Names of about so many letters, with an ellipsis for what is left out. Different names stay different."""
    is_long = names.str.len_chars() > letters
    if not is_long.any():
        return names
    whole = names.unique().sort()
    cuts = whole.set(whole.str.len_chars() > letters, None)
    for cut in _list_cuts(whole, letters):
        is_clear = ~cut.is_in(cuts.implode()) & ~cut.set(cuts.is_not_null(), None).is_duplicated()
        cuts = cuts.fill_null(cut.set(~is_clear, None))
    return names.replace_strict(whole, cuts.fill_null(whole))


def _list_cuts(names: pl.Series, letters: int) -> Iterator[pl.Series]:
    """Each keeps a name's start. The first also keeps its end, and the later ones a stretch further and further in."""
    start, rest = names.str.head(letters // 3) + "…", letters - letters // 3 - 1
    yield names.str.head(letters // 2) + "…" + names.str.tail(letters - letters // 2 - 1)
    yield names.str.head(letters - 1) + "…"
    for offset in range(letters // 2, MOST_SEARCHED, rest // 2):
        yield start + names.str.slice(offset, rest - 1) + "…"


def tag_sizes(sizes: Floats, counts: Index, is_named_after_member: Mask) -> pl.Series:
    """What follows each name, so that no cluster passes for one node: `+12` more members, or else its size."""
    tags = [
        f" +{count - 1:,}" if is_named and count > 1 else f" ({size:,.{0 if size >= 100 else 2}f})".replace(".00", "")
        for size, count, is_named in zip(sizes.tolist(), counts.tolist(), is_named_after_member.tolist(), strict=True)
    ]
    return pl.Series(tags, dtype=pl.String).set(pl.Series((sizes == 1) & (counts == 1) & is_named_after_member), "")


def cluster_names(own: pl.Series, shown: pl.Series, centres: Index, strongest: Index) -> pl.Series:
    """A centre's name; or the cluster's own, which its strongest member's follows if it is only a number."""
    leaders = shown.gather(np.where(centres >= 0, centres, strongest).clip(0))
    says_little = own.str.contains(NUMBER) & ~leaders.str.contains(NUMBER)
    return leaders.zip_with(pl.Series(centres >= 0), (own + ": " + leaders).zip_with(says_little, own))


def find_strongest(shares: Csr, strength: Floats) -> Index:
    """Each cluster's member of the greatest weighted degree. `shares` is nodes × clusters."""
    return largest_in_rows(weigh_members(shares, strength))


def weigh_members(shares: Csr, weights: Floats) -> Csr:
    """Clusters × nodes: each member's share times its weight."""
    members = shares.T.tocsr()
    return with_values(members, members.data * weights[members.indices].astype(np.float64))


def shorten_names(names: pl.Series) -> pl.Series:
    """Without the last words that many of the names share, as long as the names stay about as distinct."""
    while len(common := names.str.extract(r"\S(\s+\S+)$").drop_nulls().mode().sort()):
        shorter = names.str.strip_suffix(common[0])
        is_filler = (shorter != names).sum() >= max(FILLER_NAMES, FILLER_SHARE * len(names))
        if not is_filler or shorter.n_unique() < 0.99 * names.n_unique():
            break
        names = shorter
    return names


def hash_names(names: pl.Series) -> Index:
    """32 bits for each name, the same on every run. Colours and places follow from these, so that they last."""
    digests = b"".join([blake2b(name.encode(), digest_size=4).digest() for name in names.to_list()])
    return np.frombuffer(digests, ">u4").astype(np.int64)
