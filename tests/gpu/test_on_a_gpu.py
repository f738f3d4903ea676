"""A GPU gives the CPU's bytes. `make gpu` runs these on one, and `make test` on `stand_in.py`."""

import sys

import pytest
import torch
from helpers import GAMES, MODES, ONE_MOVE_LEFT, every_house_rule
from torch.utils._python_dispatch import TorchDispatchMode

from yukon_agents import TensorEnv
from yukon_env import InputError, Position, WorkError
from yukon_env.encodings import ENCODERS

pytestmark = pytest.mark.gpu
stand_in = sys.modules.get("stand_in")
on_hardware = pytest.mark.skipif(bool(stand_in), reason="only a real GPU can")
on_the_stand_in = pytest.mark.skipif(not stand_in, reason="only the stand-in can")
# Neither is a whole number of blocks.
SIZE, STEPS = (37, 60) if stand_in else (2049, 300)


def some_offered(inputs, generator=None):
    offered = inputs["masks"] if "masks" in inputs else inputs["actions"] >= 0
    noise = torch.rand(offered.shape, generator=generator, device=offered.device)
    picks = (offered * (1 + noise)).argmax(1, keepdim=True)
    return (picks if "masks" in inputs else inputs["actions"].gather(1, picks))[:, 0]


def assert_same(ours, theirs):
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0, check_device=False)


def play_on_both(game, encoder, size, steps, **options):
    """Returns how many games were won, terminated and truncated."""
    cpu, gpu = (TensorEnv(game, size, encoder, device, **options) for device in ("cpu", "cuda"))
    inputs, generator, totals = cpu.reset(seed=2**64 - 5), torch.Generator().manual_seed(0), 0
    assert_same(gpu.reset(seed=2**64 - 5), inputs)
    for step in range(steps):
        actions = some_offered(inputs, generator)
        actions[step % size] = [-1, 417, 416, 2**40, -(2**63), step][step % 6]
        inputs, *outcome = cpu.step(actions)
        assert_same(gpu.step(actions.to(gpu.device)), (inputs, *outcome))
        assert_same((gpu.won, gpu.illegal), (cpu.won, cpu.illegal))
        if step % 20 == 19:
            assert_same(gpu.final_inputs(), cpu.final_inputs())
        totals += torch.stack([cpu.won, *outcome[1:]]).sum(1)
    states = gpu._episodes.games.states.memory.cpu().numpy()
    assert states.tobytes() == cpu._episodes.games.states.tobytes()
    return totals.tolist()


@every_house_rule
@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize(
    ("mode", "face_down"), [*((mode, None) for mode in MODES), ("standard", 2)]
)
def test_the_same_games_under_every_rule(game, house, mode, face_down):
    options = {"mode": mode, "face_down": face_down, "reward": "progress", **house}
    assert sum(play_on_both(game, "observation", SIZE, STEPS, max_episode_steps=50, **options)) > 0


@every_house_rule
@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("encoder", [name for name in ENCODERS if name != "observation"])
def test_the_same_inputs_from_every_encoder(game, house, encoder):
    for mode in MODES:
        play_on_both(game, encoder, SIZE // 8 + 1, 40, mode=mode, **house)


@pytest.mark.parametrize("repeats", ["mask", "allow"])
@pytest.mark.parametrize("reward", ["win", "progress"])
def test_the_same_games_from_a_pool(repeats, reward):
    pool = ["5:9", "pysol:4", Position.from_text("yukon", ONE_MOVE_LEFT), "sealed:k:3", 2**64 - 1]
    options = {"deals": pool, "repeats": repeats, "reward": reward, "max_episode_steps": 25}
    assert all(play_on_both("yukon", "hybrid", SIZE, STEPS, **options))


@pytest.mark.parametrize("encoder", ENCODERS)
def test_a_step_only_fills_and_converts_tensors_and_so_reads_nothing_back(encoder):
    used = set()

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, arguments=(), options=None):
            used.add(str(function))
            assert "device" not in (options or {}) or options["device"] == games.device
            return function(*arguments, **options or {})

    games = TensorEnv("yukon", SIZE, encoder, "cuda")
    actions = some_offered(games.reset()).int()
    with Watch():
        games.step(actions)
        games.final_inputs()
    assert used == {"aten.zeros.default", "aten._to_copy.default"}


