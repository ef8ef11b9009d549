"""What a picture calls its nodes."""

from hashlib import blake2b

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats, Index
from lspool_cli.graph.assignment import largest_in_rows
from lspool_cli.graph.sparse import Csr, with_values

FILLER_SHARE, FILLER_NAMES = 0.15, 20  # of the world's airports, 97% end in Airport, and then 23% in International
NUMBER = r"^\d+$"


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
