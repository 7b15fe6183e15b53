# type: ignore
"""Only until studies use the Trainer."""

from sokoban_agents.training.train import make_trainer, train_into


def train_ppo(values, run_id, results_dir, seed, maps, env, quiet, **options):
    trainer = make_trainer(values, {"seed": seed, "maps": maps, "env": env})
    train_into(trainer, results_dir / run_id, **options)
