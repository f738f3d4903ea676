"""Every network as a plain torch module, and its exports."""

import numpy as np
import pytest
import torch
from helpers import GAMES, some_views, train
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

import yukon_agents as agents
from yukon_agents.policies import CardGraphPolicy, HybridModule, HybridPolicy, MoveScoringPolicy
from yukon_env import InputError
from yukon_env.encodings import spaces_of
from yukon_env.engine import rules_of

HOUSE = {"empty_column": "any", "foundation_returns": True}


class Stock(MaskableActorCriticPolicy):
    pass


class Mine(MoveScoringPolicy):
    pass


SOURCES = {
    **{name: name for name in ("ppo", "ppo-graph", "planner")},
    "planner with its policy apart": {"algorithm": "planner", "init": "ppo", "learning_rate": 3e-3},
    "moves": {"policy": "moves"},
    "flat": {"policy": "flat"},
    "subclass": {"policy": Mine},
    "stock on features": {"policy": Stock, "encoding": "move_features"},
}


def network_of(name, game, **house):
    source = SOURCES[name]
    source = source if isinstance(source, str) else train(steps=128, game=game, **source, **house)
    return agents.load_network(source, game, **house)


def assert_agrees(network, views, call):
    logits, values = map(torch.as_tensor, call(network.inputs(*views)))
    expected = network.predict(*views)
    assert logits[~views[1]].max() < -1e8
    assert np.abs(logits.detach().softmax(1).numpy() - expected.probabilities).max() < 1e-4
    assert values.detach().numpy() == pytest.approx(expected.values, abs=1e-4)


def tensors(arrays):
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize(("game", "house"), [("russian", {}), ("yukon", HOUSE)])
@pytest.mark.slow
def test_the_module_agrees_with_predict(yukon, name, game, house):
    network, views = network_of(name, game, **house), some_views(game, **house)
    assert {len(array) for array in network.inputs(*views).values()} == {64}
    assert_agrees(network, views, lambda arrays: network.to_torch()(**tensors(arrays)))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["ppo", "ppo-graph", "moves", "planner with its policy apart"])
def test_a_recorded_graph_serves_other_positions(yukon, name):
    network, views = network_of(name, "alaska"), some_views("alaska")
    example = tensors(network.inputs(views[0][:3], views[1][:3]))
    sizes = torch.export.ShapesCollection()
    for tensor in example.values():
        sizes[tensor] = {0: torch.export.Dim.DYNAMIC}
    exported = torch.export.export(network.to_torch(), (), example, dynamic_shapes=sizes).module()
    compiled = torch.compile(network.to_torch(), backend="eager", fullgraph=True)
    for module in (exported, compiled):
        assert_agrees(network, views, lambda arrays, module=module: module(**tensors(arrays)))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [MoveScoringPolicy, CardGraphPolicy, HybridPolicy])
def test_a_policy_on_observations_refuses_to_be_traced(kind):
    policy = kind(*spaces_of(rules_of("alaska")), lambda _: 0.0)
    example = (torch.tensor(some_views("alaska", 2)[0]),)
    for record in (torch.jit.trace, torch.export.export):
        with pytest.raises(InputError, match=r"to_torch\(\) or to_onnx\(\)"):
            record(policy, example)


@pytest.mark.interop
@pytest.mark.parametrize(
    ("name", "game", "house"),
    [
        *((name, game, {}) for name in ("ppo", "ppo-graph") for game in GAMES),
        *((name, "yukon", HOUSE) for name in SOURCES),
    ],
)
def test_onnx_runtime_agrees_with_predict(yukon, name, game, house):
    import onnxruntime

    network = network_of(name, game, **house)
    network.to_onnx("model.onnx")
    session = onnxruntime.InferenceSession("model.onnx")
    for count in (1000, 1):
        views = some_views(game, count, **house)
        assert_agrees(network, views, lambda arrays: session.run(["logits", "values"], arrays))


def test_a_new_hybrid_network_expects_no_reward():
    """If it expects some, every game's end is a loss of value, and the policy learns to stall."""
    inputs = tensors(agents.load_network("ppo", "alaska").inputs(*some_views("alaska")))
    _, values = HybridModule()(**inputs)
    assert values.abs().max() < 0.1
