"""--preserve spectrum: nodes merge where the graph's lowest eigenvectors hardly differ."""

from lspool_cli.multilevel.constraints import Constraints
from lspool_cli.multilevel.engine import find_clusters
from lspool_cli.purposes.base import Clusters, Purpose
from lspool_cli.spectral.energy import Energy


class Spectrum(Purpose):
    def describe_nodes(self) -> Energy:
        return Energy.of(self.get_spectrum(), self.likeness)

    def find_clusters(self, constraints: Constraints) -> Clusters:
        return Clusters(find_clusters(self.describe_nodes(), constraints, self.progress))
