"""The network's parts in NumPy, with a model's weights and its normalisation frozen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, Self

import numpy as np

from lspool_cli.core.arrays import Floats
from lspool_cli.core.threads import in_parallel
from lspool_cli.local_sets.score import Vectors
from lspool_cli.models.network import NORM_EPSILON, Function

BLOCK_ROWS = 4096  # of 64 columns fit the cache


@dataclass(frozen=True)
class FrozenKit:
    """Makes the parts from a model's tensors. It raises KeyError or ValueError where they do not fit the network."""

    tensors: Mapping[str, np.ndarray]
    place: tuple[str | int, ...] = ()

    def at(self, *place: str | int) -> Self:
        return replace(self, place=self.place + place)

    def block(self, widths: Sequence[int], logits: bool) -> Function:
        maps = []
        for step, (inputs, outputs) in enumerate(pairwise(widths)):
            gain, shift = self.at(step, "norm")._fold_norm(outputs)
            maps.append((self.at(step, "linear")._get_tensor("weight", outputs, inputs).T * gain, shift))
        return partial(_run_block, maps, logits)

    def linear(self, inputs: int, outputs: int) -> Function:
        weight, bias = self._get_tensor("weight", outputs, inputs), self._get_tensor("bias", outputs)
        return lambda x: x @ weight.T + bias

    def norm(self, width: int, epsilon: float = NORM_EPSILON) -> Function:
        gain, shift = self._fold_norm(width, epsilon)
        return lambda x: x * gain + shift

    def dropout(self, share: float) -> Function:
        return lambda x: x

    def vectors(self, width: int, edge_width: int) -> Callable[[], Vectors]:
        w3 = self._get_tensor("w3", edge_width) if edge_width else None
        w = self._get_tensor("w", 3 if edge_width else 2)
        return partial(Vectors, self._get_tensor("w1", width), self._get_tensor("w2", width), w3, w)

    def pyg_layer(self, name: str, width: int, size: float) -> Any:
        raise ValueError("this part runs in torch alone")

    def _fold_norm(self, width: int, epsilon: float = NORM_EPSILON) -> tuple[Floats, Floats]:
        gain, bias, mean, variance = (
            self._get_tensor(n, width) for n in ("weight", "bias", "running_mean", "running_var")
        )
        gain = gain / np.sqrt(variance + epsilon)
        return gain, bias - mean * gain

    def _get_tensor(self, name: str, *shape: int) -> Floats:
        values = self.tensors[".".join(map(str, (*self.place, name)))]
        if values.shape != shape:
            raise ValueError(f"expected {name} of shape {shape}, got {values.shape}")
        return values.astype(np.float64)


def _run_block(maps: Sequence[tuple[Floats, Floats]], logits: bool, x: Floats) -> Floats:
    def rows(start: int) -> None:
        part = x[start : start + BLOCK_ROWS]
        for matrix, shift in maps:
            part = part @ matrix + shift
            part = part if logits else np.maximum(part, 0, out=part)
        result[start : start + BLOCK_ROWS] = round_to_trained_precision(part)

    result = np.empty((len(x), len(maps[-1][1])))
    in_parallel(rows, range(0, len(x), BLOCK_ROWS))
    return result


def round_to_trained_precision(x: Floats) -> Floats:
    """Rounds to single precision. That sheds the noise that BLAS adds by position, so that like nodes tie exactly."""
    with np.errstate(over="ignore"):
        return x.astype(np.float32).astype(np.float64)
