"""Gymnasium wrappers that show a game as a one-hot vector, as features of its moves, or as text."""

import string
from typing import TYPE_CHECKING, Any, cast

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from yukon_env.compiled import Array
from yukon_env.encodings import OBSERVATION_SIZE, Shown, read_games, rules_in, spaces_of
from yukon_env.engine import ACTIONS, GIVE_UP, layout_of
from yukon_env.errors import InputError, quoted
from yukon_env.text import instructions, question, read_reply, table_text

__all__ = ["MoveFeatures", "OneHot", "Text", "VectorMoveFeatures", "VectorOneHot"]

Info = dict[str, Any]
_LONGEST_PROMPT, _LONGEST_REPLY = 2**13, 2**16
# It is generic only from Gymnasium 1.4.
if TYPE_CHECKING:
    _VectorBase = VectorWrapper[Array, Array, Array]
else:
    _VectorBase = VectorWrapper


class _Encoder:
    """Encodes a batch, and remembers what its choices stand for."""

    def __init__(self, space: gymnasium.Space[Any], encoding: str) -> None:
        self._rules, self._encoding = rules_in(space), encoding
        self.spaces = spaces_of(self._rules, encoding)
        self._shown: Shown | None = None

    def encoded(self, observations: Array, masks: Array) -> Shown:
        return Shown.of(self._encoding, self._rules, read_games(self._rules, observations, masks))

    def show(self, observations: Array, masks: Array) -> Shown:
        self._shown = self.encoded(observations, masks)
        return self._shown

    @property
    def shown(self) -> Shown:
        if self._shown is None:
            raise ResetNeeded("call reset() first")
        return self._shown


class _Wrapper(gymnasium.Wrapper[Array, Any, Array, Any], RecordConstructorArgs):
    _encoding: str

    def __init__(self, env: gymnasium.Env[Array, Any]) -> None:
        RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._encoder = _Encoder(env.observation_space, self._encoding)
        self.observation_space, self.action_space = self._encoder.spaces

    def _show(self, observation: Array, info: Info) -> tuple[Array, Info]:
        shown = self._encoder.show(observation, info["action_mask"])
        return shown.inputs[0], info | {"action_mask": shown.masks[0].astype(np.int8)}

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        return self._show(*self.env.reset(seed=seed, options=options))

    def step(self, action: Any) -> tuple[Array, Any, bool, bool, Info]:
        [action] = self._encoder.shown.decode([action])
        observation, reward, terminated, truncated, info = self.env.step(action)
        observation, info = self._show(observation, info)
        return observation, reward, terminated, truncated, info

    def action_masks(self) -> Array:
        """The mask as booleans."""
        return np.array(self._encoder.shown.masks[0])


class _VectorWrapper(_VectorBase):
    _encoding: str

    def __init__(self, env: VectorEnv[Array, Array, Array]) -> None:
        super().__init__(env)
        self._encoder = _Encoder(env.single_observation_space, self._encoding)
        self.single_observation_space, self.single_action_space = self._encoder.spaces
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)
        self.action_space = batch_space(self.single_action_space, env.num_envs)
        self._masks = np.zeros((env.num_envs, ACTIONS), np.int8)

    def _final(self, info: Info) -> Info:
        ended, final = np.flatnonzero(info["_final_obs"]), info["final_info"]
        seen = np.array(list(info["final_obs"][ended]), np.uint8).reshape(-1, OBSERVATION_SIZE)
        encoded = self._encoder.encoded(seen, final["action_mask"][ended])
        inputs = np.zeros((self.num_envs, *encoded.inputs.shape[1:]), encoded.inputs.dtype)
        masks = np.zeros((self.num_envs, encoded.masks.shape[1]), np.int8)
        inputs[ended], masks[ended] = encoded.inputs, encoded.masks
        return {"final_obs": inputs, "final_info": final | {"action_mask": masks}}

    def _show(self, observations: Array, info: Info) -> tuple[Array, Info]:
        # After a partial reset, Gymnasium's own batches give the masks of those games alone.
        given = info.get("_action_mask", slice(None))
        self._masks[given] = info["action_mask"][given]
        shown = self._encoder.show(observations, self._masks)
        final = self._final(info) if "final_obs" in info else {}
        masks = {
            "action_mask": shown.masks.astype(np.int8),
            "_action_mask": np.ones(self.num_envs, np.bool_),
        }
        return shown.inputs, info | final | masks

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Array, Info]:
        return self._show(*self.env.reset(seed=seed, options=options))

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        actions = self._encoder.shown.decode(actions)
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        observations, info = self._show(observations, info)
        return observations, rewards, terminated, truncated, info

    def action_masks(self) -> Array:
        """The masks as booleans."""
        return self._encoder.shown.masks.copy()


