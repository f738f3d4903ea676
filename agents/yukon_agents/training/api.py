"""`train`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

from yukon_agents.evaluation.workers import Workers
from yukon_agents.storage.files import PathLike, as_path
from yukon_agents.storage.parts import StoredRun, UserCode
from yukon_agents.storage.run_folder import RunFolder
from yukon_agents.support.isolation import own_random_state, own_torch_threads
from yukon_agents.training.methods import Seeds, read_methods, read_recipe_of
from yukon_agents.training.request import read_request
from yukon_agents.training.run import Run, begin_run, resume_run
from yukon_agents.training.sweep import Sweep, sweep
from yukon_env.deal_lists import DealSource
from yukon_env.errors import InputError, one_of, quoted

if TYPE_CHECKING:
    from stable_baselines3.common.callbacks import BaseCallback
    from torch import nn

    from yukon_agents.vec_env import RewardFunction


@overload
def train(
    *,
    config: PathLike | Mapping[str, Any] | None = None,
    seeds: None = None,
    grid: None = None,
    cluster: None = None,
    **options: Any,
) -> Run: ...
@overload
def train(**options: Any) -> Sweep: ...
def train(
    *,
    config: PathLike | Mapping[str, Any] | Sequence[PathLike | Mapping[str, Any]] | None = None,
    seeds: Seeds | None = None,
    grid: Mapping[str, Iterable[Any]] | str | None = None,
    run: PathLike | None = None,
    resume: bool | Literal["auto"] = False,
    policy: "str | type[nn.Module] | None" = None,
    policy_kwargs: Mapping[str, Any] | str | None = None,
    critic: "str | type[nn.Module] | None" = None,
    reward: "str | RewardFunction | None" = None,
    callback: "str | BaseCallback | list[BaseCallback] | None" = None,
    deals: DealSource | None = None,
    init: "PathLike | nn.Module | Mapping[str, Any] | None" = None,
    on_validation: Callable[[int, float], object] | None = None,
    allow_import: bool = False,
    workers: int | None = None,
    cluster: str | None = None,
    **settings: object,
) -> Run | Sweep:
    """Train an agent in a run folder, with validation, checkpoints and exact resuming.

    With `seeds`, a `grid`, a list of recipes or a `cluster`, it trains side by side and returns a
    `Sweep`, with which the same call carries on. Otherwise it returns a `Run`.

    Args:
        config: A recipe, as a YAML file or a dict, or a list. The other arguments override them.
        seeds: Such as `"0:5"` or `[1, 2, 3]`: a run of each recipe for each.
        grid: Such as `{"width": [32, 64]}`: a run for every combination. A recipe may hold one.
        run: The folder of the run or the sweep. By default, one under `runs/`.
        resume: Carry on with the run in `run`. Give a larger `steps` or `minutes` to extend it.
            With `"auto"`, the run is started if it is not there.
        policy: `"moves"`, `"hybrid"`, `"graph"`, `"flat"`, or a class of your own: a torch
            module that names its `encoder`, or a `MaskableActorCriticPolicy`.
        policy_kwargs: The arguments of your class.
        critic: The class of a value network that is shown the face-down cards, in training only.
        reward: `"progress"`, `"win"`, or a `RewardFunction`.
        callback: A callback of Stable-Baselines3, or a list. If it returns False, the run ends.
        deals: A pool to train on, as in `evaluate`. By default, every game is a fresh deal.
            `validation` and `test` deals are refused.
        init: Start from the weights of a run, a checkpoint or a shipped network: `"ppo"` is this
            game's, and `"ppo-alaska"` Alaska's. They may be of any game and mode. It may also be a
            torch module or a state dict, for a policy of that shape.
        on_validation: Called with the steps and the win rate after each validation. If it returns
            False, the run ends there.
        allow_import: Let a resumed run, or an `init`, import the code that it names. Passing the
            same parts again does instead.
        workers: Processes for a sweep's runs and for the closing table. By default, all cores.
        cluster: The address of a Dask scheduler whose workers share this folder.
        **settings: Any other setting of a recipe, such as `game`, `steps`, `seed`, a house rule, or
            `closing="validation"`. `validation_deals` is a count, or a list of deals. Each part
            above may also be given as `"module:name"`.
    """
    parts = {"policy": policy, "policy_kwargs": policy_kwargs, "critic": critic}
    arguments = {
        **parts,
        "reward": reward,
        "callback": callback,
        "deals": deals,
        "init": init,
        **settings,
    }
    arguments = {k: v for k, v in arguments.items() if v is not None or k == "closing"}
    path = None if run is None else as_path("run", run)
    Workers(workers).local_count()
    if on_validation is not None and not callable(on_validation):
        raise InputError(f"on_validation must be a function, not {quoted(on_validation)}")
    if isinstance(resume, str):
        one_of("resume", resume, ["auto"])
    is_list = isinstance(config, list | tuple)
    recipes = [
        read_recipe_of(each) for each in (config if isinstance(config, list | tuple) else [config])
    ]
    if (
        is_list
        or cluster
        or seeds is not None
        or grid is not None
        or "grid" in recipes[0][1].settings
    ):
        methods = read_methods(recipes, seeds, grid, arguments, allow_import, on_validation)
        return sweep(methods, path, Workers(workers, cluster))
    if resume and path is None:
        raise InputError("resuming needs --run, the folder of the run")
    resumed = RunFolder(path) if resume and path else None
    if resumed and isinstance(resume, str) and not resumed.config_file.exists():
        resumed = None
    request = read_request(recipes[0][1], arguments, resumed, allow_import)
    vouched = run.user_code if isinstance(run, StoredRun) else UserCode()
    request = request._replace(user_code=vouched | request.user_code, on_validation=on_validation)
    with own_random_state(), own_torch_threads():
        return (
            resume_run(resumed, request, workers) if resumed else begin_run(path, request, workers)
        )
