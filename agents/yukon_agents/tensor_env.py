"""The games as torch tensors, on a CPU or a GPU."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import DTypeLike
from torch import Tensor

from yukon_env.compiled import Array
from yukon_env.compiled.gpu import Gpu, GpuArray
from yukon_env.encodings import ENCODERS, as_inputs, input_type
from yukon_env.engine import Games
from yukon_env.episodes import EPISODE_KERNELS, Autoreset, Episodes, autoreset_of
from yukon_env.errors import InputError, one_of, quoted

_INT64 = np.dtype(np.int64)
_WHOLE = (torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8)
_TYPES = {np.void: torch.uint8} | {
    np.dtype(name).type: getattr(torch, name)
    for name in ("bool", "uint8", "int8", "int16", "int64", "float32")
}


def _allocated(make: Callable[..., Tensor], *arguments: object, **options: object) -> Tensor:
    try:
        return make(*arguments, **options)
    except torch.OutOfMemoryError as error:
        raise MemoryError("the GPU has too little free memory; lower num_envs") from error


class TorchGpu(Gpu):
    """Its arrays are tensors, and its kernels go to torch's current stream."""

    def __init__(self, index: int | None) -> None:
        is_usable = torch.cuda.is_available()
        super().__init__(
            (torch.cuda.current_device() if is_usable else 0) if index is None else index
        )
        if not is_usable:
            cause = "is too new for the NVIDIA driver" if torch.version.cuda else "has no CUDA"
            raise InputError(f"torch {torch.__version__} {cause}; install another build of torch")
        self.device = torch.device("cuda", self.index)

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike) -> GpuArray:
        kind = np.dtype(dtype)
        # Torch has no records. It aligns every block of memory well enough for ours.
        sizes = (*shape, kind.itemsize) if kind.names else shape
        tensor = _allocated(torch.zeros, sizes, dtype=_TYPES[kind.type], device=self.device)
        return GpuArray(tensor.data_ptr(), shape, kind, tensor)

    def take(self, array: Array) -> GpuArray:
        taken = self.zeros(array.shape, array.dtype)
        taken.memory.copy_(torch.from_numpy(array))
        return taken

    def stream(self) -> int:
        return int(torch.cuda.current_stream(self.device).cuda_stream)


def _gpu(device: object) -> TorchGpu | None:
    try:
        named = torch.device(device)  # type: ignore[call-overload]
    except (RuntimeError, TypeError):
        named = None
    if named is None or named.type not in ("cpu", "cuda"):
        raise InputError(f"device must be cpu, cuda or such as cuda:1, not {quoted(device)}")
    return TorchGpu(named.index) if named.type == "cuda" else None


class TensorEnv:
    """Many games and an encoder, whose inputs and outputs are tensors on one device.

    A finished game restarts in the same step. A step never waits for a GPU, so it can be captured
    in a CUDA graph. An action outside the mask or the space moves nothing, and counts as a step.
    Every call gives new tensors.

    Args:
        game: `russian`, `alaska` or `yukon`.
        num_envs: How many games, up to 1,048,576.
        encoder: `observation`, `one_hot`, `move_features`, `graph` or `hybrid`.
        device: `cpu`, `cuda`, or such as `cuda:1`.
        **options: Those of `gym.make_vec`: `mode`, house rules, `reward`, `deals`, `repeats`,
            `max_episode_steps`, and on a CPU `threads` and `illegal`.

    Attributes:
        won: Bool of shape (num_envs,): the games that the last step won.
        illegal: The same for those whose action was not on offer.

    Example:
        ```python
        games = agents.TensorEnv("alaska", 8192, encoder="graph", device="cuda")
        inputs = games.reset(seed=0)
        logits, values = module(**inputs)
        inputs, rewards, terminated, truncated = games.step(logits.argmax(1))
        ```
    """

    def __init__(
        self,
        game: str,
        num_envs: int,
        encoder: str = "observation",
        device: str | torch.device = "cpu",
        **options: Any,
    ) -> None:
        self.encoder, self._gpu = one_of("encoder", encoder, ENCODERS), _gpu(device)
        if autoreset_of(options.pop("autoreset_mode", "same_step")) != Autoreset.SAME_STEP:
            raise InputError("a TensorEnv always restarts a finished game in the same step")
        self._episodes = Episodes.from_options(
            game, num_envs, Autoreset.SAME_STEP, self._gpu, options
        )
        self.num_envs, self.device = (
            self._episodes.size,
            self._gpu.device if self._gpu else torch.device("cpu"),
        )
        if self._gpu:
            if self._episodes.strict:
                raise InputError('illegal="raise" would wait for the GPU; read `illegal` instead')
            self._gpu.load(*EPISODE_KERNELS, ENCODERS[self.encoder].kernel)
        self.won = self.illegal = torch.zeros(self.num_envs, dtype=torch.bool, device=self.device)

    def __getstate__(self) -> dict[str, Any]:
        if self._gpu:
            raise TypeError("a TensorEnv on a GPU cannot be pickled or copied")
        return vars(self)

    def _inputs(self, games: Games) -> dict[str, Tensor]:
        arrays = ENCODERS[self.encoder].read(self._episodes.rules, games, self._episodes.device)
        if not self._gpu:
            return {name: torch.from_numpy(each) for name, each in as_inputs(arrays).items()}
        return {
            name: _allocated(each.memory.to, getattr(torch, input_type(name, each.dtype)))
            for name, each in arrays.items()
        }

    def reset(self, seed: int | None = None) -> dict[str, Tensor]:
        """Start every game, and return its inputs, named and typed as for a module.

        Args:
            seed: Gives each game its own stream of deals: that of `make_vec` with `same_step`.
        """
        self._episodes.restart(seed)
        with self._episodes:
            return self._inputs(self._episodes.games)

    def step(self, actions: Tensor) -> tuple[dict[str, Tensor], Tensor, Tensor, Tensor]:
        """Take one action in each game.

        Args:
            actions: Integers from 0 to 416, of shape (num_envs,), on the games' device.

        Returns:
            `(inputs, rewards, terminated, truncated)`. The last three have shape (num_envs,), and
            are float32, bool and bool. The inputs of a game that has ended are its next deal's.
        """
        episodes, size = self._episodes, self.num_envs
        episodes.require_started()
        if not isinstance(actions, Tensor):
            raise InputError(f"actions must be a tensor, not a {type(actions).__name__}")
        if actions.shape != (size,) or actions.dtype not in _WHOLE or actions.device != self.device:
            raise InputError(
                f"actions must be integers of shape ({size},) on {self.device}, not "
                f"{actions.dtype} of shape {tuple(actions.shape)} on {actions.device}"
            )
        whole = actions.long().contiguous()
        with episodes:
            if self._gpu:
                outcome = episodes.advance(GpuArray(whole.data_ptr(), (size,), _INT64, whole))
                tensors = [each.memory for each in outcome]
            else:
                given = episodes.checked(whole) if episodes.strict else whole.numpy()
                tensors = list(map(torch.from_numpy, episodes.advance(given)))
            rewards, terminated, truncated, self.won, self.illegal = tensors
            return self._inputs(episodes.games), rewards, terminated, truncated

    def final_inputs(self) -> dict[str, Tensor]:
        """The last inputs of each game that the last step ended, to bootstrap a truncated one from.

        The other rows are those of earlier positions.
        """
        self._episodes.require_started()
        with self._episodes:
            return self._inputs(self._episodes.last)
