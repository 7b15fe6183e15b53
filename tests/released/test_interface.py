"""A program that follows a release's manual keeps working."""

import json
from pathlib import Path

from released.interface import arguments, flags

RELEASED = json.loads((Path(__file__).parent / "767ffdd" / "interface.json").read_text())
# The manual passes this one by position, as `self.card()`.
BY_POSITION = {"card"}


def test_every_documented_argument_and_flag_is_still_taken():
    today = arguments() | flags()
    lost = {
        name: set(words.split()) - set(today.get(name, "").split()) - BY_POSITION
        for name, words in RELEASED.items()
    }
    assert RELEASED.keys() <= today.keys()
    assert {name: words for name, words in lost.items() if words} == {}
