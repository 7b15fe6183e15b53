"""PPO, as stock mlagents-learn trains it."""

REFUSED = "sokoban-agents: "
"""Starts the line in which the trainer's process says why a run was refused."""
