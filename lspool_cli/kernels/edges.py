"""Single passes over a list of edges."""

import cython

from lspool_cli.kernels import kernel

Ints = cython.typedef(cython.const[cython.int][::1])
IntsOut = cython.typedef(cython.int[::1])


@kernel
def number_keys(first: Ints, second: Ints, number: IntsOut, keys: IntsOut, starts: IntsOut, ends: IntsOut) -> int:
    """Numbers the keys in the order in which the pairs mention them, and returns how many there are.

    It writes each number's key to `keys`, and the pairs' numbers to `starts` and `ends`. `number` must come in with −1
    for every key.
    """
    count: cython.int = 0
    with cython.nogil:
        for pair in range(first.shape[0]):
            for side in range(2):
                key = second[pair] if side else first[pair]
                if number[key] < 0:
                    number[key], keys[count] = count, key
                    count += 1
            starts[pair], ends[pair] = number[first[pair]], number[second[pair]]
    return count


@kernel
def split_edges(
    source: Ints,
    target: Ints,
    weight: cython.const[cython.double][:],
    is_directed: cython.const[cython.uchar][:],
    cluster: Ints,
    inside: cython.double[::1],
    keys: cython.longlong[::1],
    crossing: IntsOut,
) -> int:
    """Adds the weight of the edges within each cluster to `inside`, and returns how many edges cross between clusters.

    Each of those gets a key: one cluster in its high half, and in its low half the other, which is the greater if the
    edge is undirected. Its number goes to `crossing`, unless that is empty.
    """
    count: cython.int = 0
    with cython.nogil:
        for edge in range(source.shape[0]):
            start: cython.longlong = cluster[source[edge]]
            end: cython.longlong = cluster[target[edge]]
            if start == end:
                inside[start] += weight[edge]
                continue
            keys[count] = start << 32 | end if is_directed[edge] else min(start, end) << 32 | max(start, end)
            if crossing.shape[0]:
                crossing[count] = edge
            count += 1
    return count
