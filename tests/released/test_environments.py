"""Other libraries stored our classes by the names that they had in 767ffdd."""

import subprocess
import sys

LOAD = """
import pickle
import gymnasium
from gymnasium.envs.registration import EnvSpec

action_space = pickle.loads(b"csokoban_agents.envs._spaces\\nAction\\n.")  # as in an SB3 model
assert action_space(4).n == 4
assert pickle.loads(b"csokoban_agents.envs._paced\\nState\\n.")._fields[0] == "game"
spec = EnvSpec("Stored-v0", "sokoban_agents.envs._boxoban:BoxobanEnv")  # as in a Minari dataset
assert gymnasium.make(spec, maps="5x5/train").observation_space.shape == (10, 10, 3)
"""


def test_they_load_in_a_process_that_has_not_imported_the_package():
    subprocess.run([sys.executable, "-c", LOAD], check=True)
