"""`train` and `plot`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import yukon_agents as agents
from yukon_agents.cli.options import (
    OWN_RULES,
    AllowImport,
    AsJson,
    RuleOptions,
    keywords,
    print_result,
    quiet_stdout,
    whole,
)
from yukon_agents.support.console import printable


def train(
    *,
    game: Annotated[str | None, Parameter(help="russian (the default), alaska or yukon.")] = None,
    mode: Annotated[str | None, Parameter(help="standard, thoughtful or open.")] = None,
    rules: RuleOptions = OWN_RULES,
    config: Annotated[
        list[Path] | None,
        Parameter(help="A YAML recipe, or several. Flags override them.", consume_multiple=True),
    ] = None,
    steps: Annotated[str | None, Parameter(help="Stop after this many steps.")] = None,
    minutes: Annotated[str | None, Parameter(help="Stop after this much training.")] = None,
    seed: Annotated[str | None, Parameter(help="Seeds the network and the deals.")] = None,
    seeds: Annotated[
        str | None, Parameter(help="Such as 0:5: a run for each, side by side.")
    ] = None,
    threads: Annotated[str | None, Parameter(help="Cores for each run: a number, or all.")] = None,
    policy: Annotated[
        str | None, Parameter(help="moves, hybrid, graph, flat or module:name.")
    ] = None,
    init: Annotated[
        str | None, Parameter(help="First weights: a run, a checkpoint or ppo.")
    ] = None,
    deals: Annotated[str | None, Parameter(help="A pool to train on: 0:1000, or a file.")] = None,
    closing: Annotated[
        str | None, Parameter(help="The table's deals: test, validation or none.")
    ] = None,
    run: Annotated[Path | None, Parameter(help="The run's folder; a new one by default.")] = None,
    resume: Annotated[
        bool, Parameter(help="Carry on with the run in --run. A larger budget extends it.")
    ] = False,
    allow_import: AllowImport = False,
    workers: Annotated[int | None, whole("Processes for the runs and the table.")] = None,
    cluster: Annotated[str | None, Parameter(help="The address of a Dask scheduler.")] = None,
    as_json: AsJson = False,
    **setting: Annotated[str, Parameter(help="Any setting of a recipe, such as --device cuda.")],
) -> None:
    """Train an agent, then compare it with the solver and the quoted expert rate.

    Example: yukon train --game alaska --minutes 3
    """
    flags: dict[str, Any] = {"game": game, "mode": mode, "steps": steps, "minutes": minutes}
    flags |= {"seed": seed, "policy": policy, "init": init, "deals": deals, "closing": closing}
    flags |= keywords(rules, threads=threads) | setting
    changes = {name.replace("-", "_"): value for name, value in flags.items() if value is not None}
    with quiet_stdout():
        result = agents.train(
            config=config[0] if config and len(config) == 1 else config,
            seeds=seeds,
            run=run,
            resume=resume,
            allow_import=allow_import,
            workers=workers,
            cluster=cluster,
            **changes,
        )
    print_result(result, as_json)


def plot(
    *runs: Annotated[
        Path, Parameter(help="Run folders, or .csv files. Seeds of one recipe form a band.")
    ],
    to: Annotated[Path, Parameter(help="A .png, .svg or .pdf file.")] = Path("curves.png"),
    x: Annotated[Literal["steps", "minutes"], Parameter(help="The horizontal axis.")] = "steps",
) -> None:
    """Draw learning curves.

    Example: yukon plot runs/* --to curves.png
    """
    agents.plot(*runs, to=to, x=x)
    print(printable(f"Wrote {to}"))
