"""Writes what a release's users have stored, into a folder here that is named for its commit.

Run it from the root of a checkout of that release, with its player built:

    PYTHONPATH=python python path/to/freeze.py COMMIT
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

HERE = Path(__file__).resolve().parent

TINY = {"kind": "mlp", "hidden": [4]}
DQN = {"warm_up_steps": 40, "batch_size": 8, "replay_size": 100, "exploration_steps": 100}
STAGES = {"stages": [{"size": 5}, {"size": 6}], "pool": 8, "episodes": 8, "promote_at": 0.1}
ONE_BOARD = {"boards": 1, "steps": 205}


def convolutional(kind):
    return DQN | {"network": {"kind": kind, "channels": 2, "layers": 1, "hidden": [4]}}


RUNS = {
    "random": {"agent": "random"},
    "sarsa": {"agent": "sarsa", "training": ONE_BOARD | {"schedule": "mastery"}},
    "q_learning": {"agent": "q_learning", "training": {"boards": 4, "steps": 204, "plateau": {}}},
    "profit_sharing": {"agent": "profit_sharing", "training": ONE_BOARD},
    "reinforce": {"agent": "reinforce", "hyperparameters": {"network": TINY}},
    "dqn": {"agent": "dqn", "hyperparameters": convolutional("symmetric")},
    "dqn_curriculum": {
        "agent": "dqn",
        "maps": None,
        "training": {"boards": 4, "steps": 204, "schedule": "curriculum", "curriculum": STAGES},
        "hyperparameters": convolutional("conv"),
    },
    "imitation": {
        "agent": "imitation",
        "game": {},
        "training": {"steps": 100},
        "hyperparameters": {"channels": 8, "layers": 2, "batch_squares": 256, "play_every": 2},
    },
    "push_q": {
        "agent": "push_q",
        "game": {"max_steps": 20, "reward": {"step": 0, "blocked": 0, "push": 0, "solved": 1}},
        "hyperparameters": {"channels": 8, "layers": 2, "round_length": 16, "batch_size": 8},
    },
    "td_guide": {"agent": "td_guide", "game": {}, "training": {"steps": 100}},
    "monte_carlo": {"agent": "examples.monte_carlo:MonteCarlo"},
    "own_levels": {"agent": "q_learning", "maps": "; Mine\n#####\n#@  #\n# $ #\n#  .#\n#####\n"},
}
COMMON = {"maps": "5x5/test", "env": "python", "device": "cpu"}
COMMON |= {"game": {"max_steps": 12}, "training": {"boards": 4, "steps": 204}}
PPO = {
    "behaviors": {
        "Sokoban": {
            "trainer_type": "ppo",
            "hyperparameters": {"batch_size": 64, "buffer_size": 256},
            "network_settings": {"hidden_units": 8, "num_layers": 1},
            "max_steps": 600,
            "summary_freq": 200,
            "keep_checkpoints": 1,
        }
    },
    "env_settings": {
        "env_path": "builds/headless/Sokoban",
        "env_args": ["--boards", "8", "--view", "window", "--size", "5", "--maps", "5x5/test"],
    },
    "environment_parameters": {"max_steps": 12},
}
STUDY = {
    "title": "Released",
    "test_env": "python",
    "shared": {"maps": "5x5/test", "env": "python", "game": {"max_steps": 12}},
    "agents": {
        "Q": "q_learning.yaml",
        "DQN": "dqn.yaml",
        "PPO": "ppo.yaml",
        "Given": {"model": "sarsa"},
    },
    "level_sets": {"Test": {"maps": "5x5/test", "first": 3, "episodes": 2, "max_steps": 12}},
}


def command(*arguments):
    words = [sys.executable, "-m", "sokoban_agents", *map(str, arguments)]
    result = subprocess.run(words, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def config_file(folder, name, values):
    path = folder / f"{name}.yaml"
    path.write_text(yaml.safe_dump(values, sort_keys=False))
    return path


def main(commit):
    files, scratch = Path("results/files"), Path("results/scratch")
    for folder in (files, scratch):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
    played = {}
    for name, values in [*((name, COMMON | one) for name, one in RUNS.items()), ("ppo", PPO)]:
        command("train", config_file(scratch, name, values), "--results-dir", files)
        if name == "td_guide":  # which cannot play
            continue
        printed = command(
            *("evaluate", files / name, "--maps=5x5/test", "--env=python", "--json"),
            *("--greedy", "--max-steps=12"),
        )
        played[name] = [level["trace"] for level in json.loads(printed)["levels"]]
        if name in ("random", "sarsa", "q_learning", "profit_sharing"):  # alike on any processor
            longer = shutil.copytree(files / name, scratch / name)
            command("train", longer / "configuration.yaml", "--resume", "--set=training.steps=400")
            shutil.copy(longer / "episodes.csv", files / f"{name}-400-steps.csv")
    (files / "traces.json").write_text(json.dumps(played, indent=0) + "\n")

    for form, name in [("minari", "solved-v0"), ("jsonl", "solved.jsonl"), ("demo", "solved.demo")]:
        command("dataset", RUNS["own_levels"]["maps"], "--format", form, "--out", files / name)

    for name in ("q_learning", "dqn", "ppo"):
        shutil.copy(scratch / f"{name}.yaml", files)
    command("study", config_file(files, "study", STUDY), "--results-dir", files, "--jobs=1")

    shutil.rmtree(files / "study" / "report-figures")
    for pattern in ("*.lock", "report*", "*.log", "Sokoban-*.*"):
        for path in list(files.rglob(pattern)):
            path.unlink()
    for path in files.rglob("timers.json"):  # the rest of it describes the machine
        path.write_text(json.dumps({"total": json.loads(path.read_text())["total"]}))
    for path in list(files.rglob("Sokoban/events.out.tfevents.*")):
        path.rename(path.with_name("events.out.tfevents.0.host"))
    for path in (*files.rglob("*.yaml"), *files.rglob("*.json")):
        path.write_text(path.read_text().replace(str(Path.cwd()), "/checkout"))
    shutil.rmtree(HERE / commit, ignore_errors=True)
    shutil.copytree(files, HERE / commit)


if __name__ == "__main__":
    main(sys.argv[1])
