"""From a name or a checkpoint to its network."""

import importlib
import pkgutil
import re
from pathlib import Path
from typing import Any, Unpack

from yukon_agents.networks.base import Network
from yukon_agents.storage.checkpoint import Checkpoint, load_checkpoint, shipped_path
from yukon_agents.storage.files import PathLike, as_path
from yukon_agents.storage.parts import StoredRun, UserCode
from yukon_env.engine import GAMES, HouseRules, Rules, rules_of
from yukon_env.errors import InputError, quoted, unknown

SHIPPED = ("ppo", "ppo-graph", "planner")
RELEASES = ("0.2", "0.3")
CUSTOM = "custom"
_SHIPPED_NAME = re.compile(rf"({'|'.join(SHIPPED)})(?:-({'|'.join(GAMES)}))?(?:-(\d+\.\d+))?")


def _names() -> list[str]:
    return [
        found.name for found in pkgutil.iter_modules([str(Path(__file__).parent)]) if found.ispkg
    ]


def network_class(name: str) -> type[Network]:
    found: type[Network] = importlib.import_module(f"{__package__}.{name}").NETWORK
    return found


def policy_names() -> list[str]:
    """The values of the `policy` setting."""
    return [name for name in _names() if name not in (CUSTOM, "planner")]


def _our_classes() -> dict[str, tuple[type, ...]]:
    """The policy and the module of each network that users may build on."""
    forms = {name: network_class(name).torch_form() for name in policy_names()}
    return {
        name: (form, form.module_class)
        for name, form in forms.items()
        if hasattr(form, "module_class")
    }


def our_name(kind: object) -> str | None:
    """The `policy` setting for one of our own classes."""
    return next((name for name, classes in _our_classes().items() if kind in classes), None)


def family_of(kind: Any) -> str | None:
    """Which of our networks a policy class or a module class is built on."""
    kind = getattr(kind, "module_class", kind)
    found = (
        name
        for name, own in _our_classes().items()
        if isinstance(kind, type) and issubclass(kind, own)
    )
    return next(found, None)


def network_of(checkpoint: Checkpoint, rules: Rules, user_code: UserCode) -> Network:
    name = checkpoint.about["network"]
    if name not in _names():
        raise InputError(f"{checkpoint.source} holds an unknown kind of network, {quoted(name)}")
    network = network_class(name)(checkpoint, rules, user_code)
    if (encoding := checkpoint.about.get("encoding", network.encoding)) != network.encoding:
        raise InputError(f"{checkpoint.source} reads an unknown encoding, {quoted(encoding)}")
    return network


def find_checkpoint(source: PathLike, rules: Rules, usual_release: str = "") -> Checkpoint:
    """A run, a checkpoint, or a shipped network, such as `ppo`, `ppo-alaska` or `ppo-0.2`.

    A name that has no release is taken from `usual_release`, by default the newest.
    """
    path, name = as_path("a network", source), str(source).strip().lower()
    if path.exists() and name and not (isinstance(source, str) and name in SHIPPED):
        return load_checkpoint(path)
    if shipped := _SHIPPED_NAME.fullmatch(name):
        player, game, release = shipped.groups()
        if release not in (None, *RELEASES):
            raise unknown("release", release, RELEASES)
        return load_checkpoint(
            shipped_path(player, game or rules.game, rules.empty_column, release or usual_release)
        )
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"there is no run or checkpoint at {path}")
    raise unknown("network", source, [*SHIPPED, *(f"{a}-{b}" for a in SHIPPED for b in GAMES)])


def load_network(
    source: PathLike,
    game: str,
    *,
    mode: str = "standard",
    allow_import: bool = False,
    **house_rules: Unpack[HouseRules],
) -> Network:
    """A trained network, whose `predict` gives move probabilities and values.

    Args:
        source: `"ppo"`, `"ppo-graph"` or `"planner"` for the game's own, a run or a checkpoint. A
            name with a release, such as `"ppo-0.2"`, always stands for the same network.
        game: The game whose positions it will be shown, which need not be the one it trained on.
        mode: `standard`, `thoughtful` or `open`.
        allow_import: Let a run import the policy class that it names.
        **house_rules: `empty_column`, `foundation_returns` and `face_down`.
    """
    rules, user_code = rules_of(game, mode, **house_rules), UserCode.allowing(allow_import)
    if isinstance(source, StoredRun):
        user_code |= source.user_code
    return network_of(find_checkpoint(source, rules), rules, user_code)
