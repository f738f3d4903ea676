"""The planner's network learns from its own games, by TD(lambda). A step is one turned card."""

import time
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch

from yukon_agents.networks import CUSTOM
from yukon_agents.networks.hybrid.passes import HybridPasses
from yukon_agents.networks.planner import Guide, PlannerNetwork, guide_on
from yukon_agents.networks.planner.format_1 import is_format_1
from yukon_agents.networks.soap import Soap
from yukon_agents.players.planning import Lookahead
from yukon_agents.storage.checkpoint import Arrays, Checkpoint, prefixed, under
from yukon_agents.storage.parts import UserCode
from yukon_agents.storage.settings import PlannerSettings
from yukon_agents.support.isolation import torch_seeded
from yukon_agents.support.threads import Team, even_slices
from yukon_agents.training.learner import Round, torch_restore, torch_snapshot
from yukon_agents.training.planner_loss import learn
from yukon_agents.training.replay import Replay
from yukon_agents.training.replicas import CompiledReplicas
from yukon_agents.training.self_play import Played, draw_deals, play_out
from yukon_env.compiled import Array
from yukon_env.deal_lists import Deals
from yukon_env.errors import InputError

_MOST_IDLE_GAMES = 10_000


class PlannerLearner:
    """`init` and `restore` can change the network's size, so what depends on that is made late."""

    network, encoding = "planner", PlannerNetwork.encoding

    def __init__(self, settings: PlannerSettings, user_code: UserCode, pool: Deals | None) -> None:
        self._pool = (pool or Deals([])).pool()
        self._settings, self._idle_games, self._replay = settings, 0, Replay(settings.replay)
        self._team, self._parts = (
            Team(settings.threads),
            even_slices(settings.envs, settings.threads),
        )
        torch.set_num_threads(1)  # Its idle threads would spin on the cores that ours need.
        with torch_seeded(settings.seed):
            self.form = self._model = PlannerNetwork.torch_form()(settings.width, settings.layers)

    def start_from(self, init: Checkpoint) -> None:
        if (kind := init.about["network"]) not in ("hybrid", "planner", CUSTOM):
            raise InputError(f"it is {kind}, and this is planner")
        self._model.adopt({k.replace("/weights.", "/"): v for k, v in init.arrays.items()})
        self._model.set_policy_apart()

    def begin(self, folder: Path) -> None:
        pass

    @cached_property
    def _optimizer(self) -> torch.optim.Optimizer:
        is_soap = self._settings.optimizer == "soap"
        kind = Soap if is_soap else partial(torch.optim.AdamW, fused=True)
        return kind(self._model.trainable(), weight_decay=self._model.weight_decay)

    def _new_passes(self) -> list[HybridPasses]:
        shapes = [tuple(each.shape) for each in self._model.parameters()]
        return [HybridPasses(shapes, self._settings.rules) for _ in self._parts]

    @cached_property
    def _passes(self) -> list[HybridPasses]:
        return self._new_passes()

    @cached_property
    def _guides(self) -> list[Guide]:
        if not (layers := self._model.policy_layers()):
            return [guide_on(passes) for passes in self._passes]
        weights = [each.data.numpy() for each in (dict(self._model.weights) | layers).values()]
        policies = self._new_passes()
        for policy in policies:
            policy.load(weights)
        return list(map(guide_on, self._passes, policies))

    @cached_property
    def _replicas(self) -> CompiledReplicas:
        return CompiledReplicas(self._model, self._passes)

    def _play(self, deals: Array, stream: int, thread: int) -> list[Played]:
        """The games are the same on any number of threads."""
        settings, games = self._settings, range(len(deals))[self._parts[thread]]
        search = Lookahead(self._guides[thread], settings.effort)
        return [
            play_out(
                deals[[game]], search, settings.gae_lambda, np.random.default_rng([stream, game])
            )
            for game in games
        ]

    def advance(self, remaining: float, random: np.random.RandomState) -> Round:
        learning_rate = remaining * self._settings.learning_rate
        settings, started = self._settings, time.perf_counter()
        self._replicas.share_weights()
        stream = int(random.randint(2**63, dtype=np.int64))
        deals = draw_deals(settings.rules, self._pool, stream, settings.envs)
        parts = self._team.map(partial(self._play, deals, stream), range(len(self._parts)))
        samples, states, wins = zip(*(game for part in parts for game in part), strict=True)
        games = Played(np.concatenate(samples), np.concatenate(states), sum(wins))
        count, played = len(games.samples), time.perf_counter()
        self._idle_games = 0 if count else self._idle_games + settings.envs
        if self._idle_games >= _MOST_IDLE_GAMES:
            raise InputError("no card can be turned in these deals, so there is nothing to learn")
        figures = {
            "games": settings.envs,
            "wins": games.wins,
            "value_loss": self._fit(games, learning_rate, random) if count else 0,
            "learning_rate": learning_rate,
            "environment_seconds": played - started,
            "update_seconds": time.perf_counter() - played,
        }
        return Round(count, figures)

    def _learn(self, batch: Array, thread: int) -> float:
        passes, picks = self._passes[thread], batch[thread :: len(self._passes)]
        guide, contrast = self._guides[thread], self._settings.contrast
        passes.all_gradients[:] = 0
        loss = learn(guide, passes.prepare(), *self._replay.at(picks), contrast)
        passes.all_gradients /= len(batch)
        return loss

    def _fit(self, games: Played, learning_rate: float, random: np.random.RandomState) -> float:
        settings, count, loss = self._settings, len(games.samples), 0.0
        self._optimizer.param_groups[0]["lr"] = learning_rate
        self._replay.add(games.samples, games.states)
        picks = random.randint(len(self._replay), size=settings.epochs * count)
        for batch in np.array_split(picks, -(-len(picks) // settings.batch_size)):
            loss += sum(self._team.map(partial(self._learn, batch), range(len(self._passes))))
            self._replicas.descend(self._optimizer, np.inf)
        return loss / len(picks)

    def finish(self) -> None:
        pass

    def snapshot(self) -> Arrays:
        replay = prefixed("replay", self._replay.arrays())
        return torch_snapshot(self._model, self._optimizer) | replay

    def restore(self, snapshot: Arrays, steps: int) -> None:
        weights = {k.removeprefix("weights."): v for k, v in under("network", snapshot).items()}
        self._model.adopt(prefixed("play", weights))
        if not is_format_1(weights):  # Its optimiser's state was for another loss.
            torch_restore(self._model, self._optimizer, snapshot)
        self._model.set_policy_apart()
        self._replay.restore(under("replay", snapshot))
