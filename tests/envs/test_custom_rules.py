"""Changed games against brute force: each rule is written again here, in Python."""

import random
from collections import deque
from contextlib import closing
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np
import pytest

from custom_games import custom_player
from sokoban_agents.envs.player import connect, open_player, records
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.episodes import DEADLOCKED
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.levels import Level
from sokoban_agents.levels.grids import letters_of
from sokoban_agents.unity import players

WALL, GOAL, BOX, PLAYER, ICE, HOLE, KEY, DOOR, TELEPORT = 1, 2, 4, 8, 16, 16, 32, 64, 128
HEIGHT, WIDTH = 5, 7
STEPS = (-WIDTH, WIDTH, -1, 1)
RULES = {  # and the tiles that their levels get
    "classic": [],
    "slide": [],
    "ice": [ICE] * 6,
    "gravity": [],
    "pull": [],
    "two": [],
    "skate": [],
    "counter": [],
    "holes": [HOLE],
    "keys": [KEY, DOOR, DOOR],
    "teleport": [TELEPORT] * 2,
}


class State(NamedTuple):
    cells: tuple
    keys: int = 0
    moves: int = 0

    @property
    def solved(self):
        return not any(cell & (BOX | GOAL) == BOX for cell in self.cells)


def moved(rule, state, action):
    cells, keys, step = list(state.cells), state.keys, STEPS[action]
    start = next(square for square, cell in enumerate(cells) if cell & PLAYER)
    player = start + step

    def free(square):
        return not cells[square] & (WALL | BOX | DOOR)

    def shift(piece, source, target):
        cells[source] ^= piece
        cells[target] ^= piece

    if rule == "counter" and state.moves == 9:
        return state
    if cells[player] & DOOR and keys:
        cells[player] ^= DOOR
        keys -= 1
    if cells[player] & BOX:
        box = player + step
        if rule == "two" and cells[box] & BOX:
            box += step
        if not free(box):
            return state
        while (rule == "slide" or (rule == "ice" and cells[box] & ICE)) and free(box + step):
            box += step
        shift(BOX, player, box)
        if rule == "holes" and cells[box] & HOLE:
            cells[box] ^= HOLE | BOX
    if not free(player):
        return state
    if rule == "pull" and cells[start - step] & BOX:
        shift(BOX, start - step, start)
    if cells[player] & KEY:
        cells[player] ^= KEY
        keys += 1
    while rule == "skate" and free(player + step):
        player += step
    if cells[player] & TELEPORT:
        exits = (s for s, cell in enumerate(cells) if cell & TELEPORT and s != player and free(s))
        player = next(exits, player)
    shift(PLAYER, start, player)
    for box in reversed(range(len(cells))) if rule == "gravity" else ():
        while cells[box] & BOX and free(box + WIDTH) and box + WIDTH != player:
            shift(BOX, box, box + WIDTH)
            box += WIDTH
    return State(tuple(cells), keys, state.moves + (rule == "counter"))


@cache
def successors(rule, state):
    return [moved(rule, state, action) for action in range(4)]


@cache
def fewest_moves(rule, start):
    distances, frontier = {start: 0}, deque([start])
    while frontier:
        state = frontier.popleft()
        if state.solved:
            return distances[state]
        for after in successors(rule, state):
            if after not in distances:
                distances[after] = distances[state] + 1
                frontier.append(after)
    return None


def random_start(rule, rng):
    floor = [row * WIDTH + column for row in range(1, HEIGHT - 1) for column in range(1, WIDTH - 1)]
    cells = [0 if square in floor else WALL for square in range(HEIGHT * WIDTH)]
    boxes = rng.choice([1, 2])
    goals = 1 if rule == "holes" else boxes + 1
    for layer in ([PLAYER] + [BOX] * boxes, [GOAL] * goals, RULES[rule]):
        for square, tile in zip(rng.sample(floor, len(layer)), layer, strict=True):
            cells[square] |= 0 if tile == DOOR and cells[square] else tile
    start = State(tuple(cells))
    return random_start(rule, rng) if start.solved else start


