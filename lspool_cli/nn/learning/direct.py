"""Fits the direct path, and chooses its share of the output.

The rest of the network is trained without it. Trained together, the deep path would learn only what the tallies miss,
and its scores, which are what `pool` uses, would say little.
"""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn

from lspool_cli.nn.learning.data import Dataset, Minibatch
from lspool_cli.nn.learning.modules import Network, Norm
from lspool_cli.nn.learning.objectives import Measure, average_measures, compute_loss, join_outputs, measure_batches
from lspool_cli.nn.tallies import list_column_sets
from lspool_cli.nn.targets import Target

PENALTIES = (100, 30, 10, 3, 1, 0.3, 0.1)  # on the squared weights, against the summed loss: scikit-learn's 1 / C
MOST_ITERATIONS = 100  # for each penalty; a fit starts where the one before it ended
NEARLY_AS_GOOD = 2  # times the least validation loss; chosen by cross-validation over the scaffolds of molecules


class DirectPath(NamedTuple):
    """A linear model of the tallies, on the CPU."""

    norm: Norm
    linear: nn.Linear

    def measure(self, data: Dataset, part: str) -> Measure:
        assert data.tallies is not None and data.target is not None
        rows = torch.from_numpy(data.mark_scored(part).nonzero()[0])
        outputs = self.linear(self.norm(data.tallies.cpu().double()[rows])).detach()
        return Measure(compute_loss(outputs, data.target.cpu().double()[rows], data.targets), rows, outputs)


def fit_direct_path(data: Dataset) -> DirectPath | None:
    """Returns None without labels, or if the settings leave it out."""
    if data.tallies is None or data.target is None:
        return None
    return DirectPath(*_fit_linear_model(data, data.tallies.cpu().double(), data.target.cpu().double()))


def add_direct_path(network: Network, path: DirectPath, data: Dataset, validation: Sequence[Minibatch]) -> Network:
    """Returns the network with the direct path at the share that validates best, or unchanged if no share helps."""
    assert data.tallies is not None and data.target is not None
    config, shape, (norm, linear) = network.architecture.config, network.architecture.shape, path
    tallies, truth = data.tallies.cpu().double(), data.target.cpu().double()
    rows, deep = join_outputs(measure_batches(network, validation, data))
    direct = linear(norm(tallies[rows])).detach()
    # By the loss alone, a weak direct path would win a large share merely by tempering an overconfident network.
    mixes = {share: deep.lerp(direct, share) for share in config.direct}
    tried = {
        share: average_measures([Measure(compute_loss(mix, truth[rows], data.targets), rows, mix)], data)
        for share, mix in mixes.items()
    }
    share = min(tried, key=lambda share: tried[share].standing)
    if not share:
        return network
    whole = Network(config, shape._replace(direct=share)).to(data.x.device)
    whole.load_state_dict(network.state_dict(), strict=False)
    for part, fitted in zip(whole.architecture.direct, (norm, linear), strict=True):
        cast(nn.Module, part).load_state_dict(fitted.state_dict())
    return whole.eval()


def _fit_linear_model(data: Dataset, tallies: Tensor, target: Tensor) -> tuple[Norm, nn.Linear]:
    """Fits logistic or ridge regressions on the standardised tallies, and returns the one that validates best.

    For a graph's quantity it returns the mean of those that validate nearly as well. They agree on graphs like the
    training set's but differ on larger ones, and a small validation set cannot tell which will hold there.
    """
    train, validation = (torch.from_numpy(data.mark_scored(part)) for part in ("train", "validation"))
    norm = Norm(tallies.shape[1], epsilon=data.shape.tally_epsilon).double().eval()
    if not data.by_node:  # a node's tallies are means of features that are scaled already
        norm.running_var, norm.running_mean = torch.var_mean(tallies[train], 0, correction=0)
    x = norm(tallies).detach()
    fits = [
        fit
        for columns in list_column_sets(data.shape)
        for fit in _fit_at_each_penalty(x[train], target[train], torch.from_numpy(columns), data)
    ]
    losses = torch.stack([compute_loss(fit(x[validation]), target[validation], data.targets) for fit in fits])
    if not data.shape.neighbours:
        return norm, fits[int(losses.argmin())]
    return norm, _average_fits(list(compress(fits, losses <= NEARLY_AS_GOOD * losses.min())))


def _fit_at_each_penalty(x: Tensor, target: Tensor, columns: Tensor, data: Dataset) -> Iterator[nn.Linear]:
    """Yields linear maps of all the columns of `x`, whose weights are 0 outside `columns`."""
    narrow = _make_zero_map(len(columns), data.shape.outputs)
    for penalty in PENALTIES:
        _minimise(narrow, x[:, columns], target, penalty, data.targets)
        fit = _make_zero_map(x.shape[1], data.shape.outputs).requires_grad_(False)
        fit.weight[:, columns], fit.bias[:] = narrow.weight.detach(), narrow.bias.detach()
        yield fit


def _make_zero_map(inputs: int, outputs: int) -> nn.Linear:
    linear = nn.Linear(inputs, outputs).double()
    nn.init.zeros_(linear.weight)
    nn.init.zeros_(linear.bias)
    return linear


def _average_fits(fits: Sequence[nn.Linear]) -> nn.Linear:
    mean = _make_zero_map(fits[0].in_features, fits[0].out_features)
    mean.load_state_dict(
        {name: torch.stack([getattr(fit, name) for fit in fits]).mean(0) for name in ("weight", "bias")}
    )
    return mean


def _minimise(linear: nn.Linear, x: Tensor, target: Tensor, penalty: float, targets: Sequence[Target]) -> None:
    optimiser = torch.optim.LBFGS(
        linear.parameters(), max_iter=MOST_ITERATIONS, history_size=10, line_search_fn="strong_wolfe"
    )

    def loss() -> Tensor:
        optimiser.zero_grad()
        value = compute_loss(linear(x), target, targets) + penalty / (2 * len(x)) * linear.weight.square().sum()
        value.backward()
        return value.detach()

    optimiser.step(loss)
