"""The `hyperparameters` of `push_q`; docs/reference/agents.md explains each key."""

from pydantic import Field

from sokoban_agents.agents.easier_copies import Generated
from sokoban_agents.config import Section


class PushQSettings(Section):
    channels: int = Field(40, ge=8, le=256, multiple_of=8)
    layers: int = Field(28, ge=2, le=64, multiple_of=2)
    learning_rate: float = Field(0.019, gt=0, le=1)
    gamma: float = Field(0.96, gt=0, le=1)
    trace: float = Field(0.6, ge=0, lt=1)
    tries: int = Field(5, ge=1, le=1000)
    noise: float = Field(0.12, ge=0, le=100)
    easier_copies: bool = True
    round_length: int = Field(64, ge=1, le=10_000)
    surprise: float = Field(0.3, ge=0, le=100)
    replay_size: int = Field(30_000, ge=1, le=10**7)
    reuse: float = Field(2.0, gt=0, le=100)
    batch_size: int = Field(128, ge=1, le=2**14)
    policy_weight: float = Field(0.35, ge=0, le=1000)
    plan_weight: float = Field(12.0, ge=0, le=1000)
    density: float = Field(0.05, ge=0, le=1)
    density_weight: float = Field(0.002, ge=0, le=1)
    generated: Generated = Generated()
