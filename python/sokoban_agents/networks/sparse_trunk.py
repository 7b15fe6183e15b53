"""The push network's residual blocks on a CPU, several times quicker than PyTorch runs them.

    h <- h + convolve(a, second),   a = relu(convolve(h, first))

In a trained network about nine in ten numbers of `a` are zero. The second convolution and
the whole gradient need only the others, so these are listed and the zeros never touched.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from sokoban_agents.arrays import Floats, Ints, Records
from sokoban_agents.jit import lean_kernel
from sokoban_agents.networks.lanes import (
    GRAIN,
    WORD,
    as_rows,
    lowest_bit,
    plus_product,
    positive_bits,
    read,
    total,
    write,
    zeros,
)
from sokoban_agents.networks.orientations import OPPOSITE_TAPS, TAPS
from sokoban_agents.parallel import in_order

_OPPOSITE = np.array(OPPOSITE_TAPS)  # a kernel unrolls its loops over a constant array
_TILE = 64  # rows that use one tap's weights while those are in the fastest cache
_ROWS_WORTH_A_THREAD = 512
_CHANNEL_BITS = 8


def suits(features: Tensor, trunk: Tensor) -> bool:
    channels = trunk.shape[2]
    fits = channels % GRAIN == 0 and channels <= 1 << _CHANNEL_BITS
    return fits and features.is_cpu and features.dtype == trunk.dtype == torch.float32


def activity_of(passed: Tensor) -> Tensor:
    """By channel: the sum of what passed a ReLU, and the number of squares on which any did."""
    return torch.stack([passed.sum(dim=0), (passed > 0).sum(dim=0)])


def sparse_trunk(hidden: Tensor, trunk: Tensor, taps: Tensor) -> tuple[Tensor, Tensor]:
    """`hidden` after every block, and each block's `activity_of(a)`, on PyTorch's threads."""
    learning = torch.is_grad_enabled() and (hidden.requires_grad or trunk.requires_grad)
    result: tuple[Tensor, Tensor] = _Trunk.apply(hidden, trunk, taps.numpy(), learning)  # type: ignore[no-untyped-call]
    return result


class _Part(NamedTuple):
    """A thread's share of the rows, after a wall row of its own, and what each block made of it."""

    rows: slice
    taps: Ints
    hidden: Floats
    places: Ints
    """The row and channel of each number in `a` that is not zero."""
    values: Floats
    counts: Ints


class _Trunk(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, hidden: Tensor, trunk: Tensor, taps: Ints, learning: bool
    ) -> tuple[Tensor, Tensor]:
        start, weights = hidden.detach().numpy(), trunk.detach().contiguous().numpy()
        blocks, channels = len(weights) // 2, start.shape[1]
        kept = blocks if learning else 1
        result = _empty(*start.shape)
        result[0] = 0

        def work(rows: slice) -> tuple[_Part, Floats]:
            size = 1 + rows.stop - rows.start
            part = _Part(
                rows,
                np.maximum(taps[rows.start - 1 : rows.stop] - (rows.start - 1), 0).astype(np.int32),
                _empty(kept + 1, size, channels),
                np.empty((kept, size * channels), np.int32),
                np.empty((kept, size * channels), np.float32),
                np.zeros(kept, np.int64),
            )
            part.hidden[0, 0], part.hidden[0, 1:] = 0, start[rows]
            tile, pending = _empty(_TILE + 1, channels), np.empty((2, _TILE + 4), np.int32)
            activity = np.zeros((blocks, 2, channels), np.float32)
            _forward(
                as_rows(weights),
                part.taps,
                as_rows(part.hidden),
                *part[3:],
                as_rows(tile),
                tile.ravel(),
                pending,
                activity,
            )
            result[rows] = part.hidden[blocks % (kept + 1), 1:]
            return part, activity

        shares = _shares(taps)
        ctx.parts, activities = zip(*in_order(work, shares, len(shares)), strict=True)
        ctx.weights = weights
        return torch.from_numpy(result), torch.from_numpy(np.add.reduce(activities))

    @staticmethod
    def backward(
        ctx: Any, gradient: Tensor, by_activity: Tensor
    ) -> tuple[Tensor, Tensor, None, None]:
        weights = _firsts_turned(ctx.weights)
        given, result = gradient.numpy(), _empty(*gradient.shape)
        result[0] = 0

        def work(part: _Part) -> Floats:
            flowing, by_weight = _empty(2, *part.hidden.shape[1:]), _empty(*weights.shape)
            flowing[0, 0], flowing[0, 1:], by_weight[:] = 0, given[part.rows], 0
            saved = (part.taps, as_rows(part.hidden), *part[3:])
            _backward(
                as_rows(weights),
                *saved,
                as_rows(flowing),
                as_rows(by_weight),
                by_activity[:, 0].contiguous().numpy(),
            )
            result[part.rows] = flowing[len(part.counts) % 2, 1:]
            return by_weight

        by_weight = np.add.reduce(list(in_order(work, ctx.parts, len(ctx.parts))))
        return torch.from_numpy(result), torch.from_numpy(_firsts_turned(by_weight)), None, None


def _empty(*shape: int) -> Floats:
    """PyTorch starts an array on a line of the processor's cache, which NumPy does not."""
    return torch.empty(shape, dtype=torch.float32, device="cpu").numpy()


