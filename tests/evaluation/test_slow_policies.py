"""Policies that are slow, cost money, fail, or answer with several moves."""

import threading

import pytest

import sokoban_agents as sa

SHORT, LONG, TALL = "#####|#@$.#|#####", "#######|#@$  .#|#######", "###|#@#|#$#|#.#|###"
LEVELS = [SHORT, LONG, TALL]


def evaluate(policy, levels=LEVELS, **options):
    terms = {"env": "python", "observation": "text", "max_steps": 5, "solver_seconds": 0}
    return sa.evaluate(policy, levels, **terms | options)


def traces(result):
    return [level.trace for level in result.levels]


class Server:
    """Gives one answer for every board, and fails once after `fails_after` of them."""

    deterministic = True

    def __init__(self, answer="r", fails_after=None):
        self.answer, self.fails_after, self.seen = answer, fails_after, []
        self.lock = threading.Lock()

    def __call__(self, boards):
        with self.lock:
            if self.fails_after is not None and len(self.seen) >= self.fails_after:
                self.fails_after = None
                raise ConnectionError("busy")
            self.seen += list(boards)
        return [self.answer] * len(boards)


class Counting(Server):
    """Has memory: it tries down, and then goes right."""

    def reset(self, started):
        self.steps = getattr(self, "steps", None) or [0] * len(started)
        self.steps = [0 if new else old for new, old in zip(started, self.steps, strict=True)]

    def __call__(self, boards):
        return self.answers(boards, range(len(boards)))

    def answers(self, boards, rows):
        Server.__call__(self, boards)
        for row in rows:
            self.steps[row] += 1
        return ["d" if self.steps[row] == 1 else self.answer for row in rows]


class CountingByIds(Counting):
    def __call__(self, boards, env_ids):
        return self.answers(boards, env_ids)


@pytest.mark.parametrize("options", [{}, {"workers": 2}, {"observation": "planes"}])
def test_a_strings_moves_are_played_in_turn_before_it_is_asked_again(options):
    server = Server("rR")
    assert traces(evaluate(server, **options)) == traces(evaluate(Server(3)))
    assert len(server.seen) == 1 + 2 + 3


def test_moves_that_are_left_over_do_not_reach_the_next_episode():
    server = Server("rlllll")
    server.deterministic = False
    assert evaluate(server, [SHORT], episodes=4099, workers=1).solve_rate == 1
    assert len(server.seen) == 4099  # more than there are boards, and no more than were asked for


def test_numbers_and_strings_may_be_mixed_and_an_empty_answer_passes():
    result = evaluate(
        lambda boards: [3, "rrr", ""][: len(boards)], stay=True, episodes=1, max_steps=1
    )
    assert traces(result) == ["R", "R", "-"]


@pytest.mark.parametrize(
    ("policy", "options", "cause"),
    [
        (Server("right"), {}, "'right' at step 1 .* letters u, d, l and r"),
        (Server(""), {}, "With --stay"),
        (lambda boards: "rrr", {}, "return a list"),
        (Server("r"), {"actions": "pushes"}, "chooses pushes"),
        (Counting("rr"), {"observation": "planes"}, "env_ids"),
        (Counting(), {"workers": 2}, "env_ids"),
        ("random", {"workers": 2}, "for a function"),
    ],
)
def test_what_cannot_be_played_is_refused(policy, options, cause):
    with pytest.raises(sa.SokobanError, match=cause):
        evaluate(policy, **options)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (Counting, {}),
        (Counting, {"observation": "planes", "workers": 1}),
        (CountingByIds, {"observation": "planes"}),
        (CountingByIds, {"workers": 3}),
    ],
)
def test_a_policy_with_memory_is_not_asked_about_levels_that_have_ended(kind, options):
    policy = kind()
    assert traces(evaluate(policy, max_steps=50, **options)) == ["dR", "dRRR", "D"]
    assert len(policy.seen) == 2 + 4 + 1


def test_that_many_calls_overlap_and_no_more():
    meeting, calling, most = threading.Barrier(3, timeout=60), [], []

    def policy(boards):
        calling.append(None)
        meeting.wait()  # passes only when three calls are under way
        most.append(len(calling))
        calling.pop()
        return ["r"] * len(boards)

    assert evaluate(policy, [SHORT], episodes=9, workers=3).solve_rate == 1
    assert (max(most), len(most)) == (3, 9)


def test_a_failure_makes_no_more_calls_and_a_board_is_shown_at_its_own_size():
    server = Server(fails_after=3)
    with pytest.raises(sa.SokobanError, match=r"step 2 .*ConnectionError.*--record"):
        evaluate(server)
    assert server.seen == [level.replace("|", "\n") for level in LEVELS]


@pytest.mark.parametrize("workers", [None, 3])
@pytest.mark.parametrize("episodes", [1, 3])
def test_the_same_call_carries_on_without_asking_again(tmp_path, workers, episodes):
    whole, server = Server("rr"), Server("rr", fails_after=4)
    whole.deterministic = server.deterministic = False
    expected = evaluate(whole, episodes=episodes).to_dict()
    options = {"record": tmp_path / "answers.jsonl", "workers": workers, "episodes": episodes}
    with pytest.raises(sa.SokobanError, match="carries on"):
        evaluate(server, **options)
    with options["record"].open("a") as file:
        file.write('{"level": 1, "epi')  # as a crash leaves it
    assert (
        evaluate(server, **options).to_dict() == evaluate(server, **options).to_dict() == expected
    )
    assert sorted(server.seen) == sorted(whole.seen)


@pytest.mark.parametrize("kind", [Counting, CountingByIds])
def test_a_policy_with_memory_begins_again_only_the_episode_that_was_cut_off(tmp_path, kind):
    record = tmp_path / "answers.jsonl"
    with pytest.raises(sa.SokobanError, match="busy"):
        evaluate(kind(fails_after=4), [SHORT, LONG], record=record)
    for calls in (4, 0):
        policy = kind()
        assert traces(evaluate(policy, [SHORT, LONG], record=record)) == ["dR", "dRRR"]
        assert len(policy.seen) == calls


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"levels": [LONG, SHORT, TALL]}, "other levels"),
        ({"max_steps": 6}, "max_steps=5"),
        ({"symbols": "vagen"}, "symbols=None"),
        ({"seed": 1}, "seed=0"),
        ({"policy": Counting()}, "policy='Server'"),
    ],
)
def test_a_record_of_another_evaluation_is_refused_and_kept(tmp_path, change, cause):
    record = tmp_path / "answers.jsonl"
    evaluate(Server(), record=record)
    before = record.read_bytes()
    with pytest.raises(sa.SokobanError, match=cause):
        evaluate(**{"policy": Server(), "record": record} | change)
    assert record.read_bytes() == before


@pytest.mark.parametrize("content", ["my notes", '{"a": 1}\n', "\n\nnotes\n"])
def test_another_file_is_not_taken_for_a_record(tmp_path, content):
    (notes := tmp_path / "notes.jsonl").write_text(content)
    with pytest.raises(sa.SokobanError, match="not a record of answers"):
        evaluate(Server(), record=notes)
    assert notes.read_text() == content


def test_a_wrong_answer_is_not_recorded(tmp_path):
    with pytest.raises(sa.SokobanError, match="letters"):
        evaluate(Server("x"), record=tmp_path / "a.jsonl")
    assert evaluate(Server(), [SHORT], record=tmp_path / "a.jsonl").solve_rate == 1
