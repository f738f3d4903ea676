"""The planner's network learns from its own games, by TD(lambda). A step is one turned card."""

import time

import numpy as np
import torch
from torch.nn import functional

from yukon_agents.checkpoint import Arrays
from yukon_agents.config import Config
from yukon_agents.players.lookahead import Workspaces, best_leaf, ending_chance, new_workspaces
from yukon_agents.players.value_inputs import INPUTS, read_leaf
from yukon_agents.players.value_net import ValueNet, checked_net
from yukon_agents.training.learner import fields_of, torch_restore, torch_snapshot
from yukon_agents.training.value_model import ValueModel
from yukon_env.deals import deal, next_in_stream
from yukon_env.games import STANDARD, game_number
from yukon_env.jit import Array, bit_count, helper, kernel, overwrite, stack_copy
from yukon_env.notation import OPENING_FACE_DOWN
from yukon_env.rules import face_down_cards
from yukon_env.state import State

_TURNS = sum(OPENING_FACE_DOWN)
_WIN, _TURNED = range(2)


@helper
def _play_out(
    state: State, net: ValueNet, effort: int, work: Workspaces, inputs: Array, targets: Array
) -> tuple[int, float]:
    """Record each chosen leaf with its estimate. Returns how many, and the game's result."""
    turns = 0
    while bit_count(face_down_cards(state)) > 1:
        leaf, chance, _ = best_leaf(state, net, effort, work)
        if chance == 0:
            return turns, 0.0
        read_leaf(work.near.states[leaf], face_down_cards(state), inputs[turns])
        targets[turns, _WIN] = chance
        overwrite(state, work.near.states[leaf])
        turns += 1
    return turns, ending_chance(state, work)[0]


@kernel
def _self_play(
    game: int,
    stream: int,
    net: ValueNet,
    effort: int,
    trace: float,
    work: Workspaces,
    inputs: Array,
    targets: Array,
) -> tuple[int, int]:
    """Play as many games as `inputs` has room for. Returns the samples written, and the wins."""
    state = stack_copy(work.near.states[0])
    count = wins = 0
    for _ in range(len(inputs) // _TURNS):
        stream, number = next_in_stream(stream)
        deal(state, game, STANDARD, number)
        turns, target = _play_out(state, net, effort, work, inputs[count:], targets[count:])
        wins += target == 1
        for turn in range(turns - 1, -1, -1):
            sample = targets[count + turn]
            estimate = sample[_WIN]
            sample[_WIN], sample[_TURNED] = target, (turns - turn) / (_TURNS - 1 - turn)
            target = trace * target + (1 - trace) * estimate
        count += turns
    return count, wins


class PlannerLearner:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._model = ValueModel().to(config.device)
        self._optimizer = torch.optim.AdamW(self._model.parameters(), fused=True)
        self._work = new_workspaces(config.effort)

    def advance(self, learning_rate: float) -> tuple[int, dict[str, float]]:
        config, started = self._config, time.perf_counter()
        inputs = np.zeros(config.envs * _TURNS, INPUTS)
        targets = np.zeros((len(inputs), 2), np.float32)
        count, wins = _self_play(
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

    def _fit(self, inputs: Array, targets: Array, learning_rate: float) -> float:
        config, losses = self._config, []
        self._optimizer.param_groups[0]["lr"] = learning_rate
        for _ in range(config.epochs if len(inputs) else 0):
            order = np.random.permutation(len(inputs))
            for batch in np.array_split(order, -(-len(order) // config.batch_size)):
                fields = {
                    name: torch.tensor(field, device=config.device).long()
                    for name, field in fields_of(inputs[batch]).items()
                }
                loss = functional.binary_cross_entropy_with_logits(
                    self._model(**fields), torch.tensor(targets[batch], device=config.device)
                )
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