class OneHot(_Wrapper):
    """Observations become `one_hot` vectors: float32 of shape (3640,). Actions are unchanged.

    Args:
        env: An environment from `gym.make`.
    """

    _encoding = "one_hot"


class MoveFeatures(_Wrapper):
    """Observations become `move_features`, int8 of shape (32, 80), and an action is a row.

    `info["action_mask"]` and `action_masks()` have shape (32,), and mark the rows in use. With
    `empty_column="any"` there are 320 rows.

    Args:
        env: An environment from `gym.make`.
    """

    _encoding = "move_features"


class VectorOneHot(_VectorWrapper):
    """`OneHot` for a batch: observations have shape (num_envs, 3640).

    Args:
        env: An environment from `gym.make_vec`.
    """

    _encoding = "one_hot"


class VectorMoveFeatures(_VectorWrapper):
    """`MoveFeatures` for a batch: observations have shape (num_envs, 32, 80).

    Args:
        env: An environment from `gym.make_vec`.
    """

    _encoding = "move_features"


class Text(gymnasium.Wrapper[str, str, Any, Any], RecordConstructorArgs):
    """Observations are prompts, and an action is a whole reply, of which the last move counts.

    `reset` gives the rules and the table, and `step` the table. Both end in a line such as
    `Legal moves: 8S>7, AS>F`. A reply with no move on offer is an illegal action, and the next
    prompt says what was wrong. The reply `resign` ends the game as `resigned`.

    Args:
        env: An environment from `gym.make`.
    """

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._rules, self._playing = rules_in(env.observation_space), False
        self.observation_space = gymnasium.spaces.Text(_LONGEST_PROMPT, charset=string.printable)
        self.action_space = gymnasium.spaces.Text(
            _LONGEST_REPLY, min_length=0, charset=string.printable
        )

    def _show(self, observation: Any, info: Info, complaint: str = "") -> str:
        self._mask = info["action_mask"].copy()
        self._layout = layout_of(read_games(self._rules, observation, self._mask).states[0])
        self._offered = np.flatnonzero(self._mask).tolist()
        return question(self._rules, self._layout, self._offered, complaint)

    def _closing(self, end: object) -> str:
        self._playing = False
        return f"{table_text(self._rules, self._layout)}The game is {end}.\n"

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[str, Info]:
        """Start a game. The same seed gives the same one, as a group of rollouts needs."""
        observation, info = self.env.reset(seed=seed, options=options)
        self._playing = True
        return instructions(self._rules) + self._show(observation, info), info

    def step(self, action: str) -> tuple[str, Any, bool, bool, Info]:
        """Play the move of a reply."""
        if not self._playing:
            raise ResetNeeded("no game is in progress; call reset() first")
        if not isinstance(action, str | None):
            raise InputError(f"an action must be a reply as text, not {quoted(action)}")
        try:
            move, complaint = read_reply(action, self._rules, self._layout, self._offered), ""
        except InputError as error:
            # While a move is on offer, giving up is illegal, and the environment treats it so.
            move, complaint = GIVE_UP, str(error)
        if move not in self._offered and not complaint:
            ended = {"illegal_action": False, "is_success": False, "end": "resigned"}
            return self._closing("lost"), 0.0, True, False, {"action_mask": self._mask, **ended}
        try:
            observation, reward, terminated, truncated, info = self.env.step(cast(Any, move))
        except InputError:
            raise InputError(f"the reply was not played: {complaint}") from None
        prompt = self._show(observation, info, complaint)
        if terminated or truncated:
            prompt = self._closing("won" if info.get("is_success") else "lost")
        return prompt, reward, terminated, truncated, info
