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
from lspool_cli.learning.objectives import average_measures, collect_predictions, compute_loss, measure_predictions
from lspool_cli.learning.parts import Norm

PENALTIES = (100, 30, 10, 3, 1, 0.3, 0.1)  # on the squared weights, against the summed loss: scikit-learn's 1 / C
MOST_ITERATIONS = 100  # for each penalty; a fit starts where the one before it ended


def add_direct_path(network: Network, data: Dataset, validation: Sequence[Minibatch]) -> Network:
    """Returns the network with a direct path at the share that validates best, or unchanged if no share helps."""
    if data.tallies is None or data.target is None:
        return network
    config, shape, metric = network.architecture.config, network.architecture.shape, data.task.metric
    norm, linear = _fit_linear_model(data, data.tallies.cpu().double(), data.target.cpu().double())
    deep, target = (values.cpu().double() for values in collect_predictions(network, validation))
    with torch.no_grad():
        rows = [cast(Tensor, batch.inputs.tallies)[batch.scored] for batch in validation]
        direct = linear(norm(torch.cat(rows).cpu().double()))
    # By the loss alone, a weak direct path would win a large share merely by tempering an overconfident network.
    tried = {
        share: average_measures([measure_predictions(deep.lerp(direct, share), target, metric)], data)
        for share in config.direct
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
    """Fits a logistic or ridge regression on the standardised tallies, with the penalty that validates best."""
    train, validation = (torch.from_numpy(data.mark_scored(part)) for part in ("train", "validation"))
    norm, linear = Norm(tallies.shape[1]).double().eval(), nn.Linear(tallies.shape[1], data.shape.outputs).double()
    if not data.by_node:  # a node's are means of features that are scaled already
        norm.running_var, norm.running_mean = torch.var_mean(tallies[train], 0, correction=0)
    x, fits = norm(tallies).detach(), []
    nn.init.zeros_(linear.weight)
    nn.init.zeros_(linear.bias)
    for penalty in PENALTIES:
        _minimise(linear, x[train], target[train], penalty, data.task.metric)
        fits.append(
            (compute_loss(linear(x[validation]), target[validation], data.task.metric).item(), deepcopy(linear))
        )
    return norm, min(fits, key=lambda fit: fit[0])[1]


def _minimise(linear: nn.Linear, x: Tensor, target: Tensor, penalty: float, metric: str) -> None:
    optimiser = torch.optim.LBFGS(
        linear.parameters(), max_iter=MOST_ITERATIONS, history_size=10, line_search_fn="strong_wolfe"
    )

    def loss() -> Tensor:
        optimiser.zero_grad()
        value = compute_loss(linear(x), target, metric) + penalty / (2 * len(x)) * linear.weight.square().sum()
        value.backward()
        return value.detach()

    optimiser.step(loss)
