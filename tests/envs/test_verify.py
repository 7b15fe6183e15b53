import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

from sokoban_agents.cli.main import app
from sokoban_agents.envs.mirror import Mirror
from sokoban_agents.envs.verify import describe_difference, verify
from sokoban_agents.game.episodes import DEADLOCKED, OUT_OF_STEPS, SOLVED
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.unity.building import SOURCES, build_with_dotnet
from sokoban_agents.unity.players import CORE
from support import ROOT, drawn


def test_the_player_and_the_mirror_agree(player):
    verdict = verify(player, 30_000, seed=1)
    assert verdict.difference is None
    assert verdict.was_direct
    assert verdict.steps["batch"] >= 27_000
    assert verdict.steps["stock"] >= 3_000
    assert min(verdict.endings[ending] for ending in (SOLVED, DEADLOCKED, OUT_OF_STEPS)) > 100


def test_a_rule_changed_in_a_copy_of_the_csharp_is_caught(tmp_path):
    root = tmp_path / "règles, modifiées"
    for source in (path for pattern in SOURCES["dotnet"] for path in ROOT.glob(pattern)):
        (root / source.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, root / source.relative_to(ROOT))
    rules = root / CORE / "GridManager.cs"
    rule = "Has(next + offset, Square.Wall | Square.Box)"
    assert rules.read_text().count(rule) == 1
    rules.write_text(rules.read_text().replace(rule, f"{rule} || Has(next, Square.Goal)"))
    build_with_dotnet(root, root / "player")

    result = CliRunner().invoke(app, ["verify", "--env", str(root / "player"), "--steps", "30000"])

    assert result.exit_code == 1
    assert "in the mirror" in result.stdout
    assert "*" in result.stdout  # the box that may no longer leave its goal
    assert "built from other C#" in result.stderr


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
