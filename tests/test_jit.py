import os
import subprocess
import sys
from unittest.mock import Mock

import numba.core.caching

from sokoban_agents import jit
from sokoban_agents.jit import kernel

KERNEL = "from sokoban_agents.jit import kernel\n{}\n@kernel\ndef {}():\n    return {}\n"


def test_a_cached_kernel_follows_an_edit_to_anything_that_it_uses(tmp_path):
    package = tmp_path / "mine"
    package.mkdir()
    (package / "inner.py").write_text(KERNEL.format("from mine import facts", "one", "facts.N"))
    (package / "outer.py").write_text(KERNEL.format("from mine.inner import one", "two", "one()"))
    script = "from mine.outer import two; print(two(), len(two.stats.cache_hits))"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "elsewhere")}

    def answer_and_hits(number):
        (package / "facts.py").write_text(f"N = {number}")
        command = [sys.executable, "-B", "-c", script]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    assert [answer_and_hits(number) for number in (1, 1, 2)] == ["1 0", "1 1", "2 0"]


def test_a_long_compilation_is_announced_once(monkeypatch, caplog):
    monkeypatch.setattr(jit._Announcer, "has_spoken", False)
    monkeypatch.setattr(jit._Kernel, "enable_caching", Mock(side_effect=RuntimeError))
    with caplog.at_level("INFO", "sokoban_agents"):
        assert (kernel(lambda: 1)(), kernel(lambda: 2)()) == (1, 2)
    assert caplog.text.count("Compiling") == 1


def test_a_kernel_runs_where_no_folder_can_be_written(monkeypatch):
    def read_only(_locator):
        raise PermissionError

    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", read_only)
    assert kernel(lambda number: number + 1)(1) == 2
