"""Gymnasium's spaces, made to sample under boolean masks and to share text between processes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete, Text
from gymnasium.vector.utils import read_from_shared_memory


class Action(Discrete[np.int64]):
    def sample(self, mask: Any = None, probability: Any = None) -> np.int64:
        return super().sample(_as_int8(mask), probability)


class Actions(MultiDiscrete):
    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        return super().sample(None if mask is None else tuple(map(_as_int8, mask)), probability)


def _as_int8(mask: Any) -> Any:
    return mask.view(np.int8) if isinstance(mask, np.ndarray) and mask.dtype == bool else mask


class BoardText(Text):
    """`AsyncVectorEnv` reads shared memory once, and expects the result to follow it as an array
    does. For a plain `Text` it gets strings, and so shows the empty memory for ever.
    """


@read_from_shared_memory.register(BoardText)
class _SharedTexts(Sequence[str]):
    def __init__(self, space: BoardText, shared_memory: Any, n: int = 1) -> None:
        self._arguments, self._count = (space, shared_memory, n), n

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self.__deepcopy__({})[index]

    def __deepcopy__(self, _memo: object) -> Any:
        """The texts as they are now, which is what a step returns."""
        return read_from_shared_memory.dispatch(Text)(*self._arguments)
