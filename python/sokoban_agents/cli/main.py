"""The entry point: lists the commands, and turns a user's mistake into a short message."""

import io
import logging
import sys
from functools import partial
from typing import Annotated, NoReturn

import typer

from sokoban_agents import __version__
from sokoban_agents.cli import maps, rewards
from sokoban_agents.cli.console import note
from sokoban_agents.cli.evaluate import compare_models, evaluate, watch
from sokoban_agents.cli.players import build, doctor, verify
from sokoban_agents.cli.solve import dataset, play, playtest, solve
from sokoban_agents.cli.study import report, study
from sokoban_agents.cli.train import demo, export, train
from sokoban_agents.errors import SokobanError
from sokoban_agents.imports import UsersCodeError, may_need_full_install
from sokoban_agents.text import printable

app = typer.Typer(
    help="Teach agents Sokoban, and compare them fairly on levels that they have never seen.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"sokoban-agents {__version__}")
        raise typer.Exit


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:

        note(_printable_lines(record.getMessage()))


@app.callback()
def _before_any_command(
    context: typer.Context,
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    # The library only logs its warnings and news; a command shows them as they come.
    logger, handler = logging.getLogger("sokoban_agents"), _ToStandardError()
    context.call_on_close(partial(logger.setLevel, logger.level))
    context.call_on_close(partial(logger.removeHandler, handler))
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)


_AGENT_COMMANDS = (demo, build, train, evaluate, compare_models, export, watch, study, report)
for _command in (*_AGENT_COMMANDS, play, solve, playtest, dataset, verify, doctor):
    app.command(_command.__name__.removesuffix("_models"))(_command)
app.add_typer(maps.app, name="maps")
app.add_typer(rewards.app, name="rewards")


def main() -> None:
    for stream in (sys.stdout, sys.stderr):  # a level's title may not fit the terminal's encoding
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with may_need_full_install():
            sys.exit(app(sys.argv[1:] or ["--help"], prog_name="sokoban", standalone_mode=False))
    except SokobanError as error:
        if isinstance(error, UsersCodeError):
            print(_printable_lines(error.users_traceback()), file=sys.stderr)
        _refuse(str(error))
    except typer.TyperException as error:  # a mistake in the arguments; its own message is longer
        command = getattr(getattr(error, "ctx", None), "command_path", "sokoban")
        message = error.format_message()
        if not message.startswith("Usage:"):
            message = f"Error: {message}\nSee `{command} --help`."
        print(message, file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        _refuse(f"{where}{error.strerror or error}.")
    except MemoryError:
        _refuse("There is not enough memory. Use smaller levels, fewer boards or a smaller replay.")


def _refuse(message: str) -> NoReturn:
    sys.exit(f"Error: {_printable_lines(message)}")


def _printable_lines(message: str) -> str:
    return "\n".join(map(printable, message.split("\n")))
