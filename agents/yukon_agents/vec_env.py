"""The batched environment as Stable-Baselines3 expects it."""

import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from yukon_agents.support.user_code import blaming
from yukon_env.compiled import Array, stream_of
from yukon_env.encodings import COUNTS, SPACE_ENCODERS, Shown, spaces_of
from yukon_env.engine import ENDS, FOUNDATION, End
from yukon_env.episodes import (
    METADATA,
    Autoreset,
    Episodes,
    Step,
    checked_render_mode,
    draw,
    info_name,
)
from yukon_env.errors import InputError, one_of, quoted
from yukon_env.text import one_line


@dataclass(frozen=True)
class Transitions:
    """One step of every game in a batch, as a reward function gets it.

    Attributes:
        observations: Shape (games, 163), before the step.
        actions: Shape (games,), from 0 to 416.
        next_observations: Shape (games, 163). For a game that ended, its final observation.
        rewards: Shape (games,): what `reward="progress"` pays.
        won: Shape (games,): whether the step won the game.
        ended: Shape (games,): whether it ended the game in any way.
    """

    observations: Array
    actions: Array
    next_observations: Array
    rewards: Array
    won: Array
    ended: Array

    @property
    def turned(self) -> Array:
        """Shape (games,): 1 where the step turned a card, or else 0."""
        before, after = self.observations[:, COUNTS:], self.next_observations[:, COUNTS:]
        turned: Array = (before - after).sum(axis=1, dtype=np.int64)
        return turned

    @property
    def homed(self) -> Array:
        """Shape (games,): 1 where a card went to a foundation, -1 where one came back, or 0."""
        before, after = self.observations[:, 1:COUNTS:3], self.next_observations[:, 1:COUNTS:3]
        homed: Array = (after == FOUNDATION).sum(axis=1) - (before == FOUNDATION).sum(axis=1)
        return homed


RewardFunction = Callable[[Transitions], Array]
"""Takes `Transitions`, and returns a finite reward for each game."""


def own_rewards(function: RewardFunction, before: Array, actions: Any, step: Step) -> Array:
    """What a user's function pays for a step from the observations `before`."""
    ended = step.ends.astype(np.bool_)
    after = np.where(ended[:, None], step.last_observations, step.observations)
    moved = Transitions(
        before.copy(), np.array(actions, np.int64), after, step.rewards, step.ends == End.WON, ended
    )
    with blaming("the reward function"):
        answer = function(moved)
    rewards = np.asarray(answer)
    if rewards.shape != ended.shape or rewards.dtype.kind not in "biuf":
        raise InputError(
            f"a reward function must return numbers of shape {ended.shape}, "
            f"not {rewards.dtype} of shape {rewards.shape}"
        )
    if not np.isfinite(rewards).all():
        raise InputError("the reward function returned a number that is not finite")
    return rewards


