"""Short training runs for tests, and what their exports may hold."""

import csv
from unittest.mock import Mock

import numpy as np
import onnxruntime

from sokoban_agents.config import overridden
from sokoban_agents.training.train import make_trainer, train_into

ROUND_THE_BOX = "#####\n#.  #\n# $ #\n#  @#\n#####"  # five moves at best
ONE_PUSH = "#####\n#@$.#\n#   #\n#   #\n#####"

SMALL_DQN = {
    "hyperparameters.network": {"kind": "mlp", "hidden": [32]},
    "hyperparameters.warm_up_steps": 100,
    "hyperparameters.exploration_steps": 1000,
    "hyperparameters.batch_size": 32,
    "hyperparameters.replay_size": 1000,
}

# Those that we export. Unity's inference engine documents each as supported.
UNITY_OPERATORS = {
    *("Add", "ArgMax", "Cast", "Clip", "Concat", "Constant", "Conv", "Equal", "Flatten", "Gather"),
    *("Gemm", "Greater", "Identity", "Less", "LogSoftmax", "MatMul", "Mul", "Multinomial"),
    *("ReduceMax", "ReduceMean", "ReduceSum", "Relu", "Reshape", "Shape", "Slice", "Squeeze"),
    *("Sub", "Transpose", "Unsqueeze", "Where"),
}


def run_onnx(content, observations, masks):
    session = onnxruntime.InferenceSession(content)
    flat = observations.reshape(len(masks), -1).astype(np.float32)
    values = session.run(None, {"obs_0": flat, "action_masks": masks.astype(np.float32)})
    return dict(zip((output.name for output in session.get_outputs()), values, strict=True))


def level_file(folder, *boards):
    path = folder / "levels.txt"
    path.write_text("\n\n".join(boards or [ONE_PUSH, ROUND_THE_BOX]) + "\n")
    return str(path)


def trainer_of(agent, changes=None):
    values = {"agent": agent, "env": "python", "device": "cpu", "game": {"max_steps": 20}}
    values |= {"training": {"boards": 4, "steps": 1200}}
    values = overridden(values, SMALL_DQN if agent == "dqn" else {})
    return make_trainer(values, changes)


def trained(folder, agent, changes=None, **options):
    train_into(trainer_of(agent, changes), folder, **options)
    return folder


def opened(config, changes):
    """A trainer that learns in memory, with no folder."""
    trainer = make_trainer(config, changes)
    trainer.check()
    trainer.open()
    trainer.log = Mock()
    return trainer


def finished(trainer, steps=None):
    while not trainer.stop_reason and (steps is None or trainer.steps < steps):
        trainer.work()
    return trainer


def episodes_of(run):
    with (run / "episodes.csv").open() as file:
        return list(csv.DictReader(file))
