"""PPO's learner: from the settings to the model, the games, and each thread's passes."""

import operator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from yukon_agents.networks import CUSTOM, TorchForm, family_of, network_class
from yukon_agents.networks.base import CompiledNetwork
from yukon_agents.networks.custom.model import AnyPolicy, users_policy
from yukon_agents.networks.policy import CriticPolicy, is_plain
from yukon_agents.networks.soap import Soap
from yukon_agents.networks.torch_passes import ModulePasses, PolicyPasses, TorchPasses, is_pure
from yukon_agents.storage.checkpoint import Arrays, Checkpoint, prefixed, under
from yukon_agents.storage.parts import UserCode
from yukon_agents.storage.settings import PPOSettings
from yukon_agents.support.isolation import torch_seeded
from yukon_agents.support.threads import even_slices
from yukon_agents.support.user_code import is_import_name
from yukon_agents.training.callbacks import Audience
from yukon_agents.training.learner import (
    Round,
    fields_of,
    restore_fields,
    torch_restore,
    torch_snapshot,
)
from yukon_agents.training.model import Model
from yukon_agents.training.ppo_round import PPORound, Trainee
from yukon_agents.training.replicas import CompiledReplicas, TorchReplicas
from yukon_agents.training.rollouts import Rollout
from yukon_agents.vec_env import SolitaireVecEnv
from yukon_env.deal_lists import Deals
from yukon_env.encodings import spaces_of
from yukon_env.errors import InputError

# With fewer games than this, a thread would spend most of its time waiting for the GIL.
_FEWEST_GAMES_A_THREAD = 32


def _require_device(device: str) -> None:
    if device == "cpu":
        return
    if (torch.device(device).index or 0) >= torch.cuda.device_count():
        raise InputError(f"device is {device}, but torch finds no such GPU; use cpu")
    # SB3 would quietly take the CPU instead.
    try:
        if not torch.cuda.is_available():
            raise RuntimeError("CUDA is not available")
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"device is {device}, but that GPU cannot start ({cause}); use cpu"
        ) from error


def _optimizer_of(settings: PPOSettings) -> dict[str, Any]:
    """As a policy's arguments. With none it chooses Adam."""
    return {"optimizer_class": Soap} if settings.optimizer == "soap" else {}


