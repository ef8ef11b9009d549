"""The picture's places, colours and sizes, for a file that another program draws."""

import numpy as np
import polars as pl

from lspool_cli.coarsen.assigned import Assigned
from lspool_cli.coarsen.result import Result
from lspool_cli.core.threads import SERIAL_BLAS
from lspool_cli.io.formats.gexf.writing import Looks
from lspool_cli.options.drawing import DrawOptions
from lspool_cli.pictures.scene import make_scene
from lspool_cli.pictures.subject import choose_subject

SIDE = 1000  # of the picture, in Gephi's units, in which a node's usual radius is 10
SMALLEST_RADIUS = 0.5


def find_looks(drawn: Result | Assigned, options: DrawOptions) -> Looks:
    """Of a result's coarse nodes, or of a graph's own nodes."""
    subject = choose_subject(drawn, options, with_finer=False)
    with SERIAL_BLAS:
        scene = make_scene(subject.graph, subject.groupings, options.color_by)
    panel = scene.panels[-1 if isinstance(drawn, Result) else 0]
    points = (SIDE * (panel.points - scene.extent / 2)).round(3)
    palette = np.array([list(bytes.fromhex(colour[1:])) for colour in scene.colouring.palette])
    radii = np.maximum(SIDE * panel.radii, SMALLEST_RADIUS).round(3)
    return Looks(*map(pl.Series, (points.real, points.imag, radii, *palette[panel.colour].T)))