@on_hardware
@pytest.mark.parametrize("encoder", ENCODERS)
def test_a_step_replays_from_a_cuda_graph(encoder):
    cpu, gpu = (TensorEnv("alaska", 257, encoder, device) for device in ("cpu", "cuda"))
    inputs, actions = cpu.reset(seed=1), torch.zeros(257, dtype=torch.int64, device="cuda")
    gpu.reset(seed=1)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        captured = gpu.step(actions)
    for _ in range(100):
        actions.copy_(chosen := some_offered(inputs))
        graph.replay()
        inputs, *_ = expected = cpu.step(chosen)
        assert_same(captured, expected)


@on_hardware
def test_more_games_than_the_gpu_holds_are_refused_in_a_line():
    with pytest.raises(MemoryError, match=r"^no room for 1,048,576 games; lower num_envs$"):
        TensorEnv("alaska", 2**20, device="cuda", max_episode_steps=2**16)


def test_what_a_gpu_cannot_do_is_named():
    with pytest.raises(InputError, match="no GPU of that number"):
        TensorEnv("alaska", 1, device="cuda:99")
    with pytest.raises(InputError, match="would wait for the GPU"):
        TensorEnv("alaska", 1, device="cuda", illegal="raise")


@pytest.fixture
def new_driver(monkeypatch):
    from yukon_env.compiled import gpu

    for cache in (gpu._driver, gpu._context, gpu._function):
        cache.cache_clear()
    monkeypatch.setattr(stand_in.DRIVER, "failures", {})
    monkeypatch.setattr(stand_in.DRIVER, "contexts", [])
    return stand_in.DRIVER


@on_the_stand_in
def test_the_status_of_every_call_is_checked(new_driver):
    from yukon_env.compiled import gpu

    for name in (name for name in dir(new_driver) if name.startswith("cu")):
        for cache in (gpu._driver, gpu._context, gpu._function):
            cache.cache_clear()
        new_driver.failures, new_driver.contexts = {name: 700}, []
        with pytest.raises(WorkError, match=f"failed in {name}, with CUDA_ERROR_ILLEGAL_ADDRESS$"):
            TensorEnv("alaska", 1, device="cuda").reset()


@on_the_stand_in
@pytest.mark.parametrize(
    ("failures", "kind", "line"),
    [
        ({"cuInit": 100}, InputError, "there is no NVIDIA GPU"),
        ({"cuModuleLoadData": 222}, InputError, "driver is too old"),
        ({"cuModuleLoadData": 209}, InputError, "GPU is too old"),
        ({"cuDevicePrimaryCtxRetain": 2}, MemoryError, "too little free memory"),
        ({}, InputError, "driver is too old"),
    ],
)
def test_each_usual_failure_gets_one_line(new_driver, monkeypatch, failures, kind, line):
    new_driver.failures = failures
    monkeypatch.setattr(new_driver, "version", 13000 if failures else 11080)
    with pytest.raises(kind, match=line) as raised:
        TensorEnv("alaska", 1, device="cuda")
    assert "\n" not in str(raised.value)


@on_the_stand_in
def test_torch_running_out_of_memory_gets_one_line(monkeypatch):
    def refuse(*_, **__):
        raise torch.OutOfMemoryError("CUDA out of memory.\nTried to allocate")

    games = TensorEnv("alaska", 1, device="cuda")
    actions = some_offered(games.reset())
    monkeypatch.setattr(torch, "zeros", refuse)
    for call in (lambda: games.step(actions), lambda: TensorEnv("alaska", 1, device="cuda")):
        with pytest.raises(MemoryError, match=r"^[^\n]*; lower num_envs$"):
            call()


@on_the_stand_in
def test_the_stand_in_traps_on_a_misaligned_access(monkeypatch):
    import numpy as np

    from yukon_agents.tensor_env import TorchGpu
    from yukon_env.compiled import Vector, per_row

    @per_row
    def straddle(row: int, data: Vector[np.uint8], start: int) -> None:
        data[start : start + 8].view(np.int64)[0] += 1

    monkeypatch.setattr(stand_in.DRIVER, "kernels", [*stand_in.DRIVER.kernels, straddle])
    device = TorchGpu(0)
    device.run(straddle, 3, data := device.zeros((24,), np.uint8), 8)
    assert data.memory[8] == 3
    with pytest.raises(WorkError, match="CUDA_ERROR_MISALIGNED_ADDRESS"):
        device.run(straddle, 1, data, 4)
