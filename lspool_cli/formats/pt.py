"""A PyTorch Geometric `Data`, or a list of them for a dataset, saved by `torch.save`. Written only."""

import io
from typing import IO

from lspool_cli.core.graph import Graph
from lspool_cli.interop.convert import to_pyg


def write(graph: Graph, file: IO[bytes]) -> None:
    import torch

    buffer = io.BytesIO()
    torch.save(to_pyg(graph), buffer)
    file.write(buffer.getbuffer())
