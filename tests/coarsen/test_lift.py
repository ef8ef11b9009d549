"""Lifting tensors."""

import networkx as nx
import numpy as np
import pytest
import torch

import lspool_cli


@pytest.mark.parametrize("options", [{}, {"method": "lspool"}, {"small_components": "drop"}])
@pytest.mark.parametrize("divide", [False, True])
def test_a_tensor_keeps_its_gradient(options, divide):
    result = lspool_cli.pool(nx.disjoint_union(nx.karate_club_graph(), nx.path_graph(2)), nodes=5, **options)
    values = torch.rand(result.graph.node_count, 2, 3, generator=torch.manual_seed(0), requires_grad=True)
    lifted = result.lift(values, divide=divide)
    np.testing.assert_allclose(lifted.detach(), result.lift(values.detach().numpy(), divide=divide), rtol=1e-5)
    lifted.nansum().backward()
    held = np.ones(len(values)) if divide else result.assignment.sum(axis=0)
    assert values.grad[:, 1, 2].tolist() == pytest.approx(held.tolist(), rel=1e-5)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64, torch.int32, torch.bool])
def test_a_tensor_keeps_its_type_and_device(dtype):
    result = lspool_cli.pool(nx.path_graph(4), partition=[0, 0, 1, 1])
    lifted = result.lift(torch.tensor([1, 0], dtype=dtype))
    assert lifted.dtype == dtype and lifted.tolist() == [1, 1, 0, 0]
    assert result.lift(torch.ones(2, dtype=dtype, device="meta")).device.type == "meta"
