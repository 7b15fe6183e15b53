"""Stock mlagents-learn, kept to loopback and made to save and stop when its parent lets go.

The parent holds a lock, so even its death by `kill -9` is noticed. A pipe on standard input would
do that too, but on Windows no worker can be spawned while a thread waits on it.
"""

import errno
import os
import signal
import sys
import threading
import time
import traceback
from pathlib import Path
from types import FrameType
from typing import Any

import grpc
from filelock import FileLock

from sokoban_agents.agents.ppo.orders import FULL_DISK, LIFELINE, Orders

_SECONDS_TO_SAVE = 60
_stock_server = grpc.server


def main() -> None:
    scratch = Path(sys.argv[1]).parent
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt_once)
    if orders := Orders.read(scratch):
        threading.Thread(target=_stop_when_let_go, args=[scratch / LIFELINE], daemon=True).start()

    from mlagents.trainers import learn

    from sokoban_agents.agents.ppo import saving as _saving

    orders, options = orders or Orders(), learn.parse_command_line()
    try:
        _saving.make_safe(options, orders.metadata)
        if orders.task == "rehearse":
            _stop_before_the_first_step()
        if orders.task != "parse":
            learn.run_cli(options)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        try:
            traceback.print_exc()
        finally:
            os._exit(FULL_DISK + error.errno)  # the log may have no room to say so


def _stop_before_the_first_step() -> None:
    """By then the player has started, and the networks have been built or loaded."""
    from mlagents.trainers.trainer_controller import TrainerController

    TrainerController._not_done_training = lambda _self: False
    TrainerController._save_models = lambda _self: None


def _interrupt_once(number: int, frame: FrameType | None) -> None:
    # A second interrupt would cut short the saving that the first one starts.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt


def _stop_when_let_go(lifeline: Path) -> None:
    with FileLock(lifeline).acquire(poll_interval=0.1):
        signal.raise_signal(signal.SIGINT)
    time.sleep(_SECONDS_TO_SAVE)
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)  # its workers too, whose players then exit
    os._exit(1)


def _loopback_server(*arguments: Any, **options: Any) -> Any:
    """ML-Agents asks for `[::]`, which is every interface, and has no option for less."""
    server = _stock_server(*arguments, **options)
    listen = server.add_insecure_port
    server.add_insecure_port = lambda address: listen(address.replace("[::]", "127.0.0.1"))
    return server


if __name__ in ("__main__", "__mp_main__"):  # the second is a worker, on Windows and macOS
    grpc.server = _loopback_server
if __name__ == "__main__":
    main()
