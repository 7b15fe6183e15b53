"""Random moves in one compiled loop. They need no observation, which is most of a step's cost."""

from collections.abc import Sequence

import numpy as np

from sokoban_agents.arrays import Bools, Bytes, Ints
from sokoban_agents.evaluation.playing import Outcome, by_level
from sokoban_agents.game.episodes import RUNNING, SOLVED, begin_episode, play
from sokoban_agents.game.observations import write_mask
from sokoban_agents.game.randomness import draw_below, seed_boards
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.game.state import Game, new_game
from sokoban_agents.jit import lean_kernel
from sokoban_agents.levels import Level
from sokoban_agents.progress import OnProgress

_STEPS_AT_ONCE = 2**22  # between which the bar moves and Ctrl-C is heard


def wander(
    levels: Sequence[Level],
    settings: GameSettings,
    episodes: int,
    seed: int,
    on_progress: OnProgress,
) -> tuple[list[list[Outcome]], list[bytes]]:
    """Each level's episodes, and the moves of its first, a byte each."""
    game = new_game(levels, settings, 1)
    seed_boards(game.boards, np.uint64(seed % 2**64))
    allowed = np.zeros(4 + settings.stay, bool)
    level_of = np.repeat(np.arange(len(levels)), episodes)
    ends = np.zeros((1 + len(Outcome._fields), len(level_of)), np.int64)
    ends[0] = np.arange(len(level_of))
    at_once = min(max(1, _STEPS_AT_ONCE // settings.max_steps), len(level_of))
    moves, firsts = np.empty((at_once, settings.max_steps), np.uint8), list[bytes]()
    for start in range(0, len(level_of), at_once):
        on_progress(start / len(level_of), "random is playing")
        stop = min(start + at_once, len(level_of))
        _play_randomly(game, level_of, start, stop, allowed, moves, ends)
        steps = ends[1, start:stop].tolist()
        rows = range(-start % episodes, stop - start, episodes)
        firsts += [moves[row, : steps[row]].tobytes() for row in rows]
    return by_level(ends, level_of, len(levels)), firsts


@lean_kernel
def _play_randomly(
    game: Game, level_of: Ints, start: int, stop: int, allowed: Bools, moves: Bytes, ends: Ints
) -> None:
    board = game.boards[0]
    for episode in range(start, stop):
        board.pin, ending = level_of[episode], RUNNING
        begin_episode(game, 0)
        while ending == RUNNING:
            write_mask(game, 0, allowed)
            action = draw_below(board, len(allowed))
            while not allowed[action]:
                action = draw_below(board, len(allowed))
            moves[episode - start, board.steps] = action
            _, ending = play(game, 0, action)
        ends[1, episode], ends[2, episode] = board.steps, board.pushes
        ends[3, episode], ends[4, episode] = board.blocked, ending == SOLVED
