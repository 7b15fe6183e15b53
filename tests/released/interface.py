"""The names, arguments and flags that the manual shows. Run with a release, it prints them."""

import inspect
import json
import pkgutil

import typer

import sokoban_agents as sa
from sokoban_agents.cli.main import app

FROM_MODULES = [
    "config:Section",
    "envs.stable_baselines:SokobanVecEnv",
    "levels.splitting:count_overlap",
    "levels.splitting:split_levels",
    "models.network_policy:NetworkPolicy",
    "models.policy:best_actions",
    "models.table:TablePolicy",
    "models.table:keys_of",
    "training.agent:Setup",
    "training.agent:Transition",
]


def arguments():
    """The parameters of each documented function and class, in order."""
    found = {name: getattr(sa, name) for name in sa.__all__ if name[0] != "_"}
    found |= {name: pkgutil.resolve_name(f"sokoban_agents.{name}") for name in FROM_MODULES}
    del found["SokobanError"]
    return {name: " ".join(inspect.signature(one).parameters) for name, one in found.items()}


def flags(command=None, name="sokoban"):
    """The flags of each command."""
    command = command or typer.main.get_command(app)
    spellings = [word for one in command.params for word in (*one.opts, *one.secondary_opts)]
    found = {name: " ".join(word for word in spellings if word.startswith("-"))}
    for word, inner in getattr(command, "commands", {}).items():
        found |= flags(inner, f"{name} {word}")
    return found


if __name__ == "__main__":
    print(json.dumps(arguments() | flags(), indent=1))
