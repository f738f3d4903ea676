"""A run's `init`: a run, a checkpoint, a shipped network, a torch module or a state dict."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from yukon_agents.networks import CUSTOM, find_checkpoint
from yukon_agents.storage.checkpoint import About, Arrays, Checkpoint, load_checkpoint, prefixed
from yukon_agents.storage.files import PathLike
from yukon_agents.storage.settings import parsed
from yukon_agents.support.console import say
from yukon_env.engine import Rules
from yukon_env.errors import InputError, quoted

_STORED_NAME = re.compile(r"init-[0-9a-f]{12}\.safetensors")
# What `torch.compile`, and `to_torch` of a stock policy, put before each name.
_WRAPPERS = re.compile(r"^(_orig_mod\.|policy\.(?=mlp_extractor|action_net|value_net))+")


class FirstWeights(NamedTuple):
    checkpoint: Checkpoint | None
    name: str  # for the `init` setting
    content: bytes | None = None  # of the file of that name in the run


def _is_module(source: object) -> bool:
    return "torch" in sys.modules and isinstance(source, sys.modules["torch"].nn.Module)


def users_class(source: Any) -> type | None:
    """The class of a module of the user's own that could be a run's policy."""
    source = getattr(source, "_orig_mod", source)
    is_policy = hasattr(source, "encoder") or hasattr(source, "evaluate_actions")
    is_ours = type(source).__module__.startswith("yukon_agents.")
    return type(source) if _is_module(source) and is_policy and not is_ours else None


def _shape_of(arrays: Arrays) -> dict[str, Any]:
    """Which of our networks has weights of these names, and its size."""
    if "weights.layers_bias" in arrays:
        layers, width = arrays["weights.layers_bias"].shape
        policy = "hybrid" if "weights.links" in arrays else "graph"
        return {"policy": policy, "width": width, "layers": layers or None}
    for policy, pattern in (("moves", "hidden"), ("flat", "mlp_extractor.policy_net")):
        if biases := [v for k, v in arrays.items() if re.fullmatch(rf"{pattern}\.\d+\.bias", k)]:
            return {"policy": policy, "width": len(biases[0]), "layers": len(biases)}
    return {}


def _from_memory(source: Any, game: str) -> Checkpoint:
    state = source.state_dict() if _is_module(source) else source
    if not (
        isinstance(state, Mapping) and state and all(hasattr(v, "shape") for v in state.values())
    ):
        raise InputError(
            f"init must be a name, a path, a torch module or a state dict, not {quoted(source)}"
        )
    arrays = {
        _WRAPPERS.sub("", name): np.array(
            each if isinstance(each, np.ndarray) else each.numpy(force=True)
        )
        for name, each in state.items()
    }
    about = About(network=CUSTOM, game=game, mode="standard", steps=0, config=_shape_of(arrays))
    return Checkpoint(about, prefixed("play", arrays), "in memory")


def _sized(source: PathLike, rules: Rules, size: Mapping[str, Any]) -> Checkpoint:
    """`ppo` has grown since release 0.2, whose network still serves a run of that size."""

    def fits(checkpoint: Checkpoint) -> bool:
        return size.items() <= checkpoint.about.get("config", {}).items()

    newest = find_checkpoint(source, rules)
    if fits(newest) or not fits(earlier := find_checkpoint(source, rules, "0.2")):
        return newest
    say(f"The run starts from release 0.2's {source}, which has its size.")
    return earlier


def first_weights(
    source: Any, folder: Path | None, rules: Rules, size: Mapping[str, Any], is_needed: bool
) -> FirstWeights | None:
    """Weights from memory are kept in the run, so that it can start again with no caller."""
    if source is None or (isinstance(source, str) and not parsed({"init": source})["init"]):
        return None
    if not isinstance(source, str | os.PathLike):
        checkpoint = _from_memory(source, rules.game)
    elif not is_needed:
        return FirstWeights(None, os.fspath(source))
    elif folder and _STORED_NAME.fullmatch(str(source)):
        checkpoint = load_checkpoint(folder / source)
    else:
        return FirstWeights(_sized(source, rules, size), os.fspath(source))
    name = f"init-{checkpoint.identity()[:12]}.safetensors"
    return FirstWeights(checkpoint, name, checkpoint.to_bytes())
