"""--preserve spectrum: nodes merge where the graph's lowest eigenvectors hardly differ."""

from lspool_cli.cluster.constraints import Constraints
from lspool_cli.cluster.energy import Energy
from lspool_cli.cluster.engine import find_clusters
from lspool_cli.cluster.purposes.base import Clusters, Purpose


class Spectrum(Purpose):
    name = "spectrum"

    def find_clusters(self, constraints: Constraints) -> Clusters:
        return Clusters(
            find_clusters(Energy.of(self.get_spectrum(), self.problem.likeness), constraints, self.progress)
        )