class PPOLearner:
    def __init__(self, settings: PPOSettings, user_code: UserCode, pool: Deals | None) -> None:
        _require_device(settings.device)
        self._settings = settings
        if is_import_name(settings.policy):
            self.network, (policy_class, kwargs) = CUSTOM, users_policy(vars(settings), user_code)
            self.encoding = settings.encoding or str(
                getattr(policy_class, "encoding", "observation")
            )
        else:
            self.network, self.encoding = settings.policy, network_class(settings.policy).encoding
            policy_class = network_class(settings.policy).torch_form()
            kwargs = {"net_arch": [settings.width] * (settings.layers or 0)}
        reward = settings.reward
        if is_import_name(reward) and not callable(reward := user_code.part("reward", reward)):
            raise InputError(f"reward {settings.reward} is not a function")

        options: Any = {**settings.rules.options(), "deals": pool, "encoding": self.encoding}
        self.games = SolitaireVecEnv(num_envs=settings.envs, reward=reward, **options)
        self.games.seed(settings.seed)
        self.games.reset()
        with torch_seeded(settings.seed):
            self.model = Model(
                policy_class,
                self.games,
                learning_rate=partial(operator.mul, settings.learning_rate),
                n_steps=settings.rollout,
                batch_size=settings.batch_size,
                n_epochs=settings.epochs,
                gamma=settings.gamma,
                gae_lambda=settings.gae_lambda,
                clip_range=settings.clip_range,
                ent_coef=settings.entropy,
                vf_coef=settings.value_weight,
                policy_kwargs=_optimizer_of(settings) | kwargs,
                device=settings.device,
            )
            self._policies: list[Any] = [self.model.policy, *self._critics(user_code)]
        self.form: TorchForm = (
            AnyPolicy(self.model.policy) if self.network == CUSTOM else self._policies[0]
        )
        callback = settings.callback and user_code.part("callback", settings.callback)
        self._audience = Audience(callback, self.model, self.games) if settings.callback else None
        self.round = self._new_round()

    def _critics(self, user_code: UserCode) -> list[CriticPolicy]:
        settings = self._settings
        if not settings.critic:
            return []
        kind = user_code.part("critic", settings.critic)
        if not (isinstance(kind, type) and issubclass(kind, torch.nn.Module)):
            raise InputError(f"critic {settings.critic} is not the class of a torch module")
        spaces = spaces_of(settings.rules)
        kwargs = {"module_class": kind, **_optimizer_of(settings)}
        return [CriticPolicy(*spaces, self.model.lr_schedule, **kwargs).to(settings.device)]

    def _new_round(self) -> PPORound:
        """Only here do networks differ: ours are compiled on a CPU, and the rest use torch."""
        settings, batch = self._settings, self.games.batch
        games, kind = batch.games, network_class(self.network)
        compiled = issubclass(kind, CompiledNetwork) and settings.device == "cpu"
        pure = [
            (compiled and not n) or is_pure(each, games) for n, each in enumerate(self._policies)
        ]
        count = min(settings.threads, settings.envs // _FEWEST_GAMES_A_THREAD) if all(pure) else 1
        parts = even_slices(settings.envs, max(count, 1))
        # Torch's idle threads would spin on the cores that ours need.
        threads = 1 if compiled or len(parts) > 1 else settings.threads
        torch.set_num_threads(threads)
        trainees, self._torch_passes = list[Trainee](), list[TorchPasses]()
        for policy, shareable in zip(self._policies, pure, strict=True):
            if issubclass(kind, CompiledNetwork) and compiled and not trainees:
                shapes = [each.shape for each in policy.module.arrays(lambda p: p.data)]
                own = [kind.passes_class(shapes, batch.rules) for _ in parts]
                trainees.append(Trainee(policy, CompiledReplicas(policy.module, own)))
                continue
            through = ModulePasses if is_plain(policy) else PolicyPasses
            passes = [through(policy, self.encoding, shareable, threads) for _ in parts]
            trainees.append(Trainee(policy, TorchReplicas(policy, passes)))
            self._torch_passes += passes
        rollouts = [
            Rollout(
                batch,
                part,
                [each.replicas.passes[n] for each in trainees],
                settings.rollout,
                settings.draws,
            )
            for n, part in enumerate(parts)
        ]
        return PPORound(self.model, self.games, trainees, rollouts, self._audience, settings.draws)

    def start_from(self, init: Checkpoint) -> None:
        """A subclass keeps its first values for the weights that it adds."""
        policy, kind = self._policies[0], init.about["network"]
        if kind == CUSTOM:
            state = {k: torch.tensor(v) for k, v in under("play", init.arrays).items()}
            policy.load_state_dict((policy.state_dict() if self.network == CUSTOM else {}) | state)
        elif kind == (family := family_of(type(getattr(policy, "module", policy))) or self.network):
            policy.adopt(init.arrays)
        else:
            raise InputError(f"it is {kind}, and this is {family}")

    def begin(self, folder: Path) -> None:
        if self._audience:
            self._audience.on_training_start(self._settings.steps, str(folder))

    def advance(self, remaining: float, random: np.random.RandomState) -> Round:
        self.model.progress_remaining = remaining
        for passes in self._torch_passes:
            passes.random = random
        return self.round.run(random)

    def finish(self) -> None:
        if self._audience:
            self._audience.on_training_end()

    def snapshot(self) -> Arrays:
        batch, (actor, *critics) = self.games.batch, self._policies
        games, remembered = batch.games, batch.games.notes["remembered"].copy()
        # What lies past a game's own keys is left from earlier games, which a resumed run lacks.
        in_use = np.arange(games.longest) < remembered[:, None]
        snapshot = {
            **torch_snapshot(actor, actor.optimizer),
            **prefixed("states", fields_of(games.states)),
            **prefixed("episodes", fields_of(batch.records) | {"remembered": remembered}),
            "histories": games.histories[:, : games.longest] * in_use,
            "returns": self.games.returns.copy(),
        }
        for critic in critics:
            snapshot |= prefixed("critic", torch_snapshot(critic, critic.optimizer))
        return snapshot

    def restore(self, snapshot: Arrays, steps: int) -> None:
        batch, (actor, *critics) = self.games.batch, self._policies
        torch_restore(actor, actor.optimizer, snapshot)
        for critic in critics:
            torch_restore(critic, critic.optimizer, under("critic", snapshot))
        games = batch.games
        restore_fields(games.states, under("states", snapshot))
        games.states["rules"] = batch.rules.code  # A stored code may be another release's.
        restore_fields(batch.records, under("episodes", snapshot))
        games.notes["remembered"] = snapshot["episodes/remembered"]
        games.histories[:, : snapshot["histories"].shape[1]] = snapshot["histories"]
        games.review(batch.rules)
        self.games.returns[:] = snapshot.get("returns", 0)
        self.games.show(*batch.show())
        self.model.num_timesteps = steps
