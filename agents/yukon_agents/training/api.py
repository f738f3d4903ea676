"""`train`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, overload

from yukon_agents.evaluation.workers import Workers
from yukon_agents.storage.files import PathLike, as_path
from yukon_agents.storage.parts import StoredRun
from yukon_agents.storage.run_folder import RunFolder
from yukon_agents.support.isolation import own_torch_state
from yukon_agents.training.methods import Seeds, read_methods
from yukon_agents.training.request import read_request
from yukon_agents.training.run import Run, begin_run, resume_run
from yukon_agents.training.sweep import Sweep, sweep
from yukon_env.deal_lists import Deals
from yukon_env.errors import InputError

if TYPE_CHECKING:
    from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
    from stable_baselines3.common.callbacks import BaseCallback

    from yukon_agents.vec_env import RewardFunction


@overload
def train(
    *, config: PathLike | None = None, seeds: None = None, cluster: None = None, **options: Any
) -> Run: ...
@overload
def train(**options: Any) -> Sweep: ...
def train(
    *,
    config: PathLike | Sequence[PathLike] | None = None,
    seeds: Seeds | None = None,
    run: PathLike | None = None,
    resume: bool = False,
    policy: "str | type[MaskableActorCriticPolicy] | None" = None,
    policy_kwargs: Mapping[str, Any] | str | None = None,
    reward: "str | RewardFunction | None" = None,
    callback: "str | BaseCallback | list[BaseCallback] | None" = None,
    deals: Deals | None = None,
    init: PathLike | None = None,
    allow_import: bool = False,
    workers: int | None = None,
    cluster: str | None = None,
    **settings: object,
) -> Run | Sweep:
    """Train an agent in a run folder, with validation, checkpoints and exact resuming.

    With `seeds`, a list of recipes or a `cluster`, it trains side by side and returns a `Sweep`,
    with which the same call carries on. Otherwise it returns a `Run`.

    Args:
        config: A YAML recipe, or a list. The other arguments override them.
        seeds: Such as `"0:5"` or `[1, 2, 3]`: a run of each recipe for each.
        run: The folder of the run or the sweep. By default, one under `runs/`.
        resume: Carry on with the run in `run`. Give a larger `steps` or `minutes` to extend it.
        policy: `"moves"`, `"hybrid"`, `"graph"`, `"flat"`, or your subclass of
            `MaskableActorCriticPolicy`. That is shown plain observations, of shape (163,), unless
            you set `encoding`.
        policy_kwargs: The arguments of your policy class.
        reward: `"progress"`, `"win"`, or a `RewardFunction`.
        callback: A callback of Stable-Baselines3, or a list. If it returns False, the run ends.
        deals: A pool to train on, as in `evaluate`. By default, every game is a fresh deal.
            `validation` and `test` deals are refused.
        init: Start from the weights of a run, a checkpoint or a shipped network: `"ppo"` is this
            game's, and `"ppo-alaska"` Alaska's. They may be of any game and mode.
        allow_import: Let a resumed run, or an `init`, import the code that it names. Passing the
            same parts again does instead.
        workers: Processes for a sweep's runs and for the closing table. By default, all cores.
        cluster: The address of a Dask scheduler whose workers share this folder.
        **settings: Any other setting of a recipe, such as `game`, `steps`, `seed`, a house rule, or
            `closing="validation"`. Each part above may also be given as `"module:name"`.
    """
    parts = {
        "policy": policy,
        "policy_kwargs": policy_kwargs,
        "reward": reward,
        "callback": callback,
    }
    arguments = {**parts, "deals": deals, "init": init, **settings}
    arguments = {k: v for k, v in arguments.items() if v is not None or k == "closing"}
    path = None if run is None else as_path("run", run)
    Workers(workers).local_count()
    if seeds is not None or cluster or isinstance(config, list | tuple):
        methods = read_methods(config, seeds, arguments, allow_import)
        return sweep(methods, path, Workers(workers, cluster))
    if resume and path is None:
        raise InputError("--resume needs --run, the folder of the run")
    resumed = RunFolder(path) if resume and path else None
    recipe = None if config is None else as_path("config", config)
    request = read_request(recipe, arguments, resumed, allow_import)
    if isinstance(run, StoredRun):
        request = request._replace(user_code=run.user_code | request.user_code)
    with own_torch_state():
        return (
            resume_run(resumed, request, workers) if resumed else begin_run(path, request, workers)
        )
