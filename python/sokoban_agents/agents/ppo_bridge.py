# type: ignore
"""Only until agents/ppo has its Trainer."""

from sokoban_agents.agents.ppo.keys import changed_for_ppo
from sokoban_agents.agents.ppo.train import train_ppo
from sokoban_agents.config import overridden
from sokoban_agents.runs import mlagents
from sokoban_agents.runs.run import Run
from sokoban_agents.training.trainer import Trainer


class PpoTrainer(Trainer):
    stop_reason = None

    def __init__(self, config, changes):
        values = changed_for_ppo(config.values, changes, config.name)
        if config.path and (tiers := mlagents.maps_in(values, config.path.parent)):
            words = [word for tier in tiers for word in ("--maps", tier)]
            words += mlagents.words_in(values, without="maps")
            values = overridden(values, {"env_settings.env_args": words})
        if changes.get("device", "auto") != "auto":
            values = overridden(values, {"torch_settings.device": changes["device"]})
        self.values, self.flags = values, {key: changes.get(key) for key in ("seed", "maps", "env")}
        self.agent, self.seed, self.env, self.maps = "ppo", changes.get("seed", 0), None, ["maps"]

    def start(self, folder, resume):
        self.folder = folder
        where = {"run_id": folder.name, "results_dir": folder.parent}
        train_ppo(self.values, resume=resume, force=not resume, quiet=True, **where, **self.flags)
        self.stop_reason = "finished"

    def save(self):
        return Run(self.folder).summary

    def check(self, *_):
        return None

    unused_keys = identity = check_resumable = advance = progress = policy = check