class SolitaireVecEnv(VecEnv):
    """`num_envs` games stepped by one compiled call, for MaskablePPO.

    Observations are float32, as Stable-Baselines3 would cast normalised ones to any other type.
    One seed gives each game its own stream of deals. The last `info` of a game has `is_success`,
    `end`, `deal` and `episode`, and after a truncation `terminal_action_mask`.

    Args:
        game: `russian`, `alaska` or `yukon`.
        num_envs: How many games.
        render_mode: `ansi`, `rgb_array` or `None`.
        reward: `win`, `progress`, or a `RewardFunction`.
        encoding: What the policy sees: `observation`, of shape (163,); `one_hot`, (3640,); or
            `move_features`, (32, 80), with which an action is the index of a row.
        **options: The other options of `gym.make_vec`, such as `mode`, `deals` and house rules.
    """

    def __init__(
        self,
        game: str,
        num_envs: int,
        *,
        render_mode: str | None = None,
        reward: str | RewardFunction = "win",
        encoding: str = "observation",
        **options: Any,
    ) -> None:
        self._reward = reward if callable(reward) else None
        options["reward"] = "progress" if self._reward else reward
        self.batch = Episodes.from_options(game, num_envs, Autoreset.SAME_STEP, None, options)
        self.encoding = one_of("encoding", encoding, SPACE_ENCODERS)
        self.render_mode = checked_render_mode(render_mode)
        self.returns = np.zeros(self.batch.size)
        self._actions: Array | None = None
        self._encoded: Shown | None = None
        self._next_seed: int | None = None
        self._began = time.time()
        super().__init__(self.batch.size, *spaces_of(self.batch.rules, self.encoding, np.float32))
        self.metadata = dict(METADATA)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed the deals, from the next `reset` on. `None` picks a new seed."""
        seed = secrets.randbits(32) if seed is None else seed
        stream_of(seed)
        self._next_seed = seed
        return [seed] * self.num_envs

    def reset(self) -> Array:
        openings = [self.batch.chosen_opening(options) for options in self._options]
        self._reset_options()
        if self._next_seed is not None:
            self.batch.seed_all(self._next_seed)
            self._next_seed = None
        self.batch.draw(np.arange(self.num_envs))
        for game, opening in enumerate(openings):
            if opening:
                self.batch.open(game, opening)
        self.returns[:] = 0
        return self.show(*self.batch.show())

    def show(self, observations: Array, masks: Array) -> Array:
        """Encode the games as they stand, and remember what the policy was shown."""
        self._seen = observations
        if self.encoding == "observation":
            self._encoded = Shown(observations, masks.view(np.bool_), None)
        else:
            self._encoded = Shown.of(self.encoding, self.batch.rules, self.batch.games)
        return self._encoded.inputs.astype(np.float32, copy=False)

    @property
    def _shown(self) -> Shown:
        if self._encoded is None:  # A trainer has stepped the batch itself.
            self.show(*self.batch.show())
        assert self._encoded is not None
        return self._encoded

    def step_async(self, actions: Array) -> None:
        self.batch.require_started()
        self._actions = self._shown.decode(actions)

    def _endings(
        self, step: Step, games: Array, totals: Array, lengths: Array
    ) -> list[dict[str, Any]]:
        batch, ends = self.batch, step.ends[games]
        finals, masks = step.last_observations[games], None
        truncated = ends == End.STEP_LIMIT
        if self.encoding != "observation" or truncated.any():
            finals, masks, _ = Shown.of(self.encoding, batch.rules, batch.last.copied(games))
        episodes, endings = self.episodes(totals[games], lengths[games]), []
        for n, (game, end) in enumerate(zip(games.tolist(), ends.tolist(), strict=True)):
            name = ENDS[end]
            endings.append(
                {
                    "terminal_observation": finals[n].astype(np.float32),
                    "TimeLimit.truncated": name == "step_limit",
                    "episode": episodes[n],
                    "is_success": name == "won",
                    "end": name,
                    "deal": info_name(batch.ended_deal(game)),
                }
            )
            if name == "step_limit" and masks is not None:
                endings[-1]["terminal_action_mask"] = masks[n]
        return endings

    def episodes(self, totals: Array, lengths: Array) -> list[dict[str, Any]]:
        """As a `Monitor` reports the games that have ended."""
        seconds, pairs = (
            round(time.time() - self._began, 6),
            zip(totals.tolist(), lengths.tolist(), strict=True),
        )
        return [{"r": total, "l": length, "t": seconds} for total, length in pairs]

    def infos(self, step: Step, totals: Array, lengths: Array) -> list[dict[str, Any]]:
        """For the step that the batch has just made."""
        infos: list[dict[str, Any]] = [{"illegal_action": flag} for flag in step.illegal.tolist()]
        if len(games := np.flatnonzero(step.ends)):
            endings = self._endings(step, games, totals, lengths)
            for game, ending in zip(games.tolist(), endings, strict=True):
                infos[game] |= ending
        return infos

    def pay(self, before: Array, actions: Any, step: Step) -> tuple[Array, Array]:
        """The rewards for a step from the observations `before`, and each game's total so far."""
        rewards = own_rewards(self._reward, before, actions, step) if self._reward else step.rewards
        totals, self._encoded = self.returns + rewards, None
        self.returns[:] = np.where(step.ends, 0, totals)
        return rewards, totals

    def step_wait(self) -> VecEnvStepReturn:
        lengths = self.batch.records["steps"] + 1
        step = self.batch.step(self._actions)
        rewards, totals = self.pay(self._seen, self._actions, step)
        ended, infos = step.ends.astype(np.bool_), self.infos(step, totals, lengths)
        return self.show(step.observations, step.masks), rewards.astype(np.float32), ended, infos

    def action_masks(self) -> Array:
        """Booleans of shape (num_envs, actions)."""
        self.batch.require_started()
        return self._shown.masks.copy()

    def env_method(
        self, method_name: str, *_: Any, indices: VecEnvIndices = None, **__: Any
    ) -> list[Any]:
        games = list(self._get_indices(indices))
        if method_name == "action_masks":
            return list(self.action_masks() if indices is None else self.action_masks()[games])
        if method_name == "position":
            return [one_line(self.batch.layout(game)) for game in games]
        if method_name == "render":
            return [draw(self.render_mode, self.batch, game) for game in games]
        raise AttributeError(f"the games have no method {quoted(method_name)}")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if indices is not None:
            raise InputError("the games share their attributes, so set one for all of them")
        setattr(self, attr_name, value)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        # The games report `episode` as a Monitor does, and SB3 only trusts it from one.
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Any]:
        return [draw("rgb_array", self.batch, game) for game in range(self.num_envs)]

    def render(self, mode: str | None = None) -> Any:
        """For `ansi`, the games' tables one below another. For `rgb_array`, one tiled picture."""
        if self.render_mode == "ansi" and mode in (None, "ansi"):
            return "\n".join(self.env_method("render"))
        return super().render(mode)

    def close(self) -> None:
        self.batch.device.close()