def _shares(taps: Ints) -> list[slice]:
    """Runs of rows, each of whole positions: no tap leads from one run into the next."""
    threads = min(torch.get_num_threads(), len(taps) // _ROWS_WORTH_A_THREAD)
    cuts = {1, len(taps)}
    if threads > 1:
        ends = 1 + np.flatnonzero(np.maximum.accumulate(taps.max(axis=1)) <= np.arange(len(taps)))
        cuts.update(ends[ends.searchsorted(np.arange(threads) * len(taps) // threads)].tolist())
    return [slice(*pair) for pair in pairwise(sorted(cuts))] or [slice(1, 1)]


def _firsts_turned(weights: Floats) -> Floats:
    """Each block's first layer transposed tap by tap, so that a row belongs to a channel of `a`."""
    turned, channels = _empty(*weights.shape), weights.shape[2]
    by_tap = weights[::2].reshape(-1, TAPS, channels, channels)
    turned[::2], turned[1::2] = by_tap.swapaxes(2, 3).reshape(turned[::2].shape), weights[1::2]
    return turned


@lean_kernel
def _forward(
    weights: Records,
    taps: Ints,
    hidden: Records,
    places: Ints,
    values: Floats,
    counts: Ints,
    tile: Records,
    flat_tile: Floats,
    pending: Ints,
    activity: Floats,
) -> None:
    """Fill each layer of `hidden` from the one before, going round if there are too few."""
    channels = len(tile[0].lanes)
    for block in range(len(weights) // 2):
        first, second, slot = weights[2 * block], weights[2 * block + 1], block % len(counts)
        before, after = hidden[block % len(hidden)], hidden[(block + 1) % len(hidden)]
        listed, count = places[slot], 0
        for top in range(1, len(taps), _TILE):
            height = min(_TILE, len(taps) - top)
            for row in range(_TILE):
                write(tile, row, zeros(tile))
            for row in range(height):
                write(after, top + row, read(before, top + row))
            for tap in range(TAPS):
                _add_tap(tile, before, first, taps[top : top + height], tap, pending)
            for word in range(0, height * channels, WORD):
                bits = positive_bits(flat_tile, word)
                while bits:
                    place, bits = word + lowest_bit(bits), bits & (bits - 1)
                    row, channel = divmod(place, channels)
                    listed[np.uint64(count)] = (top + row) << _CHANNEL_BITS | channel
                    values[slot, np.uint64(count)] = flat_tile[np.uint64(place)]
                    count += 1
        counts[slot] = count

        write(after, 0, zeros(tile))
        for index in range(count):
            row, channel = divmod(listed[index], 1 << _CHANNEL_BITS)
            value = values[slot, index]
            activity[block, 0, channel] += value
            activity[block, 1, channel] += 1
            for tap in range(TAPS):
                target, weight = taps[row, _OPPOSITE[tap]], read(second, tap * channels + channel)
                write(after, target, plus_product(read(after, target), value, weight))
        write(after, 0, zeros(tile))  # it took what fell on walls, which is quicker than asking


@lean_kernel
def _add_tap(
    tile: Records, squares: Records, weights: Records, taps: Ints, tap: int, pending: Ints
) -> None:
    """Add one tap of a convolution to each row of the tile, unless it reads a wall.

    Four rows share each read of the weights. The tile's spare last row makes up the numbers.
    """
    channels, rows, sources, count = len(tile[0].lanes), pending[0], pending[1], 0
    for row in range(len(taps)):
        rows[np.uint64(count)], sources[np.uint64(count)] = row, taps[row, tap]
        count += taps[row, tap] != 0
    rows[count : count + 4], sources[count : count + 4] = _TILE, 0
    for i in range(0, count, 4):
        a, b = read(tile, rows[i]), read(tile, rows[i + 1])
        c, d = read(tile, rows[i + 2]), read(tile, rows[i + 3])
        for_a, for_b = squares[sources[i]].lanes, squares[sources[i + 1]].lanes
        for_c, for_d = squares[sources[i + 2]].lanes, squares[sources[i + 3]].lanes
        for channel in range(channels):
            weight = read(weights, tap * channels + channel)
            a, b = plus_product(a, for_a[channel], weight), plus_product(b, for_b[channel], weight)
            c, d = plus_product(c, for_c[channel], weight), plus_product(d, for_d[channel], weight)
        write(tile, rows[i], a)
        write(tile, rows[i + 1], b)
        write(tile, rows[i + 2], c)
        write(tile, rows[i + 3], d)


@lean_kernel
def _backward(
    weights: Records,
    taps: Ints,
    hidden: Records,
    places: Ints,
    values: Floats,
    counts: Ints,
    flowing: Records,
    by_weight: Records,
    by_activity: Floats,
) -> None:
    """Carry the gradient in `flowing[0]` back, through its two layers in turn."""
    channels = len(weights[0, 0].lanes)
    for done in range(len(counts)):
        block = len(counts) - 1 - done
        first, second, before = weights[2 * block], weights[2 * block + 1], hidden[block]
        by_first, by_second = by_weight[2 * block], by_weight[2 * block + 1]
        by_after, by_before = flowing[done % 2], flowing[1 - done % 2]
        for row in range(len(taps)):
            write(by_before, row, read(by_after, row))
        for index in range(counts[block]):
            row, channel = divmod(places[block, index], 1 << _CHANNEL_BITS)
            value, summed = values[block, index], zeros(first)
            for tap in range(TAPS):
                place, arrived = tap * channels + channel, read(by_after, taps[row, _OPPOSITE[tap]])
                summed = plus_product(summed, arrived, read(second, place))
                write(by_second, place, plus_product(read(by_second, place), value, arrived))
            by_value = total(summed) + by_activity[block, channel]
            for tap in range(TAPS):
                place, source = tap * channels + channel, taps[row, tap]
                seen, weight = read(before, source), read(first, place)
                write(by_first, place, plus_product(read(by_first, place), by_value, seen))
                write(by_before, source, plus_product(read(by_before, source), by_value, weight))
        write(by_before, 0, zeros(first))
