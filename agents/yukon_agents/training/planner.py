"""The planner's network learns from its own games, by TD(lambda). A step is one turned card."""

import time

import numpy as np
import torch
from torch.nn import functional

from yukon_agents.networks.planner.compiled import checked_net
from yukon_agents.networks.planner.model import ValueModel
from yukon_agents.players.planning.lookahead import new_workspaces
from yukon_agents.storage.checkpoint import Arrays
from yukon_agents.storage.settings import Config
from yukon_agents.training.learner import fields_of, torch_restore, torch_snapshot
from yukon_agents.training.self_play import LEAVES, new_samples, self_play
from yukon_env.compiled.jit import Array
from yukon_env.engine.games import game_number


class PlannerLearner:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._model = ValueModel().to(config.device)
        self._optimizer = torch.optim.AdamW(self._model.parameters(), fused=True)
        self._work = new_workspaces(config.effort)

    def advance(self, learning_rate: float) -> tuple[int, dict[str, float]]:
        config, started = self._config, time.perf_counter()
        inputs, targets = new_samples(config.envs)
        count, wins = self_play(
            game_number(config.game),
            int(np.random.randint(2**63, dtype=np.int64)),
            checked_net(self.playing_weights(), "the learner"),
            config.effort,
            config.gae_lambda,
            self._work,
            inputs,
            targets,
        )
        played = time.perf_counter()
        figures = {
            "games": config.envs,
            "wins": wins,
            "value_loss": self._fit(inputs[:count], targets[:count], learning_rate),
            "environment_seconds": played - started,
            "update_seconds": time.perf_counter() - played,
        }
        return count, figures

    def _tensors(self, records: Array) -> dict[str, torch.Tensor]:
        fields = fields_of(records).items()
        return {name: torch.tensor(field, device=self._config.device) for name, field in fields}

    def _loss(self, inputs: Array, targets: Array) -> torch.Tensor:
        words = {name: field.long() for name, field in self._tensors(inputs.ravel()).items()}
        logits, wanted = (
            self._model(**words).view(len(inputs), LEAVES + 1, 2),
            self._tensors(targets),
        )
        # The chosen leaf and the position on the way to it share their outcome.
        outcomes = torch.stack([wanted["win"], wanted["turned"]], 1)[:, None].expand(-1, 2, -1)
        loss = functional.binary_cross_entropy_with_logits(logits[:, ::LEAVES], outcomes)
        # Choosing well needs only the differences between leaves.
        real = ~wanted["next"].isnan()
        errors = (logits[:, :LEAVES, 0].sigmoid() - wanted["next"].nan_to_num()) * real
        relative = (errors - errors.sum(1, keepdim=True) / real.sum(1, keepdim=True)) * real
        return torch.add(loss, self._config.contrast * relative.square().mean())

    def _fit(self, inputs: Array, targets: Array, learning_rate: float) -> float:
        config, losses = self._config, []
        self._optimizer.param_groups[0]["lr"] = learning_rate
        for _ in range(config.epochs if len(inputs) else 0):
            order = np.random.permutation(len(inputs))
            for batch in np.array_split(order, -(-len(order) // config.batch_size)):
                loss = self._loss(inputs[batch], targets[batch])
                self._optimizer.zero_grad()
                torch.autograd.backward(loss)
                self._optimizer.step()
                losses.append(loss.item())
        return sum(losses) / max(len(losses), 1)

    def playing_weights(self) -> Arrays:
        return {name: array.numpy(force=True).copy() for name, array in self._model.weights.items()}

    def snapshot(self) -> Arrays:
        return torch_snapshot(self._model, self._optimizer)

    def restore(self, snapshot: Arrays) -> None:
        torch_restore(self._model, self._optimizer, snapshot)
