"""Asking the C# Core a question, through tests/csharp/CoreChecks."""

import json
import subprocess
from contextlib import contextmanager

from filelock import FileLock

from sokoban_agents.unity.building import dotnet, find_dotnet
from support import ROOT


@contextmanager
def asking_core():
    """A function that sends its words as one request, and returns the answer."""
    project = ROOT / "tests" / "csharp" / "CoreChecks"
    (project / "bin").mkdir(exist_ok=True)
    with FileLock(project / "bin" / "build.lock"):
        dotnet("build", "--disable-build-servers", cwd=project)
    command = [find_dotnet(), next(project.glob("bin/Debug/*/CoreChecks.dll"))]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as core:

        def ask(*words):
            print(json.dumps([*map(str, words)]), file=core.stdin, flush=True)
            return json.loads(core.stdout.readline())

        yield ask
