"""A masked policy with TorchRL, on one game and on a batch."""

import gymnasium as gym
import torch
from tensordict.nn import InteractionType, TensorDictModule
from torchrl.data import Binary, Composite
from torchrl.envs import GymEnv, GymWrapper, default_info_dict_reader
from torchrl.modules import MaskedCategorical, ProbabilisticActor

import yukon_env  # noqa: F401

layer = torch.nn.Linear(163, 417)
actor = ProbabilisticActor(
    TensorDictModule(
        lambda seen, mask: (layer(seen.float() / 52), mask.bool()),
        in_keys=["observation", "action_mask"],
        out_keys=["logits", "mask"],
    ),
    in_keys=["logits", "mask"],
    distribution_class=MaskedCategorical,
    default_interaction_type=InteractionType.RANDOM,
)
one = GymEnv("AlaskaSolitaire-v1", illegal="raise", categorical_action_encoding=True)
batch = GymWrapper(
    gym.make_vec("AlaskaSolitaire-v1", 8, illegal="raise", autoreset_mode="disabled"),
    categorical_action_encoding=True,
)
for env in (one, batch):
    mask = Binary(shape=(*env.batch_size, 417), dtype=torch.int8)
    spec = Composite(action_mask=mask, shape=env.batch_size)
    env.set_info_dict_reader(default_info_dict_reader(["action_mask"], spec))
    steps = env.rollout(200, actor, break_when_any_done=False)
    print(f"{steps['next', 'done'].sum()} games ended")
