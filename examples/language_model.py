"""Score a chat model on any OpenAI-compatible server. It needs `pip install openai`.

    python examples/language_model.py MODEL --base-url http://127.0.0.1:8000/v1 --record a.jsonl

docs/guides/language-models.md explains it. A key, if the server needs one, goes in OPENAI_API_KEY.
"""

import argparse
import os
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any

import sokoban_agents as sa

LETTERS = {"up": "u", "down": "d", "left": "l", "right": "r"}
STAY = "-"
PROMPT = """\
You are playing Sokoban. Push every box onto a goal. Walking into a box pushes it one square, if \
the square behind it is free. Boxes cannot be pulled.

# is a wall, _ is floor, O is a goal, X is a box, √ is a box on a goal, P is you, and S is you on \
a goal.

{board}

The moves are Up, Down, Left and Right. Give your next moves, with || between them, inside \
<answer> and </answer>."""


def moves_in(reply: str) -> str:
    """The moves that a reply gives, as letters; none if it cannot be read.

    They are the words in its last <answer>. A reply with no such tag must name just one direction.
    """
    reply = re.sub(r"<think>.*?(</think>|$)", "", reply.lower(), flags=re.DOTALL)
    if "<answer>" in reply:
        answer, closed, _ = reply.rpartition("<answer>")[2].partition("</answer>")
        words = re.findall(r"\w+", answer)
        is_readable = closed and all(word in LETTERS for word in words)
        return "".join(LETTERS[word] for word in words) if is_readable else ""
    named = set(re.findall(r"\w+", reply)) & LETTERS.keys()
    return LETTERS[named.pop()] if len(named) == 1 else ""


class ChatPlayer:
    """Asks for each board's next moves. A reply that cannot be read loses a step."""

    def __init__(
        self, chat: Callable[[str], str], name: str = "chat model", deterministic: bool = True
    ) -> None:
        """`chat` gives the reply to a prompt. If it never samples, each level is played once."""
        self.chat, self.__name__, self.deterministic = chat, name, deterministic
        self.answers: list[str] = []

    def __call__(self, boards: Sequence[str]) -> list[str]:
        answers = [moves_in(self.chat(PROMPT.format(board=board))) for board in boards]
        self.answers.extend(answers)
        return [moves or STAY for moves in answers]


def server_chat(model: str, base_url: str, **settings: Any) -> Callable[[str], str]:
    from openai import OpenAI

    client = OpenAI(base_url=base_url, api_key=os.environ.get("OPENAI_API_KEY") or "none")

    def chat(prompt: str) -> str:
        messages = [{"role": "user", "content": prompt}]
        # Every server can stream its reply, and some can do nothing else.
        with client.chat.completions.create(
            model=model, messages=messages, stream=True, **settings
        ) as parts:
            return "".join(part.choices[0].delta.content or "" for part in parts if part.choices)

    return chat


def score(player: ChatPlayer, maps: str, levels: int, **options: Any) -> str:
    result = sa.evaluate(
        player,
        sa.read_levels(maps)[:levels],
        observation="text",
        symbols="vagen",  # spaced out, so that a token is seldom more than a square
        stay=True,
        **options,
    )
    lines = [str(result)]
    if not player.deterministic:
        lines.append(f"pass@{options['episodes']}: {result.pass_at(options['episodes']):.1%}")
    unreadable = player.answers.count("")
    return "\n".join([*lines, f"Unreadable new answers: {unreadable} of {len(player.answers)}"])


def main() -> None:
    parser = argparse.ArgumentParser(description="Score a chat model, beside random play.")
    parser.add_argument("model", help="its name on the server")
    parser.add_argument("--base-url", default="http://127.0.0.1:8000/v1")
    parser.add_argument("--maps", default="5x5/unseen")
    parser.add_argument("--levels", type=int, default=30, help="play only this many")
    parser.add_argument("--max-steps", type=int, default=10)
    parser.add_argument("--max-tokens", type=int, default=256, help="in a reply")
    parser.add_argument("--temperature", type=float, default=0)
    parser.add_argument("--episodes", type=int, default=4, help="for a level, if it samples")
    parser.add_argument("--workers", type=int, default=1, help="requests at once")
    parser.add_argument("--record", help="a file that keeps the answers, to carry on from")
    given = parser.parse_args()

    settings = {"temperature": given.temperature, "max_tokens": given.max_tokens}
    # A record is refused under another name, so the name holds all that shapes the replies.
    name = f"{given.model} (temperature {given.temperature:g}, {given.max_tokens} tokens)"
    chat = server_chat(given.model, given.base_url, **settings)
    player = ChatPlayer(chat, name, deterministic=given.temperature == 0)
    options = {key: vars(given)[key] for key in ("max_steps", "episodes", "workers", "record")}
    try:
        print(score(player, given.maps, given.levels, **options))
    except sa.SokobanError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