def text_of(cells, player):
    letters = {bits: letter for letter, bits in letters_of(player.description.tiles[4:]).items()}
    return "\n".join("".join(map(letters.get, row)) for row in np.reshape(cells, (-1, WIDTH)))


def cells_in(planes):
    return tuple(np.packbits(planes, axis=0, bitorder="little").ravel().tolist())


def open_game(rule, classic_player=None):
    if rule == "classic":
        return open_player(classic_player)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOKOBAN_TEST_RULE", rule)
        return open_player(str(custom_player(rule if rule in ("slide", "ice") else "other")))


@pytest.fixture(scope="module", params=RULES)
def game(request, player):
    """A rule, its player, and starts of which most can be solved."""
    rule, rng = request.param, random.Random(1)
    starts = (random_start(rule, rng) for _ in range(1000))
    solvable = [*islice((start for start in starts if fewest_moves(rule, start)), 6)]
    others = [*islice((start for start in starts if not fewest_moves(rule, start)), 4)]
    assert len(solvable) == 6
    with open_game(rule, player) as running:
        yield rule, running, solvable + others


def test_search_finds_the_fewest_moves_from_any_position(game):
    rule, player, starts = game
    rng = random.Random(2)
    prefixes = [rng.choices(range(4), k=rng.choice([0, 4])) for _ in starts]
    results = player.search([text_of(start.cells, player) for start in starts], prefixes)
    for state, prefix, result in zip(starts, prefixes, results, strict=True):
        for action in prefix:
            state = state if state.solved else moved(rule, state, action)
        if (fewest := fewest_moves(rule, state)) is None:
            assert (result.status, result.solution) == ("unsolvable", None)
            continue
        assert (result.status, len(result.solution)) == ("solved", fewest)
        for letter in result.solution:
            state = moved(rule, state, "udlr".index(letter.lower()))
        assert state.solved


def test_replays_show_each_frame_and_pay_for_what_moved(game):
    rule, player, starts = game
    rng = random.Random(3)
    actions = [rng.choices(range(4), k=30) for _ in starts]
    reward = {"step": 0, "blocked": 0, "push": 0, "solved": 0, "box_on_goal": 1, "box_off_goal": -1}
    boards = [text_of(start.cells, player) for start in starts]
    playbacks = player.replay(boards, actions, GameSettings(reward=reward))

    def placed(state):
        return sum(cell & (BOX | GOAL) == BOX | GOAL for cell in state.cells)

    for state, own, playback in zip(starts, actions, playbacks, strict=True):
        assert tuple(playback.frames[0].ravel()) == state.cells
        for index, frame in enumerate(playback.frames[1:]):
            before, state = state, moved(rule, state, own[index])
            pushed = any((a ^ b) & BOX for a, b in zip(before.cells, state.cells, strict=True))
            assert tuple(frame.ravel()) == state.cells
            assert playback.moves[index] == (2 if pushed else state != before)
            assert playback.rewards[index] == placed(state) - placed(before)
            assert not (playback.deadlocked[index] and fewest_moves(rule, state) is not None)
        assert playback.solved == state.solved
        assert state.solved or len(playback.moves) == len(own)


def test_no_winnable_episode_is_ended_masked_or_penalised(game):
    rule, player, starts = game
    levels = [Level("drawn", text_of(start.cells, player)) for start in starts]
    settings = GameSettings(
        mask="deadlock", end_on_deadlock=True, max_steps=12, reward={"deadlock": -100}
    )
    rng, deadlocks = np.random.default_rng(4), 0
    with closing(connect(player, levels, settings, 8)) as backend:
        step = backend.reset(0)
        states = [starts[level] for level in step.levels]
        for _ in range(40):
            for state, planes, mask in zip(states, step.observations, step.masks, strict=True):
                assert cells_in(planes) == state.cells
                for after, allowed in zip(successors(rule, state), mask, strict=True):
                    assert allowed or after == state or fewest_moves(rule, after) is None
                    assert not allowed or after != state or mask.all()
            actions = rng.integers(4, size=8)
            step = backend.step(actions)
            for board, ending in enumerate(step.endings):
                states[board] = moved(rule, states[board], actions[board])
                if ending == DEADLOCKED or step.rewards[board] < -50:
                    assert fewest_moves(rule, states[board]) is None
                    deadlocks += 1
                if ending:
                    states[board] = starts[step.levels[board]]
    assert deadlocks > 0 or rule == "pull"


