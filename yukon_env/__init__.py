"""Russian Solitaire, Alaska and Yukon for Gymnasium. Importing this registers the environments."""

import itertools

import gymnasium
from gymnasium.envs.registration import WrapperSpec

from yukon_env.deal_lists import positions
from yukon_env.engine import GAMES
from yukon_env.errors import IllegalMoveError, InputError, InputWarning, WorkError
from yukon_env.position import Position
from yukon_env.position_batch import PositionBatch

__all__ = [
    "IllegalMoveError",
    "InputError",
    "InputWarning",
    "Position",
    "PositionBatch",
    "WorkError",
    "positions",
]


class _Hooks(tuple[WrapperSpec, ...]):
    """Steps of `gym.make` that add no wrapper. `make_vec` would refuse a spec that counts any."""

    def __len__(self) -> int:
        return 0


for _game, (_version, _options) in itertools.product(GAMES, enumerate([{}, {"info": "fixed"}])):
    # The environment checks its own input and call order, so it needs no wrapper to slow it down
    # or to hide `action_masks`.
    gymnasium.register(
        f"{_game.title()}Solitaire-v{_version}",
        entry_point="yukon_env.env:SolitaireEnv",
        vector_entry_point="yukon_env.vector:SolitaireVectorEnv",
        kwargs={"game": _game, **_options},
        order_enforce=False,
        disable_env_checker=True,
        additional_wrappers=_Hooks([WrapperSpec("limit", "yukon_env.env:adopt_time_limit", {})]),
    )
