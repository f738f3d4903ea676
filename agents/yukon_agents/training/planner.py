"""The planner's network learns from its own games, by TD(lambda). A step is one turned card."""

import time
from functools import cached_property, partial

import numpy as np
import torch

from yukon_agents.networks.hybrid.passes import HybridPasses
from yukon_agents.networks.planner import PlannerNetwork, guide_on
from yukon_agents.networks.planner.format_1 import is_format_1
from yukon_agents.players.planning import Lookahead
from yukon_agents.storage.checkpoint import Arrays, prefixed, under
from yukon_agents.storage.parts import UserCode
from yukon_agents.storage.settings import Config
from yukon_agents.support.threads import Team, even_slices
from yukon_agents.training.learner import Round, torch_restore, torch_snapshot
from yukon_agents.training.planner_loss import learn
from yukon_agents.training.replicas import Replicas
from yukon_agents.training.self_play import Games, draw_deals, play_out
from yukon_env.compiled import Array
from yukon_env.deal_lists import DealList
from yukon_env.engine import empty_pool
from yukon_env.errors import InputError

_MOST_IDLE_GAMES = 10_000


class PlannerLearner:
    """`init` and `restore` can change the network's size, so what depends on that is made late."""

    network, encoding = "planner", PlannerNetwork.encoding

    def __init__(self, config: Config, user_code: UserCode, pool: DealList | None) -> None:
        self._pool = pool.pool()[0] if pool else empty_pool()
        self._config, self._idle_games = config, 0
        self._team, self._parts = Team(config.threads), even_slices(config.envs, config.threads)
        self.form = self._model = PlannerNetwork.torch_form()(config.width, config.layers)

    @cached_property
    def _optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self._model.trainable(), weight_decay=0.1, fused=True)

    @cached_property
    def _passes(self) -> list[HybridPasses]:
        return [HybridPasses(self._model.shapes(), self._config.rules) for _ in self._parts]

    @cached_property
    def _replicas(self) -> Replicas:
        return Replicas(self._model, self._passes)

    def _play(self, deals: Array, stream: int, thread: int) -> list[Games]:
        """The games are the same on any number of threads."""
        config, games = self._config, range(len(deals))[self._parts[thread]]
        search = Lookahead(guide_on(self._passes[thread], config.rules), config.effort)
        return [
            play_out(
                deals[[game]], search, config.gae_lambda, np.random.default_rng([stream, game])
            )
            for game in games
        ]

    def advance(self, learning_rate: float) -> Round:
        config, started = self._config, time.perf_counter()
        self._replicas.share_weights()
        stream = int(np.random.randint(2**63, dtype=np.int64))
        deals = draw_deals(config.rules, self._pool, stream, config.envs)
        parts = self._team.map(partial(self._play, deals, stream), range(len(self._parts)))
        samples, states, wins = zip(*(game for part in parts for game in part), strict=True)
        games = Games(np.concatenate(samples), np.concatenate(states), sum(wins))
        count, played = len(games.samples), time.perf_counter()
        self._idle_games = 0 if count else self._idle_games + config.envs
        if self._idle_games >= _MOST_IDLE_GAMES:
            raise InputError("no card can be turned in these deals, so there is nothing to learn")
        figures = {
            "games": config.envs,
            "wins": games.wins,
            "value_loss": self._fit(games, learning_rate) if count else 0,
            "environment_seconds": played - started,
            "update_seconds": time.perf_counter() - played,
        }
        return Round(count, figures)

    def _learn(self, games: Games, batch: Array, thread: int) -> float:
        passes, picks = self._passes[thread], batch[thread :: len(self._passes)]
        guide, contrast = guide_on(passes, self._config.rules), self._config.contrast
        passes.all_gradients[:] = 0
        loss = learn(guide, passes.prepare(), games.samples[picks], games.states[picks], contrast)
        passes.all_gradients /= len(batch)
        return loss

    def _fit(self, games: Games, learning_rate: float) -> float:
        config, count, loss = self._config, len(games.samples), 0.0
        self._optimizer.param_groups[0]["lr"] = learning_rate
        for _ in range(config.epochs):
            order = np.random.permutation(count)
            for batch in np.array_split(order, -(-count // config.batch_size)):
                threads = range(len(self._passes))
                loss += sum(self._team.map(partial(self._learn, games, batch), threads))
                self._replicas.descend(self._optimizer, np.inf)
        return loss / (config.epochs * count)

    def finish(self) -> None:
        pass

    def snapshot(self) -> Arrays:
        return torch_snapshot(self._model, self._optimizer)

    def restore(self, snapshot: Arrays, steps: int) -> None:
        weights = {k.removeprefix("weights."): v for k, v in under("network", snapshot).items()}
        self._model.adopt(prefixed("play", weights))
        if not is_format_1(weights):  # Its optimiser's state was for another loss.
            torch_restore(self._model, self._optimizer, snapshot)
