"""A small dense network and its AdamW, worked in NumPy on PyTorch's own memory.

On one small board PyTorch's bookkeeping costs several times as much as the sums. The results are
PyTorch's but for rounding, and the module and the optimiser are saved and exported as ever.
"""

import math

import numpy as np
import torch
from torch import nn

from sokoban_agents.arrays import Floats
from sokoban_agents.jit import lean_kernel

_MOST_WEIGHTS = 100_000  # beyond this the sums dominate, and PyTorch minds the number of threads
_NEGLIGIBLE = np.float32(1e-30)


def is_small_and_dense(network: nn.Module) -> bool:
    """Whether it is linear layers with a ReLU between each two, and on the CPU."""
    kinds, weights = [type(layer) for layer in network.children()], list(network.parameters())
    return (
        kinds == [nn.Flatten, *[nn.Linear, nn.ReLU] * (len(kinds) // 2 - 1), nn.Linear]
        and sum(weight.numel() for weight in weights) <= _MOST_WEIGHTS
        and weights[0].is_cpu
    )


class Dense:
    def __init__(self, network: nn.Module, optimiser: torch.optim.AdamW) -> None:
        self._optimiser, self._parameters = optimiser, list(network.parameters())
        self._arrays = [parameter.detach().numpy() for parameter in self._parameters]
        self._layers = list(zip(self._arrays[::2], self._arrays[1::2], strict=True))
        self._moments: list[list[Floats]] = []

    def forward(self, inputs: Floats) -> list[Floats]:
        """What each layer takes, and then the outputs."""
        values = [inputs]
        for weight, bias in self._layers[:-1]:
            values.append(np.maximum(values[-1] @ weight.T + bias, 0))
        weight, bias = self._layers[-1]
        return [*values, values[-1] @ weight.T + bias]

    def descend(self, values: list[Floats], slope: Floats) -> None:
        """Take one step, given a `forward` pass and the loss's gradient at its outputs."""
        gradients: list[Floats] = []
        for layer in reversed(range(len(self._layers))):
            gradients[:0] = slope.T @ values[layer], slope.sum(axis=0)
            if layer:
                slope = slope @ self._layers[layer][0] * (values[layer] > 0)

        self._moments = self._moments or list(map(self._state_of, self._parameters))
        group = self._optimiser.param_groups[0]
        settings = group["lr"], *group["betas"], group["eps"], group["weight_decay"]
        for array, gradient, state in zip(self._arrays, gradients, self._moments, strict=True):
            steps, means, squares = state
            _adamw(array.ravel(), gradient.ravel(), steps, means, squares, *settings)

    def forget_state(self) -> None:
        """Loading the optimiser's state gives it new tensors."""
        self._moments = []

    def _state_of(self, parameter: nn.Parameter) -> list[Floats]:
        state, names = self._optimiser.state[parameter], ("exp_avg", "exp_avg_sq")
        if not state:
            state.update(
                step=torch.zeros(()), **{one: torch.zeros_like(parameter) for one in names}
            )
        return [state[name].numpy().ravel() for name in ("step", *names)]


@lean_kernel
def _adamw(
    weights: Floats,
    gradients: Floats,
    steps: Floats,
    means: Floats,
    squares: Floats,
    rate: float,
    beta1: float,
    beta2: float,
    epsilon: float,
    decay: float,
) -> None:
    """Algorithm 2 of Loshchilov and Hutter, "Decoupled Weight Decay Regularization" (2019)."""
    steps[0] += 1
    kept, stride = np.float32(1 - rate * decay), np.float32(rate / (1 - beta1 ** steps[0]))
    unbias, floor = np.float32(1 / math.sqrt(1 - beta2 ** steps[0])), np.float32(epsilon)
    fresh1, fresh2, zero = np.float32(1 - beta1), np.float32(1 - beta2), np.float32(0)
    for index in range(len(weights)):
        gradient = gradients[index]
        mean = means[index] + fresh1 * (gradient - means[index])
        square = squares[index] + fresh2 * (gradient * gradient - squares[index])
        # An idle weight's averages would fade to subnormal numbers, which are very slow.
        means[index] = mean = zero if abs(mean) < _NEGLIGIBLE else mean
        squares[index] = square = zero if square < _NEGLIGIBLE else square
        weights[index] = kept * weights[index] - stride * mean / (np.sqrt(square) * unbias + floor)
