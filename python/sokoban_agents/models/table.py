"""A model that looks its observations up in a table."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from sokoban_agents.arrays import Bools, Bytes, Floats, Ints
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import View
from sokoban_agents.jit import kernel
from sokoban_agents.models.policy import Choose, Metadata, Policy
from sokoban_agents.runs.provenance import Provenance
from sokoban_agents.serialize import save_plain

Table = dict[bytes, list[float]]
"""One number an action, by the key of an observation."""

MAX_ONNX_NUMBERS = 2**27  # half a gigabyte


def keys_of(observations: Bytes) -> list[bytes]:
    """Each observation's key: its numbers as bits, eight to a byte, the first one highest."""
    bits = observations.reshape(len(observations), -1).astype(np.uint8, copy=False)
    packed = np.packbits(bits, axis=1)
    keys: list[bytes] = packed.view(f"V{packed.shape[1]}").ravel().tolist()
    return keys


class TablePolicy(Policy):
    """Takes the action of highest value or, if it samples, one in proportion to its weight."""

    def __init__(self, metadata: Metadata, table: Table, default: float = 0.0) -> None:
        super().__init__(metadata)
        self.table = table
        self.default = default

    def scores(self, observations: Bytes) -> Floats:
        unseen = [self.default] * self.view.actions
        rows = np.array([self.table.get(key, unseen) for key in keys_of(observations)], float)
        return np.log(rows) if self.sampled else rows

    def save(self, stem: Path) -> Path:
        table = {key: [float(value) for value in row] for key, row in self.table.items()}
        stored = self.metadata.stored() | {"default": float(self.default), "table": table}
        save_plain(path := stem.with_suffix(".pkl"), stored)
        return path

    @staticmethod
    def from_stored(stored: Any, path: Path) -> "TablePolicy":
        metadata = Metadata.from_stored(stored, path)
        table, default = stored.get("table"), stored.get("default")
        if not _fits(metadata, table, default):
            raise SokobanError(f"{path} is damaged: its table does not fit its {metadata.view}.")
        return TablePolicy(metadata, stored["table"], stored["default"])

    def to_onnx(self) -> bytes:
        from sokoban_agents.models.export import lookup_graph, with_actions

        view = self.view
        if len(self.table) * view.inputs > MAX_ONNX_NUMBERS:
            raise SokobanError(
                f"A table of {len(self.table):,} observations is too large for ONNX. It can still "
                "play in the editor through `sokoban watch --env editor`."
            )
        packed = np.frombuffer(b"".join(self.table), np.uint8).reshape(-1, (view.inputs + 7) // 8)
        known = np.unpackbits(packed, axis=1, count=view.inputs)
        rows = np.array([*self.table.values(), [self.default] * view.actions])
        # Ranks survive rounding to float32, and leave no tie for a runtime to break its own way.
        ranks = -np.argsort(np.argsort(-rows, axis=1, kind="stable"), axis=1)
        scores = np.log(rows) if self.sampled else ranks.astype(float)
        return with_actions(lookup_graph(known, scores), self.metadata)


def _fits(metadata: Metadata, table: Any, default: Any) -> bool:
    least = 0.0 if metadata.sampled else -math.inf

    def is_value(value: Any) -> bool:
        return isinstance(value, int | float) and least < value < math.inf

    key_size, actions = (metadata.view.inputs + 7) // 8, metadata.view.actions
    return (
        is_value(default)
        and isinstance(table, dict)
        and all(isinstance(key, bytes) and len(key) == key_size for key in table)
        and all(isinstance(row, list) and len(row) == actions for row in table.values())
        and all(is_value(value) for row in table.values() for value in row)
    )


RANDOM = "random"


class RandomPolicy(TablePolicy):
    """An empty table of weights, so every action is as likely as the next."""

    any_size = any_planes = True

    def __init__(self, view: View) -> None:
        nothing = Provenance(complete=True)
        metadata = Metadata(agent=RANDOM, view=view, sampled=True, game=None, provenance=nothing)
        super().__init__(metadata, {}, default=1.0)

    def varies(self, greedy: bool) -> bool:
        return True  # it has no best action to be greedy for

    def scores(self, observations: Bytes) -> Floats:
        return np.zeros((len(observations), self.view.actions))

    def chooser(self, rng: np.random.Generator, greedy: bool) -> Choose:
        # Gumbel noise falls as the uniform number behind it rises, so this picks the very action
        # that `drawn_actions` would from equal scores, several times faster.
        return lambda _, masks, __: _least_allowed(rng.random(masks.shape), np.asarray(masks, bool))


@kernel
def _least_allowed(draws: Floats, masks: Bools) -> Ints:
    actions = np.zeros(len(draws), np.int64)
    for board in range(len(draws)):
        least, chosen = 1.0, 0
        for action in range(draws.shape[1]):
            draw = draws[board, action] if masks[board, action] else 1.0
            chosen = action if draw < least else chosen
            least = min(least, draw)
        actions[board] = chosen
    return actions
