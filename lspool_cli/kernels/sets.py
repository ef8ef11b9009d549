"""Sets that grow a batch at a time: the keys met so far, and the nodes joined so far."""

import cython

from lspool_cli.kernels import kernel

Ints = cython.typedef(cython.const[cython.int][::1])
Longs = cython.typedef(cython.const[cython.longlong][::1])
IntsOut = cython.typedef(cython.int[::1])
LongsOut = cython.typedef(cython.longlong[::1])


@kernel
def number_by_hash(
    keys: Longs,
    checks: Longs,
    direct: IntsOut,
    slots: IntsOut,
    known: LongsOut,
    known_checks: LongsOut,
    count: cython.int,
    adds: cython.bint,
    numbers: IntsOut,
) -> int:
    """Looks each key's number up in a hash table of `count` keys, and returns the new count.

    A new key gets the next number if the table `adds` it, and otherwise −1.
    A key has a second word in `checks`, unless that is empty. `slots` holds numbers, or −1, and must never fill up.
    A key that is a place in `direct`, and has no second word, keeps its number there, which spares a cache miss.
    """
    size: cython.longlong = slots.shape[0]
    low: cython.longlong = 0xFFFFFFFF
    with cython.nogil:
        for item in range(keys.shape[0]):
            key, check = keys[item], checks[item] if checks.shape[0] else 0
            is_direct: cython.bint = check == 0 and 0 <= key < direct.shape[0]
            slot: cython.longlong = (((key ^ key >> 32) & low) * 0x61C88647 & low) * size >> 32  # Fibonacci hashing
            number = direct[key] if is_direct else slots[slot]
            while not is_direct and number >= 0:
                if known[number] == key and (checks.shape[0] == 0 or known_checks[number] == check):
                    break
                slot = slot + 1 if slot + 1 < size else 0
                number = slots[slot]
            if number < 0 and adds:
                number, known[count] = count, key
                if check:
                    known_checks[count] = check
                if is_direct:
                    direct[key] = count
                else:
                    slots[slot] = count
                count += 1
            numbers[item] = number
    return count


@kernel
def unite_pairs(first: Ints, second: Ints, parent: IntsOut) -> None:
    """Joins the trees of each pair's nodes in a union-find forest. A tree's root is its least node."""
    with cython.nogil:
        for pair in range(first.shape[0]):
            one, other = first[pair], second[pair]
            while parent[one] != parent[other]:  # Rem's algorithm, which flattens the paths as it climbs them
                if parent[one] < parent[other]:
                    one, other = other, one
                above = parent[one]
                parent[one] = parent[other]
                one = above


@kernel
def flatten_forest(parent: IntsOut) -> None:
    """Points each node at its root. No node's parent may be greater than the node."""
    with cython.nogil:
        for node in range(parent.shape[0]):
            parent[node] = parent[parent[node]]
