"""One torch network's weights in the `Passes` of each thread, and their gradients back in it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

import numpy as np
import torch

from yukon_agents.networks.passes import Passes
from yukon_env.compiled import Array


class _Form(Protocol):
    def parameters(self) -> Iterable[torch.nn.Parameter]: ...

    def arrays(self, tensor_of: Callable[[Any], torch.Tensor]) -> list[Array]: ...


class Replicas:
    def __init__(self, form: _Form, passes: Sequence[Passes]) -> None:
        torch.set_num_threads(1)  # Its idle threads would spin on the cores that ours need.
        self._first, *self._others = passes
        for parameter in form.parameters():
            parameter.grad = torch.zeros_like(parameter)
        self._weights = form.arrays(lambda parameter: parameter.data)
        self._gradients = form.arrays(lambda parameter: parameter.grad)

    def share_weights(self) -> None:
        self._first.load(self._weights)
        for passes in self._others:
            passes.all_weights[:] = self._first.all_weights

    def descend(self, optimizer: torch.optim.Optimizer, largest_norm: float) -> None:
        """One step on the clipped sum of the threads' gradients."""
        total = self._first.all_gradients
        for passes in self._others:
            total += passes.all_gradients
        total *= min(1, largest_norm / (np.sqrt(np.square(total).sum()) + 1e-6))
        for target, gradient in zip(self._gradients, self._first.gradients, strict=True):
            target[...] = gradient
        optimizer.step()
        self.share_weights()
