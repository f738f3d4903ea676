"""`train` and `plot`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from yukon_agents.cli.options import AsJson, print_json
from yukon_agents.support.console import plain_console, printable


def train(
    *,
    game: Annotated[str | None, Parameter(help="russian (the default), alaska or yukon.")] = None,
    mode: Annotated[str | None, Parameter(help="standard, thoughtful or open.")] = None,
    config: Annotated[Path | None, Parameter(help="A YAML recipe. Flags override it.")] = None,
    steps: Annotated[str | None, Parameter(help="Stop after this many steps.")] = None,
    minutes: Annotated[str | None, Parameter(help="Stop after this much training.")] = None,
    seed: Annotated[str | None, Parameter(help="Seeds the network and the deals.")] = None,
    run: Annotated[Path | None, Parameter(help="The run's folder; a new one by default.")] = None,
    resume: Annotated[bool, Parameter(help="Carry on with the run in --run.")] = False,
    workers: Annotated[int | None, Parameter(help="Processes for the closing table.")] = None,
    as_json: AsJson = False,
    **setting: Annotated[str, Parameter(help="Any setting of a recipe, such as --device cuda.")],
) -> None:
    """Train an agent, then compare it with the solver and the quoted expert rate.

    Example: yukon train --game alaska --minutes 3
    """
    from yukon_agents.evaluation.report import evaluation_report
    from yukon_agents.evaluation.workers import Workers
    from yukon_agents.training import run as training

    flags = {
        "game": game,
        "mode": mode,
        "steps": steps,
        "minutes": minutes,
        "seed": seed,
        **setting,
    }
    changes = {name.replace("-", "_"): value for name, value in flags.items() if value is not None}
    result = training.train(config, changes, run, resume, Workers(workers))
    if as_json:
        return print_json(result)
    console = plain_console()
    console.print(printable(f"{result['run']} trained for {result['steps']:,} steps.") + "\n")
    console.print(evaluation_report(result["evaluation"]))


def plot(
    *runs: Annotated[Path, Parameter(help="Run folders. Seeds of one recipe form a band.")],
    to: Annotated[Path, Parameter(help="A .png, .svg or .pdf file.")] = Path("curves.png"),
    x: Annotated[Literal["steps", "minutes"], Parameter(help="The horizontal axis.")] = "steps",
) -> None:
    """Draw learning curves.

    Example: yukon plot runs/* --to curves.png
    """
    from yukon_agents.analysis.charts.curves import draw_curves

    draw_curves(runs, x, to)
    print(printable(f"Wrote {to}"))
