"""--preserve spectrum: nodes merge where the graph's lowest eigenvectors hardly differ."""

from lspool_cli.cluster.constraints import Constraints
from lspool_cli.cluster.energy import Energy
from lspool_cli.cluster.engine import find_clusters
from lspool_cli.purposes.base import Clusters, Purpose


class Spectrum(Purpose):
    def describe_nodes(self) -> Energy:
        return Energy.of(self.get_spectrum(), self.likeness)

    def find_clusters(self, constraints: Constraints) -> Clusters:
        return Clusters(find_clusters(self.describe_nodes(), constraints, self.progress))
