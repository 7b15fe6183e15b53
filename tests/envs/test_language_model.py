"""examples/language_model.py. The opt-in test needs `pip install openai`, and a local server."""

import os
import re
import runpy
import subprocess
import sys

import pytest

from support import ROOT

EXAMPLE = ROOT / "examples/language_model.py"


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(EXAMPLE))


@pytest.mark.parametrize(
    ("reply", "moves"),
    [
        ("<answer>Up || Left</answer>", "ul"),
        ("<think>Not left.\nSay <answer>Up</answer>?</think>\n<answer> Down, down </answer>", "dd"),
        ("<answer>Up</answer> No, wait. <ANSWER>right||RIGHT</ANSWER>", "rr"),
        ("I go right, yes: **right**", "r"),
        ("<think>Perhaps up", ""),
        ("<answer>Up || Left || Do", ""),
        ("<answer>not up</answer>", ""),
        ("Left or right?", ""),
    ],
)
def test_a_reply_is_read_as_it_is_meant_or_not_at_all(example, reply, moves):
    assert example["moves_in"](reply) == moves


def test_an_unreadable_answer_is_counted_and_loses_a_step(example):
    replies, prompts = iter(["Hm.", "<answer>Right || Right</answer>"]), []
    player = example["ChatPlayer"](lambda prompt: prompts.append(prompt) or next(replies), "Talker")
    report = example["score"](player, "######|#@$ .#|######", levels=1, max_steps=3, env="python")
    assert re.search(r"Talker +100\.0%", report)
    assert report.endswith("Unreadable new answers: 1 of 2")
    assert prompts[0] == prompts[1]
    assert " #  P  X  _  O  # " in prompts[0]


@pytest.mark.opt_in
def test_a_real_server_is_asked_once_for_each_answer(tmp_path):
    pytest.importorskip("openai")
    if not (url := os.environ.get("SOKOBAN_CHAT_URL")):
        pytest.skip("set SOKOBAN_CHAT_URL to a server with SmolLM2-135M-Instruct")
    command = [sys.executable, EXAMPLE, "HuggingFaceTB/SmolLM2-135M-Instruct", "--base-url", url]
    command += ["--levels=2", "--max-steps=2", "--max-tokens=16", "--record", tmp_path / "a.jsonl"]
    first, again = (subprocess.check_output(command, text=True).splitlines() for _ in range(2))
    assert re.search(r"of [234]$", first[-1])
    assert again == [*first[:-1], "Unreadable new answers: 0 of 0"]
