"""One torch network's passes for each thread, and the step on the sum of their gradients."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from yukon_agents.networks.passes import CompiledPasses
from yukon_agents.networks.torch_passes import TorchPasses, add_gradients


class CompiledReplicas:
    """Each thread has its own copy of the module's weights."""

    def __init__(self, module: Any, passes: Sequence[CompiledPasses]) -> None:
        self.passes, self._module = passes, module
        self._tensors = {each: torch.zeros_like(each) for each in module.parameters()}
        self._gradients = module.arrays(self._tensors.get)

    def share_weights(self) -> None:
        first, *others = self.passes
        first.load(self._module.arrays(lambda parameter: parameter.data))
        for passes in others:
            passes.all_weights[:] = first.all_weights

    def descend(self, optimizer: torch.optim.Optimizer, largest_norm: float) -> None:
        first, *others = self.passes
        total, pairs = first.all_gradients, zip(self._tensors.items(), first.gradients, strict=True)
        for passes in others:
            total += passes.all_gradients
        for (parameter, tensor), gradient in pairs:
            parameter.grad = tensor if parameter.requires_grad else None
            if not parameter.requires_grad:
                gradient[...] = 0
        total *= min(1, largest_norm / (np.sqrt(np.square(total).sum()) + 1e-6))
        for target, gradient in zip(self._gradients, first.gradients, strict=True):
            target[...] = gradient
        optimizer.step()
        self.share_weights()


class TorchReplicas:
    """The threads share the weights."""

    def __init__(self, policy: torch.nn.Module, passes: Sequence[TorchPasses]) -> None:
        self.passes, self._policy = passes, policy

    def share_weights(self) -> None:
        pass

    def descend(self, optimizer: torch.optim.Optimizer, largest_norm: float) -> None:
        total: dict[torch.Tensor, torch.Tensor] = {}
        for passes in self.passes:
            add_gradients(total, passes.gradients)
        for parameter in self._policy.parameters():
            # Autograd may give a view, which a fused optimiser would misread.
            parameter.grad = (
                torch.empty_like(parameter).copy_(total[parameter]) if parameter in total else None
            )
        torch.nn.utils.clip_grad_norm_(self._policy.parameters(), largest_norm)
        optimizer.step()
