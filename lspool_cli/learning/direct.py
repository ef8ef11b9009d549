"""Fits the direct path, and chooses its share of the output.

The rest of the network is trained without it. Trained together, the deep path would learn only what the tallies miss,
and its scores, which are what `pool` uses, would say little.
"""

from collections.abc import Sequence
from copy import deepcopy
from typing import cast

import torch
from torch import Tensor, nn

from lspool_cli.learning.data import Dataset, Minibatch
from lspool_cli.learning.network import Network
from lspool_cli.learning.objectives import Measure, average_measures, compute_loss, join_outputs, measure_batches
from lspool_cli.learning.parts import Norm
from lspool_cli.models.direct import mark_additive
from lspool_cli.models.targets import Target

PENALTIES = (100, 30, 10, 3, 1, 0.3, 0.1)  # on the squared weights, against the summed loss: scikit-learn's 1 / C
MOST_ITERATIONS = 100  # for each penalty; a fit starts where the one before it ended


def add_direct_path(network: Network, data: Dataset, validation: Sequence[Minibatch]) -> Network:
    """Returns the network with a direct path at the share that validates best, or unchanged if no share helps."""
    if data.tallies is None or data.target is None:
        return network
    config, shape = network.architecture.config, network.architecture.shape
    tallies, truth = data.tallies.cpu().double(), data.target.cpu().double()
    norm, linear = _fit_linear_model(data, tallies, truth)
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
    """Fits a logistic or ridge regression on the standardised tallies, with the settings that validate best."""
    train, validation = (torch.from_numpy(data.mark_scored(part)) for part in ("train", "validation"))
    norm, linear = (
        Norm(tallies.shape[1], epsilon=data.shape.tally_epsilon).double().eval(),
        nn.Linear(tallies.shape[1], data.shape.outputs).double(),
    )
    if not data.by_node:  # a node's are means of features that are scaled already
        norm.running_var, norm.running_mean = torch.var_mean(tallies[train], 0, correction=0)
    x, fits = norm(tallies).detach(), []
    choices = [x, x * torch.from_numpy(mark_additive(data.shape.features))] if data.neighbours else [x]
    for inputs in choices:  # the weight of a column of zeros stays 0
        nn.init.zeros_(linear.weight)
        nn.init.zeros_(linear.bias)
        for penalty in PENALTIES:
            _minimise(linear, inputs[train], target[train], penalty, data.targets)
            fits.append(
                (compute_loss(linear(x[validation]), target[validation], data.targets).item(), deepcopy(linear))
            )
    return norm, min(fits, key=lambda fit: fit[0])[1]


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
