"""Players that users bring: functions, objects, and models of Stable-Baselines3."""

import functools
import hashlib
import inspect
import pickle
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from yukon_agents.players.base import Player
from yukon_agents.support.isolation import own_torch_threads, torch_seeded
from yukon_agents.support.user_code import blaming, import_from_here, import_named
from yukon_env.compiled import Array
from yukon_env.encodings import Shown, encoder_of, read_games
from yukon_env.engine import Rules
from yukon_env.errors import InputError, quoted

if TYPE_CHECKING:
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.vec_env import VecNormalize

ChooseAction = Callable[[Array, Array], int]
"""From one observation, of shape (163,), and its boolean mask, (417,), to an action."""


def counted(answer: Any, counters: Counter[str]) -> Any:
    """An answer may come with a dict of counts, which are added to the game's."""
    if not (isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[1], Mapping)):
        return answer
    if not all(isinstance(count, Real) for count in answer[1].values()):
        raise InputError(f"counters must be numbers, not {quoted(answer[1])}")
    counters.update(answer[1])
    return answer[0]


class FunctionPlayer:
    def __init__(self, function: ChooseAction) -> None:
        self._function = function
        self.reset(1, 0)

    def reset(self, games: int, seed: int) -> None:
        self._counters: defaultdict[int, Counter[str]] = defaultdict(Counter)

    def counters(self, game: int) -> Mapping[str, float]:
        return self._counters[game]

    def act(self, observations: Array, masks: Array, games: Array) -> Any:
        answers = zip(map(self._function, observations, masks), games.tolist(), strict=True)
        return [counted(answer, self._counters[game]) for answer, game in answers]


def users_player(source: Any, name: str) -> Player:
    """A class gives a new object."""
    with blaming(f"player {name}"):
        found = source() if inspect.isclass(source) else source
    if isinstance(found, Player):
        return found
    if not callable(found):
        raise InputError(f"{quoted(name)} is neither a function nor an object with reset and act")
    return FunctionPlayer(found)


def file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def is_model(source: object) -> bool:
    """Without importing torch to find out."""
    return any(kind.__name__ in ("BaseAlgorithm", "BasePolicy") for kind in type(source).__mro__)


class ModelPlayer:
    """The likeliest move of a MaskablePPO model, or of its policy, in any of our encodings."""

    def __init__(
        self, model: Any, name: str, rules: Rules, normalizer: "VecNormalize | None"
    ) -> None:
        self._policy, self._rules = getattr(model, "policy", model), rules
        if "action_masks" not in inspect.signature(self._policy.predict).parameters:
            raise InputError(f"{name} takes no action masks; train it with MaskablePPO")
        encoding = encoder_of(rules, model.observation_space, model.action_space)
        if encoding is None:
            raise InputError(f"{name} was trained on other observations or actions than these")
        is_bare = self._policy is model
        is_normalised = (
            bool(normalizer and normalizer.norm_obs) if is_bare else _saw_normalised(model)
        )
        if is_normalised and (dtype := model.observation_space.dtype).kind != "f":
            raise InputError(
                f"{name} acted on normalised observations, but learned from them cast to {dtype}, "
                "so it cannot be scored; train it again on SolitaireVecEnv, which gives float32"
            )
        self._encoding, self._normalizer = encoding, None
        if is_normalised:
            self._normalizer = normalizer or model.get_vec_normalize_env()
            if self._normalizer is None:
                raise InputError(
                    f"{name} was trained under VecNormalize, whose statistics it does not hold; "
                    "pass the file that VecNormalize.save wrote as --normalizer, or in Python the "
                    "file or the object as normalizer="
                )

    def reset(self, games: int, seed: int) -> None:
        pass

    def act(self, observations: Array, masks: Array, games: Array) -> Array:
        shown = Shown.of(self._encoding, self._rules, read_games(self._rules, observations, masks))
        inputs = self._normalizer.normalize_obs(shown.inputs) if self._normalizer else shown.inputs
        training = self._policy.training
        choices = self._policy.predict(inputs, deterministic=True, action_masks=shown.masks)[0]
        self._policy.set_training_mode(training)
        return shown.decode(choices)


def _saw_normalised(model: Any) -> bool:
    # These two are the only trace of VecNormalize in a saved model.
    seen, original = model._last_obs, model._last_original_obs  # noqa: SLF001
    wrapper = model.get_vec_normalize_env()
    if wrapper is not None or original is None:
        return bool(wrapper and wrapper.norm_obs)
    return bool(
        seen is None or seen.dtype != original.dtype or not np.isin(seen, range(-128, 128)).all()
    )


def module_digest(name: str) -> str:
    """Of the file that a `module:name` is imported from."""
    import_named(name)
    return file_digest(Path(getattr(sys.modules[name.partition(":")[0]], "__file__", None) or ""))


def require_pickle_consent(path: Path, allowed: bool) -> None:
    if not allowed:
        raise InputError(
            f"loading {path} runs pickle, which can run any code; "
            "if you trust the file, add --allow-pickle (in Python, allow_pickle=True)"
        )


def unpickle_normalizer(path: Path) -> "VecNormalize":
    from stable_baselines3.common.vec_env import VecNormalize

    try:
        found = pickle.loads(path.read_bytes())
    except Exception as error:
        raise InputError(f"cannot read a saved VecNormalize from {path}: {error}") from error
    if not isinstance(found, VecNormalize):
        raise InputError(f"{path} is not a saved VecNormalize")
    return found


@functools.lru_cache(maxsize=8)
def unpickle_model(path: Path, digest: str) -> "MaskablePPO":
    """This runs code from the file. `digest` keeps a file that is saved again out of the cache."""
    from sb3_contrib import MaskablePPO

    import_from_here()
    try:
        with own_torch_threads(), torch_seeded(0):
            return MaskablePPO.load(path, device="cpu")
    except Exception as error:
        raise InputError(f"cannot load {path} as a MaskablePPO model: {error}") from error
