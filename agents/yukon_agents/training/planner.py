"""The planner's network learns from its own games, by TD(lambda). A step is one turned card."""

import time

import numpy as np
import torch
from torch.nn import functional

from yukon_agents.networks.planner import PlannerNetwork, checked_net
from yukon_agents.players.planning import new_workspaces
from yukon_agents.storage.checkpoint import Arrays, under
from yukon_agents.storage.parts import UserCode
from yukon_agents.storage.settings import Config
from yukon_agents.support.threads import Team, even_slices
from yukon_agents.training.learner import Round, fields_of, torch_restore, torch_snapshot
from yukon_agents.training.self_play import LEAVES, TURNS, new_samples, self_play
from yukon_env.compiled import Array
from yukon_env.deal_lists import DealList
from yukon_env.engine import COLUMNS, empty_pool
from yukon_env.errors import InputError

_MOST_IDLE_GAMES = 10_000
# With fewer, a thread would mostly wait for its turn at Python.
_FEWEST_SAMPLES_A_THREAD = 32


class PlannerLearner:
    network, encoding = "planner", PlannerNetwork.encoding

    def __init__(self, config: Config, user_code: UserCode, pool: DealList | None) -> None:
        self._pool = pool.pool()[0] if pool else empty_pool()
        if (self._pool.layouts[:, -COLUMNS:].sum(axis=1) > TURNS).any():
            raise InputError(f"the planner trains on deals with at most {TURNS} face-down cards")
        self._config, self._idle_games = config, 0
        self.form = self._model = PlannerNetwork.torch_form()().to(config.device)
        self._optimizer = torch.optim.AdamW(self._model.parameters(), fused=True)
        self._team, self._games = Team(config.threads), even_slices(config.envs, config.threads)
        self._work = {games.start: new_workspaces(config.effort) for games in self._games}
        torch.set_num_threads(1)  # Each of our threads runs torch on its own samples.

    def _play(self) -> tuple[Array, Array, int]:
        """A round's inputs, targets and wins, which are the same on any number of threads."""
        config, stream = self._config, int(np.random.randint(2**63, dtype=np.int64))
        net = checked_net(under("play", self.form.export()), "the learner")

        def play(games: slice) -> tuple[Array, Array, int]:
            inputs, targets = new_samples(games.stop - games.start)
            count, wins = self_play(
                config.rules.code,
                config.rules.face_down,
                *self._pool,
                stream,
                games.start,
                net,
                config.effort,
                config.gae_lambda,
                self._work[games.start],
                inputs,
                targets,
            )
            return inputs[:count], targets[:count], wins

        inputs, targets, wins = zip(*self._team.map(play, self._games), strict=True)
        return np.concatenate(inputs), np.concatenate(targets), sum(wins)

    def advance(self, learning_rate: float) -> Round:
        config, started = self._config, time.perf_counter()
        inputs, targets, wins = self._play()
        count = len(inputs)
        played = time.perf_counter()
        self._idle_games = 0 if count else self._idle_games + config.envs
        if self._idle_games >= _MOST_IDLE_GAMES:
            raise InputError("no card can be turned in these deals, so there is nothing to learn")
        figures = {
            "games": config.envs,
            "wins": wins,
            "value_loss": self._fit(inputs, targets, learning_rate),
            "environment_seconds": played - started,
            "update_seconds": time.perf_counter() - played,
        }
        return Round(count, figures)

    def _tensors(self, records: Array) -> dict[str, torch.Tensor]:
        fields = fields_of(records).items()
        return {name: torch.tensor(field, device=self._config.device) for name, field in fields}

    def _loss(self, inputs: Array, targets: Array) -> torch.Tensor:
        indexes = {name: field.long() for name, field in self._tensors(inputs.ravel()).items()}
        logits, wanted = (
            self._model(**indexes).view(len(inputs), LEAVES + 1, 2),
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

    def _descend(self, inputs: Array, targets: Array, batch: Array) -> float:
        parameters = list(self._model.parameters())

        def differentiate(part: slice) -> tuple[float, tuple[torch.Tensor, ...]]:
            picks = batch[part]
            loss = self._loss(inputs[picks], targets[picks]) * (len(picks) / len(batch))
            return loss.item(), torch.autograd.grad(loss, parameters)

        threads = min(self._team.size, len(batch) // _FEWEST_SAMPLES_A_THREAD)
        parts = even_slices(len(batch), max(threads, 1) if self._config.device == "cpu" else 1)
        losses, gradients = zip(*self._team.map(differentiate, parts), strict=True)
        for parameter, first, *others in zip(parameters, *gradients, strict=True):
            parameter.grad = sum(others, first)
        self._optimizer.step()
        return float(sum(losses))

    def _fit(self, inputs: Array, targets: Array, learning_rate: float) -> float:
        config, losses = self._config, []
        self._optimizer.param_groups[0]["lr"] = learning_rate
        for _ in range(config.epochs if len(inputs) else 0):
            order = np.random.permutation(len(inputs))
            for batch in np.array_split(order, -(-len(order) // config.batch_size)):
                losses.append(self._descend(inputs, targets, batch))
        return sum(losses) / max(len(losses), 1)

    def finish(self) -> None:
        pass

    def snapshot(self) -> Arrays:
        return torch_snapshot(self._model, self._optimizer)

    def restore(self, snapshot: Arrays, steps: int) -> None:
        torch_restore(self._model, self._optimizer, snapshot)
