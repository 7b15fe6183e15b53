import math

import numpy as np
import onnx
import pytest
import torch

import sokoban_agents as sa
from sokoban_agents.agents.imitation import losses
from sokoban_agents.errors import SokobanError
from sokoban_agents.levels import WALL, orient, read_levels
from sokoban_agents.models.export import OPERATORS
from sokoban_agents.models.guides import guide_in
from sokoban_agents.models.loading import load_model, model_file
from sokoban_agents.networks.muon import orthogonalised
from sokoban_agents.networks.push_batches import batch_of, judged
from sokoban_agents.networks.push_network import Heads, PushNetwork
from sokoban_agents.solver.guided import guided_search
from sokoban_agents.solver.labels import Teacher, room_of
from support import drawn

CORRIDOR = drawn("#######|#     #|#@$ . #|#     #|#######")


@pytest.fixture(scope="module")
def shipped():
    return load_model("default")


def planes_of(levels, side):
    grids = np.full((len(levels), side, side), WALL, np.uint8)
    for grid, level in zip(grids, levels, strict=True):
        grid[: level.shape[0], : level.shape[1]] = level.grid
    return grids[:, None] >> np.arange(4, dtype=np.uint8)[:, None, None] & 1


def test_the_losses_of_heads_that_are_all_zero_worked_by_hand():
    teacher = Teacher(CORRIDOR.grid)
    links, marks, pushes_left = teacher.label(teacher.start[None], np.random.default_rng(0))
    batch, _ = batch_of([links], marks)
    nothing = torch.zeros(len(batch.marks), 4)
    found = losses(Heads(nothing, nothing, nothing, nothing[:, 0]), batch, pushes_left)
    # One push in four is best; every guess is even; a miss of 2 pushes costs 2 - 1/2.
    expected = {"policy": math.log(4), "fatal": math.log(2), "plan": math.log(2)}
    assert {name: loss.item() for name, loss in found.items()} == pytest.approx(
        expected | {"pushes_left": 1.5}
    )


def test_the_gradient_over_floor_squares_is_that_of_a_plain_convolution():
    torch.manual_seed(0)
    network = PushNetwork(8, 2)
    for weight in network.parameters():
        weight.data.normal_()
    floor = (torch.rand(3, 1, 5, 6) > 0.3).float()
    features = torch.cat([floor, torch.randn(3, 7, 5, 6) * floor], dim=1)
    listed, whole = (
        torch.autograd.grad(score(features).square().mean(), list(network.parameters()))
        for score in (network._score_floor, network._score_planes)
    )
    for ours, plain in zip(listed, whole, strict=True):
        torch.testing.assert_close(ours, plain, rtol=0, atol=1e-4 * plain.abs().max().item())


def test_orthogonalising_evens_out_the_singular_values():
    torch.manual_seed(0)
    uneven = torch.randn(2, 40, 8) * torch.logspace(0, 1.5, 8)
    values = torch.linalg.svdvals(orthogonalised(uneven, torch.float32))
    assert 0.6 < values.min() <= values.max() < 1.3


def test_it_walks_the_shortest_way_to_its_push_and_survives_having_none(shipped):
    beside, stuck = drawn("#######|#     #|# .$@ #|#######"), drawn("#####|#@.$#|#####")
    detour = drawn("#######|#     #|#@### #|# .$  #|#######")
    scores = shipped.scores(planes_of([beside, detour, stuck], 7))
    assert scores[0].tolist().index(1) == 2
    assert (scores[1].argmax(), scores[1].max()) == (0, -7)
    assert np.isfinite(scores).all()


def test_the_shipped_model_is_symmetric(shipped):
    grid = read_levels("10x10/valid")[0].grid
    totals = []
    for turn in range(8):
        links, marks = room_of(np.ascontiguousarray(orient(grid, turn)))
        heads = judged(shipped.network, batch_of([links], [marks])[0], torch.float32)
        totals.append(heads.push.flatten().sort().values)
    for total in totals[1:]:
        torch.testing.assert_close(total, totals[0], rtol=1e-3, atol=1e-2)


def test_its_export_plays_the_same_with_operators_that_unity_lists(shipped, tmp_path):
    path = tmp_path / "Sokoban.onnx"
    path.write_bytes(shipped.to_onnx())
    assert {node.op_type for node in onnx.load(path).graph.node} <= set(OPERATORS)
    levels = read_levels("mixed/valid")[:40]
    exported = load_model(path).scores(planes_of(levels, 10))
    assert (exported == shipped.scores(planes_of(levels, 10))).all(axis=1).mean() >= 0.95


def test_padding_a_board_changes_no_move(shipped):
    levels = read_levels("10x10/valid")[:10]
    snug, padded = (shipped.scores(planes_of(levels, side)).argmax(1) for side in (10, 17))
    assert snug.tolist() == padded.tolist()


def test_the_shipped_model_is_small_owns_up_to_its_teacher_and_solves_unseen_levels(shipped):
    assert model_file("default").stat().st_size <= 3_500_000
    evaluation = sa.evaluate(shipped, read_levels("mixed/valid")[:30], env="python")
    assert "taught by a solver" in evaluation.label
    assert evaluation.solve_rate >= 0.9


def test_the_shipped_model_shortens_the_search():
    levels, guide = read_levels("10x10/valid")[:5], guide_in(load_model("default"), "default")
    guided = [guided_search(level, guide, max_seconds=600) for level in levels]
    assert {found.status for found in guided} == {"solved"}
    unguided = sum(guided_search(level, max_expansions=2000).expansions for level in levels)
    assert 10 * sum(found.expansions for found in guided) < unguided


def test_a_model_with_no_push_scores_cannot_guide():
    with pytest.raises(SokobanError, match="needs scores for pushes"):
        guide_in(load_model("random"), "random")
