"""Building, searching and contracting an adjacency."""

import cython

from lspool_cli.kernels import kernel

Ints = cython.typedef(cython.const[cython.int][::1])
Weights = cython.typedef(cython.const[cython.float][:])  # strided, so that equal weights can share one number
IntsOut = cython.typedef(cython.int[::1])
FloatsOut = cython.typedef(cython.float[::1])

AHEAD = cython.declare(cython.int, 64)  # rows that are fetched from memory together


@kernel
def count_arcs(starts: Ints, ends: Ints, counts: IntsOut) -> None:
    """Counts the arcs that leave each node, without self-loops."""
    with cython.nogil:
        for arc in range(starts.shape[0]):
            counts[starts[arc]] += starts[arc] != ends[arc]


@kernel
def place_arcs(starts: Ints, ends: Ints, cursor: IntsOut, indices: IntsOut, first: cython.int, ids: IntsOut) -> None:
    """Writes each arc at its start's cursor. Unless `ids` is empty, it gets the arc's number, counted from `first`."""
    with cython.nogil:
        for arc in range(starts.shape[0]):
            start = starts[arc]
            if start != ends[arc]:
                place = cursor[start]
                cursor[start] = place + 1
                indices[place] = ends[arc]
                if ids.shape[0]:
                    ids[place] = first + arc


@kernel
def list_members(group: Ints, cursor: IntsOut, members: IntsOut) -> None:
    """Writes each item at its group's cursor, which is a stable counting sort."""
    with cython.nogil:
        for item in range(group.shape[0]):
            members[cursor[group[item]]] = item
            cursor[group[item]] += 1


@kernel
def search_parts(
    indptr: Ints, indices: Ints, group: Ints, task: cython.int, tasks: cython.int, order: IntsOut, root: IntsOut
) -> None:
    """Gives each node the first node of its connected part as its `root`, which must come in filled with −1.

    Unless `group` is empty, only the arcs within one group connect, and the search covers only the groups that are
    `task` modulo `tasks`. `order` gets the nodes part by part, each breadth first, and needs one spare entry.
    """
    visited: cython.int = 0
    listed: cython.int = 0
    fetched: cython.int = 0
    with cython.nogil:
        for start in range(root.shape[0]):
            if (group.shape[0] and group[start] % tasks != task) or root[start] >= 0:
                continue
            root[start], order[listed] = start, start
            listed += 1
            while visited < listed:
                if visited >= fetched and listed - visited > 1:  # such a plain loop waits for many reads at once
                    fetched, touched = min(listed, visited + AHEAD), 0
                    for ahead in range(visited, fetched):
                        touched ^= indices[indptr[order[ahead]]] ^ indices[indptr[order[ahead] + 1] - 1]
                    order[listed] = touched  # a spare entry; without a store, the compiler would drop the reads
                node = order[visited]
                visited += 1
                for arc in range(indptr[node], indptr[node + 1]):
                    other = indices[arc]
                    if (group.shape[0] == 0 or group[other] == group[start]) and root[other] < 0:
                        root[other], order[listed] = start, other
                        listed += 1


@kernel
def renumber_breadth_first(
    indptr: Ints,
    indices: Ints,
    weights: Weights,
    order: IntsOut,
    place: IntsOut,
    component: IntsOut,
    slot: IntsOut,
    new_indptr: IntsOut,
    new_indices: IntsOut,
    new_weights: FloatsOut,
) -> None:
    """Writes the adjacency again, with the nodes in breadth-first `order` and the weights of parallel arcs added up.

    `place` and `slot` must come in filled with −1. `place` gets each node's new number, which also indexes `component`.
    That and `new_weights` must come in as zeros, which take no memory as long as they are not written. If `weights` is
    empty, `new_weights` counts only the repeats of each arc.
    """
    listed: cython.int = 0
    written: cython.int = 0
    root: cython.int = 0
    fetched: cython.int = 0
    count: cython.int = -1
    with cython.nogil:
        for row in range(place.shape[0]):
            if row == listed:  # the component is complete, so the first node that is left starts the next
                while place[root] >= 0:
                    root += 1
                place[root], order[row] = row, root
                listed += 1
                count += 1
            if row == fetched:  # a loop without branches waits for many nodes' memory at once
                fetched = min(listed, row + AHEAD)
                for ahead in range(row, fetched):
                    node = order[ahead]
                    new_indptr[ahead] = indices[indptr[node]] + indices[indptr[node + 1] - 1] if listed > row + 1 else 0
            node, new_indptr[row] = order[row], written
            if count:
                component[row] = count
            for arc in range(indptr[node], indptr[node + 1]):
                other = indices[arc]
                if place[other] < 0:
                    place[other], order[listed] = listed, other
                    listed += 1
                other = place[other]
                if slot[other] < new_indptr[row]:
                    slot[other], new_indices[written] = written, other
                    written += 1
                elif not weights.shape[0]:
                    new_weights[slot[other]] += 1
                if weights.shape[0]:
                    new_weights[slot[other]] += weights[arc]
        new_indptr[place.shape[0]] = written


@kernel
def contract_rows(
    indptr: Ints,
    indices: Ints,
    weights: Weights,
    cluster: Ints,
    members: Ints,
    member_offsets: Ints,
    first: cython.int,
    last: cython.int,
    takes_least: cython.bint,
    slot: IntsOut,
    lengths: IntsOut,
    new_indices: IntsOut,
    new_weights: FloatsOut,
) -> int:
    """Writes the arcs of the clusters from `first` up to `last`, and returns how many there are.

    Parallel arcs become one, with the sum of their weights or else the least. `slot` must come in filled with −1.
    """
    written: cython.int = 0
    listed: cython.int
    with cython.nogil:
        for row in range(first, last):
            row_start = listed = written
            for member in range(member_offsets[row], member_offsets[row + 1]):
                if member % AHEAD == 0:  # such a plain loop waits for many reads at once
                    touched = 0
                    for ahead in range(member, min(member + AHEAD, members.shape[0])):
                        if indptr[members[ahead]] < indptr[members[ahead] + 1]:
                            touched ^= indices[indptr[members[ahead]]] ^ indices[indptr[members[ahead] + 1] - 1]
                    lengths[row] = touched  # overwritten below; without a store, the compiler would drop the reads
                node = members[member]
                for arc in range(indptr[node], indptr[node + 1]):
                    new_indices[listed], new_weights[listed] = cluster[indices[arc]], weights[arc]
                    listed += cluster[indices[arc]] != row
            for arc in range(row_start, listed):  # a branch on `is_new` would often be guessed wrongly
                other, weight = new_indices[arc], new_weights[arc]
                is_new: cython.int = slot[other] < row_start
                place = slot[other] = slot[other] + is_new * (written - slot[other])
                new_indices[written], new_weights[written] = other, weight if takes_least else 0
                new_weights[place] = min(new_weights[place], weight) if takes_least else new_weights[place] + weight
                written += is_new
            lengths[row] = written - row_start
    return written


@kernel
def sum_rows(indptr: Ints, weights: Weights, sums: FloatsOut) -> None:
    with cython.nogil:
        for node in range(sums.shape[0]):
            total = 0.0
            for arc in range(indptr[node], indptr[node + 1]):
                total += weights[arc]
            sums[node] = total
