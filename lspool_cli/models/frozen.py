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
    """Raises KeyError or ValueError where the tensors do not fit the description."""

    tensors: Mapping[str, np.ndarray]
    place: tuple[str | int, ...] = ()

    def at(self, *place: str | int) -> Self:
        return replace(self, place=self.place + place)

    def block(self, widths: Sequence[int], logits: bool) -> Function:
        maps = []
        for step, (inputs, outputs) in enumerate(pairwise(widths)):
            gain, shift = self.at(step, "norm")._gain_and_shift(outputs)
            maps.append((self.at(step, "linear")._tensor("weight", outputs, inputs).T * gain, shift))
        return partial(_block, maps, logits)

    def linear(self, inputs: int, outputs: int) -> Function:
        weight, bias = self._tensor("weight", outputs, inputs), self._tensor("bias", outputs)
        return lambda x: x @ weight.T + bias

    def norm(self, width: int) -> Function:
        gain, shift = self._gain_and_shift(width)
        return lambda x: x * gain + shift

    def dropout(self, share: float) -> Function:
        return lambda x: x

    def vectors(self, width: int, edge_width: int) -> Callable[[], Vectors]:
        w3 = self._tensor("w3", edge_width) if edge_width else None
        w = self._tensor("w", 3 if edge_width else 2)
        return partial(Vectors, self._tensor("w1", width), self._tensor("w2", width), w3, w)

    def pyg_layer(self, name: str, width: int, size: float) -> Any:
        raise ValueError("this part runs in torch alone")

    def _gain_and_shift(self, width: int) -> tuple[Floats, Floats]:
        gain, bias, mean, variance = (self._tensor(n, width) for n in ("weight", "bias", "running_mean", "running_var"))
        gain = gain / np.sqrt(variance + NORM_EPSILON)
        return gain, bias - mean * gain

    def _tensor(self, name: str, *shape: int) -> Floats:
        values = self.tensors[".".join(map(str, (*self.place, name)))]
        if values.shape != shape:
            raise ValueError(f"expected {name} of shape {shape}, got {values.shape}")
        return values.astype(np.float64)


def _block(maps: Sequence[tuple[Floats, Floats]], logits: bool, x: Floats) -> Floats:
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
    """To the trained precision. This sheds the noise that BLAS adds by position, so that like nodes tie exactly."""
    with np.errstate(over="ignore"):
        return x.astype(np.float32).astype(np.float64)