@pytest.mark.parametrize(
    ("rule", "rows", "turns"),
    [("gravity", "#@$   #|#### ##|####.##", 2), ("slide", "#@$  .#|#######|#######", 8)],
)
def test_symmetry_turns_a_level_only_where_its_solution_survives(rule, rows, turns):
    level = Level(rule, "\n".join(["#######", *rows.split("|"), *["#######"] * 3]))
    with open_game(rule) as player:
        seen = connect(player, [level], GameSettings(symmetry=True), 64).reset(0).observations
        boards = {text_of(cells_in(planes), player) for planes in seen}
        assert len(boards) == turns
        assert {result.status for result in player.search(list(boards))} == {"solved"}


def test_the_hello_says_which_game_it_is(player):
    with open_player(player) as classic, open_game("ice") as ice, open_game("pull") as other:
        assert classic.description.fingerprint == players.rules_fingerprint()
        assert classic.description.classic, (
            "The rules have changed. If `sokoban verify` still passes and they are meant to be "
            f'the classic ones, set Classic = "{players.rules_fingerprint()}" in Fingerprint.cs.'
        )
        assert [tile.letters for tile in classic.description.tiles] == ["#", ".", "$", "@"]
        assert not ice.description.classic
        assert ice.description.tiles[4:] == (("ice", "~,%&!?", "#a8d8f0", 4),)
        assert letters_of(ice.description.tiles[4:])["&"] == ICE | BOX | GOAL
        # The door would have had q for a goal, but the teleport declares it.
        assert [tile.letters for tile in other.description.tiles[6:]] == ["Dyjzxw", "q<>ZXW"]
        assert len(letters_of(other.description.tiles[4:])) == 7 + 4 * 6


def test_a_sliding_box_is_paid_for_the_whole_way():
    reward = {"step": 0, "push": 0, "solved": 0, "box_on_goal": 1, "distance": 1}
    with open_game("slide") as player:
        [playback] = player.replay(
            ["########\n#@$   .#\n########"], [[3]], GameSettings(reward=reward)
        )
        assert (playback.rewards.tolist(), playback.solved) == ([5], True)
        assert player.search(["#######\n#@$ . #\n#######"])[0].status == "unsolvable"


def test_a_room_that_only_a_teleport_reaches_is_kept():
    with open_game("teleport") as player:
        assert player.search(["########\n#@q#q$.#\n########"])[0].solution == "rR"


def test_state_that_the_search_cannot_restore_is_refused():
    with open_game("stray") as player, pytest.raises(SokobanError, match=r"_strayCount.*RuleState"):
        player.search(["#####\n#@$.#\n#####"])


def test_a_budget_leaves_a_level_undecided_and_a_bad_board_leaves_the_player_open(player):
    rows = ["@", *[""] * 8, " $" + " " * 17 + "."]
    hall = "\n".join(["#" * 22, *(f"#{row:20}#" for row in rows), "#" * 22])
    with open_player(player) as running:
        assert running.search([hall], max_states=100)[0][:2] == ("undecided", None)
        with pytest.raises(SokobanError, match="outer wall is open"):
            running.search(["#@$.#"])
        with pytest.raises(SokobanError, match="whole numbers from 0 to 4"):
            running.replay([hall], [[5]])
        assert running.is_open
        assert running.search([hall])[0].solution == "d" * 9 + "R" * 18
    assert not running.is_open


def test_many_questions_are_split_and_answered_in_order(player, monkeypatch):
    monkeypatch.setattr(records, "_MOST_QUESTIONS", 3)
    boards = [f"{'#' * (n + 5)}\n#@${' ' * n}.#\n{'#' * (n + 5)}" for n in range(8)]
    with open_player(player) as running:
        assert [len(result.solution) for result in running.search(boards)] == [*range(1, 9)]
        playbacks = running.replay(boards, [[4] + [3] * 9] * 8)
        assert [len(playback.moves) for playback in playbacks] == [*range(2, 10)]
