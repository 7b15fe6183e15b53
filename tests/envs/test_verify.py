import re

import numpy as np
import pytest
from typer.testing import CliRunner

from custom_games import change_game, copy_sources
from sokoban_agents.cli.main import app
from sokoban_agents.envs.mirror import Mirror
from sokoban_agents.envs.verify import describe_difference, verify
from sokoban_agents.game.episodes import DEADLOCKED, OUT_OF_STEPS, SOLVED
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.unity import players
from sokoban_agents.unity.building import build_with_dotnet
from support import drawn


def test_the_player_and_the_mirror_agree(player):
    verdict = verify(player, 30_000, seed=1)
    assert verdict.difference is None
    assert verdict.was_direct
    assert verdict.steps["batch"] >= 27_000
    assert verdict.steps["stock"] >= 3_000
    assert min(verdict.endings[ending] for ending in (SOLVED, DEADLOCKED, OUT_OF_STEPS)) > 100


@pytest.mark.opt_in
def test_a_changed_rule_is_caught_if_it_is_passed_off_as_classic(tmp_path, monkeypatch):
    root = tmp_path / "règles, modifiées"
    copy_sources(root)
    change_game(root, "slide")
    with monkeypatch.context() as patch:
        patch.setattr(players, "CHECKOUT", root)
        claim = f'Classic = "{players.rules_fingerprint()}"'
    source = root / players.CORE / "Fingerprint.cs"
    source.write_text(re.sub(r'Classic = "\w+"', claim, source.read_text()))
    build_with_dotnet(root, root / "player")

    result = CliRunner().invoke(app, ["verify", "--env", str(root / "player"), "--steps", "30000"])

    assert result.exit_code == 1
    assert "differs after the action" in result.stdout


@pytest.mark.parametrize(
    ("field", "shown"),
    [
        ("rewards", "reward: 10.09 in the mirror, 0.0 in the player"),
        ("endings", "episode: solved in the mirror, running in the player"),
        ("masks", "allowed: up/down/left/right in the mirror,  in the player"),
        ("summaries", "ended episode's pushes: 1 in the mirror, 0 in the player"),
        ("final_observations", "before    mirror    player\n#####     #####\n#@$.#     # @*#\n"),
        ("observations", "player, next episode"),
    ],
)
def test_a_difference_in_any_field_is_shown(field, shown):
    mirror = Mirror([drawn("#####|#@$.#|#####")], GameSettings(), 1)
    move = (mirror.reset(0), np.array([3]))
    step = mirror.step(move[1])
    assert describe_difference(step, step, move) is None
    text = describe_difference(
        step, step._replace(**{field: np.zeros_like(getattr(step, field))}), move
    )
    assert text.startswith("Board 0 differs after the action right")
    assert shown in text


def test_the_mirror_is_not_compared_with_itself():
    assert "no player to compare" in str(
        CliRunner().invoke(app, ["verify", "--env", "python"]).exception
    )
