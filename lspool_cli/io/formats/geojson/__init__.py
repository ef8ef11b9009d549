"""GeoJSON (RFC 7946), for a GIS: lines are edges, and points are nodes."""

from lspool_cli.io.formats.geojson.reading import read
from lspool_cli.io.formats.geojson.writing import losses, write

__all__ = ["losses", "read", "write"]
