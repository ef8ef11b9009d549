"""The measures of one coarsening."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from lspool_cli.coarsening.carry import internal_weight, mass_of, spectral_of
from lspool_cli.core.arrays import Floats, Index, divide, offsets_of, one_hot, reduce_runs, run_starts
from lspool_cli.core.assignment import Assignment
from lspool_cli.core.columns import codes, find, listing
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.graph import Graph
from lspool_cli.core.roles import SPECTRAL
from lspool_cli.metrics.spectrum import eigenvalue_error, smallest_eigenvalues
from lspool_cli.models.features import STRUCTURAL, fit_schema
from lspool_cli.pooling.adjacency import components
from lspool_cli.pooling.topology import Topology

LABEL_NAMES = ("label", "class", "community", "category", "group")


def component_count(graph: Graph) -> int:
    return int(components(Topology.of(graph).adjacency).max(initial=-1)) + 1


class Judge:
    """Measures coarsenings of one graph or dataset, and works out the original's side only once."""

    def __init__(
        self, graph: Graph, eigenvalues: int, features: tuple[str, ...] = (), target: str | None = None
    ) -> None:
        if target is not None and target not in graph.node_data:
            raise LspoolError(f"--target {target} is not a node attribute; there are {listing(graph.node_data)}")
        self.graph, self.eigenvalues, self.feature_names = graph, eigenvalues, features
        self.label = target or _likely_label(graph)
        self.topology = Topology.of(graph)
        self.component = components(self.topology.adjacency)

    @cached_property
    def largest(self) -> Index:
        """The nodes of each graph's largest component."""
        size, owner = np.bincount(self.component), np.empty(self.component.max(initial=-1) + 1, np.int64)
        owner[self.component] = self.graph.node_graph
        order = np.lexsort((-size, owner))
        return np.flatnonzero(np.isin(self.component, order[run_starts(owner[order])]))

    @cached_property
    def spectra(self) -> list[Floats]:
        return self._spectra(self.graph, self.largest)

    def _spectra(self, graph: Graph, nodes: Index) -> list[Floats]:
        """Of each graph, cut down to `nodes`."""
        adjacency, mass = Topology.of(graph).adjacency[nodes][:, nodes], mass_of(graph)[nodes].astype(np.float64)
        offsets = offsets_of(np.bincount(graph.node_graph[nodes], minlength=graph.graph_count)).tolist()
        spans = map(slice, offsets, offsets[1:])
        return [smallest_eigenvalues(adjacency[span, span], mass[span], self.eigenvalues) for span in spans]

    def _spectral_error(self, coarse: Graph, clusters: Index) -> tuple[float | None, list[float]]:
        spectra = self._spectra(coarse, clusters)
        errors = [
            error for pair in zip(self.spectra, spectra, strict=True) if (error := eigenvalue_error(*pair)) is not None
        ]
        return (float(np.mean(errors)) if errors else None), spectra[0].tolist()

    @cached_property
    def features(self) -> Floats | None:
        """The node attributes other than the label, standardised."""
        named = [name for name in self.feature_names if name != self.label]
        schema = fit_schema(self.graph, self.topology, named, self.label, np.ones(self.graph.node_count, bool))
        kept = tuple(feature for feature in schema.node if feature.kind != STRUCTURAL or STRUCTURAL in named)
        x, _ = replace(schema, node=kept, edge=()).matrices(self.graph, self.topology)
        return x - x.mean(axis=0) if x.size and np.ptp(x, axis=0).any() else None

    def measure(self, assignment: Assignment, coarse: Graph) -> dict[str, Any]:
        clusters = np.unique(assignment.shares[self.largest].indices)
        error, spectrum = self._spectral_error(coarse, clusters)
        reweighted, fitted = None, None
        if SPECTRAL in coarse.edge_data:
            reweighted, fitted = self._spectral_error(replace(coarse, weight=spectral_of(coarse)), clusters)
        return {
            "nodes": coarse.node_count,
            "edges": coarse.edge_count,
            "coverage": assignment.coverage,
            "components": component_count(coarse),
            "weight_inside": self._weight_inside(assignment),
            "eigenvalue_error": error,
            "spectral_weight_error": reweighted,
            "feature_error": self._feature_error(assignment),
            "purity": self._purity(assignment),
            "spectra": {"original": self.spectra[0].tolist(), "weight": spectrum, "spectral_weight": fitted},
        }

    def _weight_inside(self, assignment: Assignment) -> float | None:
        absolute = replace(self.graph, weight=np.abs(self.graph.weights), node_data={})
        total = absolute.weights.sum()
        return float(internal_weight(absolute, assignment).sum() / total) if total else None

    def _feature_error(self, assignment: Assignment) -> float | None:
        """‖X − SX̄‖ / ‖X‖, where X̄ holds the clusters' means."""
        if self.features is None:
            return None
        shares = assignment.shares
        means = divide(shares.T @ self.features, shares.sum(axis=0)[:, None])
        return float(np.linalg.norm(self.features - shares @ means) / np.linalg.norm(self.features))

    def _purity(self, assignment: Assignment) -> float | None:
        """The share of labelled nodes that have their cluster's commonest label."""
        if self.label is None:
            return None
        label = codes(self.graph.node_data[self.label])
        votes = assignment.shares.T.tocsr() @ one_hot(label, label.max(initial=0) + 1, (label > 0).astype(np.float64))
        return float(reduce_runs(np.maximum, votes.data, votes.indptr).sum() / votes.sum()) if votes.nnz else None


def _likely_label(graph: Graph) -> str | None:
    """An attribute with a label's name, or else the text with the fewest values, if nodes really share them."""
    counts = {
        name: column.drop_nulls().n_unique() for name, column in graph.node_data.items() if not column.dtype.is_float()
    }
    shared = [name for name, count in counts.items() if 1 < count <= graph.node_data[name].count() / 2]
    text = [name for name in shared if graph.node_data[name].dtype == pl.String]
    return find(shared, *LABEL_NAMES) or min(text, key=counts.__getitem__, default=None)
