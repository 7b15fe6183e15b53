import numpy as np
import pytest
import torch

from sokoban_agents.game.squares import room_of
from sokoban_agents.levels import read_levels
from sokoban_agents.networks import push_network
from sokoban_agents.networks.push_batches import batch_of, batch_of_grids


@pytest.fixture
def _threads(request):
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield
    torch.set_num_threads(before)


@pytest.mark.usefixtures("_threads")
@pytest.mark.parametrize("_threads", [1, 3], indirect=True)
def test_it_gives_the_answers_and_the_gradients_that_pytorch_does(monkeypatch):
    torch.manual_seed(0)
    network = push_network.PushNetwork(16, 6)
    for weight in (network.trunk, network.heads):
        weight.data.normal_(std=0.1)
    rooms = (room_of(level.grid) for level in read_levels("mixed/valid")[:90])
    batch, _ = batch_of(*zip(*rooms, strict=True))
    inputs = torch.from_numpy(batch.features).float(), torch.from_numpy(batch.taps)
    assert push_network.suits(inputs[0], network.trunk)

    def results():
        heads = network.judge(*inputs, with_activity=True)
        activity = heads.activity
        prices = torch.linspace(-0.1, 0.1, activity.numel()).view_as(activity)
        loss = (heads.push.square().sum() + (prices * activity).sum()) / len(batch.taps)
        with torch.no_grad():
            played = network.judge(*inputs)
        return *heads, *played[:4], *torch.autograd.grad(loss, [*network.parameters()])

    sparse = results()
    monkeypatch.setattr(push_network, "suits", lambda *_: False)
    torch.testing.assert_close(sparse, results(), rtol=1e-3, atol=1e-4)


def test_a_batch_of_grids_is_that_of_their_rooms():
    grids = np.stack([level.grid for level in read_levels("7x7/valid")[:20]])
    batch, rows = batch_of_grids(grids)
    expected, _ = batch_of(*zip(*map(room_of, grids), strict=True))
    assert rows.max() == len(batch.taps) - 1
    for ours, theirs in zip(batch, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs[: len(ours)])
