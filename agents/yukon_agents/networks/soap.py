"""SOAP (Vyas and others, 2024): AdamW in the eigenvectors of each matrix's gradient covariance.

Adam moves every weight by about the same amount. A layer's inputs are mostly positive and alike, so
those moves add up and push a unit below zero for good. In the rotated axes they do not add up.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _AVERAGING = 0.9, 0.99
_STEPS_A_BASIS = 20
# A longer side is left unrotated, as the time for its eigenvectors grows with its cube.
_LONGEST_SIDE = 1024


def _first_state(parameter: Tensor) -> dict[str, Tensor]:
    state = {name: torch.zeros_like(parameter) for name in ("exp_avg", "exp_avg_sq")}
    for side, size in zip(("rows", "columns"), parameter.shape[-2:], strict=False):
        if parameter.ndim > 1 and 1 < size <= _LONGEST_SIDE:
            state[f"{side}_covariance"] = parameter.new_zeros(*parameter.shape[:-2], size, size)
            state[f"{side}_basis"] = state[f"{side}_covariance"] + torch.eye(size).to(parameter)
    return state | {"step": torch.tensor(0.0)}


def _rotated(tensor: Tensor, state: dict[str, Tensor], back: bool = False) -> Tensor:
    if (rows := state.get("rows_basis")) is not None:
        tensor = (rows if back else rows.mT) @ tensor
    if (columns := state.get("columns_basis")) is not None:
        tensor = tensor @ (columns.mT if back else columns)
    return tensor


def _follow_covariances(gradient: Tensor, state: dict[str, Tensor], step: int) -> None:
    for side in ("rows", "columns"):
        if (covariance := state.get(f"{side}_covariance")) is None:
            continue
        vectors = gradient if side == "rows" else gradient.mT
        covariance.lerp_(vectors @ vectors.mT, 1 - _AVERAGING)
        # Weights that are no longer finite are reported by the training loop.
        if step % _STEPS_A_BASIS == 1 and covariance.isfinite().all():
            state[f"{side}_basis"].copy_(torch.linalg.eigh(covariance.double()).eigenvectors)


class Soap(torch.optim.Optimizer):
    """A parameter's last two axes are its matrix. One with fewer axes gets plain AdamW."""

    def __init__(
        self, params: Iterable[Tensor], lr: float = 1e-3, weight_decay: float = 0, eps: float = 1e-8
    ) -> None:
        super().__init__(params, {"lr": lr, "weight_decay": weight_decay, "eps": eps})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    self._descend(parameter, parameter.grad, group)

    def _descend(self, parameter: Tensor, gradient: Tensor, group: dict[str, Any]) -> None:
        state = self.state[parameter] = self.state[parameter] or _first_state(parameter)
        step = int(state["step"].add_(1))
        _follow_covariances(gradient, state, step)
        mean = state["exp_avg"].lerp_(gradient, 1 - _MOMENTUM)
        squares = state["exp_avg_sq"].lerp_(_rotated(gradient, state).square(), 1 - _AVERAGING)
        spread = (squares / (1 - _AVERAGING**step)).sqrt_().add_(group["eps"])
        update = _rotated(_rotated(mean, state) / spread, state, back=True)
        parameter.mul_(1 - group["lr"] * group["weight_decay"])
        parameter.sub_(update, alpha=group["lr"] / (1 - _MOMENTUM**step))
