"""The single Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded

from yukon_env.compiled.jit import Array
from yukon_env.encodings.observation import OBSERVATION_SIZE
from yukon_env.engine.cards import ACTIONS, GIVE_UP
from yukon_env.envs.batch import Batch, action_space, observation_space
from yukon_env.envs.episode import ENDS, OUT_OF_STEPS, PLAYING, WON, step_alone
from yukon_env.errors import whole_number
from yukon_env.render import METADATA, checked_render_mode, draw

_BYTE, _FLAG = np.dtype(np.uint8), np.dtype(np.int8)


class SolitaireEnv(gymnasium.Env[Array, Any]):
    """One game of Russian Solitaire, Alaska or Yukon. docs/environments.md describes it."""

    metadata = METADATA

    def __init__(
        self,
        game: str,
        mode: str = "standard",
        reward: str = "win",
        repeats: str = "mask",
        illegal: str = "ignore",
        render_mode: str | None = None,
    ) -> None:
        self._batch = Batch(game, 1, mode=mode, reward=reward, repeats=repeats, illegal=illegal)
        self.render_mode = checked_render_mode(render_mode)
        self.observation_space = observation_space()
        self.action_space = action_space()
        self._playing = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        chosen = self._batch.chosen_state(options)
        if seed is not None:
            self._batch.seed_one(0, seed)
            super().reset(seed=int(seed))
        if chosen is not None or seed is None:
            self._batch.start([0], chosen)
        self._playing = True
        observations, masks = self._batch.show()
        return observations[0], {"action_mask": masks[0]}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if not self._playing:
            raise ResetNeeded("no game is in progress; call reset() first")
        if type(action) is np.int64:
            action = int(action)
        if type(action) is not int or not 0 <= action < ACTIONS:
            scalar = action[()] if isinstance(action, np.ndarray) else action
            action = whole_number("an action", scalar, 0, GIVE_UP)
        batch = self._batch
        if batch.strict:
            batch.checked([action])
        observation, mask = np.empty(OBSERVATION_SIZE, _BYTE), np.empty(ACTIONS, _FLAG)
        reward, illegal, end = step_alone(
            batch.states, batch.episodes, batch.histories, action, observation, mask
        )
        info = {"action_mask": mask, "illegal_action": illegal}
        if end == PLAYING:
            return observation, reward, False, False, info
        self._playing = False
        info |= {"is_success": end == WON, "end": ENDS[end]}
        return observation, reward, end != OUT_OF_STEPS, end == OUT_OF_STEPS, info

    def action_masks(self) -> Array:
        mask: Array = self._batch.show()[1][0]
        return mask.view(np.bool_)

    def position(self) -> str:
        """The whole position, face-down cards included. Never give it to a player."""
        return self._batch.layout(0).text()

    def render(self) -> Any:
        return draw(self.render_mode, self._batch.visible_layout(0))
