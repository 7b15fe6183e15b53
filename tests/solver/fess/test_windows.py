"""On Windows, NumPy 1 gives 32 bits to whole numbers that have no stated type."""

import runpy

import numpy as np

from sokoban_agents.solver.fess import fess


def test_ranks_keep_their_order_where_plain_ints_have_32_bits(monkeypatch):
    def as_on_windows(make):
        def made(*arguments, **options):
            array = make(*arguments, **options)
            is_stated = "dtype" in options or any(isinstance(one, type) for one in arguments)
            return array.astype(np.int32) if array.dtype == np.int64 and not is_stated else array

        return made

    with monkeypatch.context() as patch:
        for name in ("arange", "array", "full"):
            patch.setattr(np, name, as_on_windows(getattr(np, name)))
        ranks_of = runpy.run_path(fess.__file__)["ranks_of"]
        ranks = ranks_of(list(1023 * np.eye(6, dtype=np.int32)))
    assert ranks.tolist() == [1023 << bits for bits in (50, 40, 30, 20, 10, 0)]
