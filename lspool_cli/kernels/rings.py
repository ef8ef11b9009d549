"""The short cycles that an edge lies on. `pair` numbers the two arcs of an edge alike, from 1."""

import cython

from lspool_cli.kernels import kernel

Ints = cython.typedef(cython.const[cython.int][::1])
IntsOut = cython.typedef(cython.int[::1])


@kernel
def count_common_neighbours(indptr: Ints, indices: Ints, pair: Ints, mark: IntsOut, common: IntsOut) -> None:
    """Only the shorter of the two ends' lists is read, which keeps hubs cheap. `mark` starts at −1 for each node."""
    node: cython.int
    shared: cython.int
    with cython.nogil:
        for node in range(mark.shape[0]):
            for arc in range(indptr[node], indptr[node + 1]):
                mark[indices[arc]] = node
            for arc in range(indptr[node], indptr[node + 1]):
                other = indices[arc]
                longer = (indptr[node + 1] - indptr[node]) - (indptr[other + 1] - indptr[other])
                if longer > 0 or (longer == 0 and other < node):
                    shared = 0
                    for onward in range(indptr[other], indptr[other + 1]):
                        shared += mark[indices[onward]] == node
                    common[pair[arc]] = shared


@kernel
def measure_rings(
    indptr: Ints,
    indices: Ints,
    pair: Ints,
    budget: cython.int,
    queue: IntsOut,
    branch: IntsOut,
    depth: IntsOut,
    ring: IntsOut,
) -> None:
    """Lowers each edge's `ring` to the length of the shortest cycle through it that a search from either end finds.

    A search goes breadth first, and takes a further hop only if it then has read at most `budget` arcs. It gives each
    node the `branch`, or first edge, by which it came; an arc between two branches closes a cycle through both.
    `queue` has room for `budget` nodes and one more, and `depth` starts at −1 for each node.
    """
    start: cython.int
    done: cython.int
    reached: cython.int
    spent: cython.longlong
    with cython.nogil:
        for start in range(depth.shape[0]):
            queue[0], depth[start], done, reached, spent = start, 0, 0, 1, 0
            while done < reached:
                last = reached
                for place in range(done, last):
                    spent += indptr[queue[place] + 1] - indptr[queue[place]]
                if spent > budget:
                    break
                for place in range(done, last):
                    node = queue[place]
                    for arc in range(indptr[node], indptr[node + 1]):
                        other = indices[arc]
                        if depth[other] < 0:
                            depth[other], branch[other] = depth[node] + 1, branch[node] if place else pair[arc]
                            queue[reached] = other
                            reached += 1
                        elif other != start and branch[other] != branch[node]:
                            length = depth[node] + depth[other] + 1
                            ring[branch[node]] = min(ring[branch[node]], length)
                            ring[branch[other]] = min(ring[branch[other]], length)
                done = last
            for place in range(reached):
                depth[queue[place]] = -1
