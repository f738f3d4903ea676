"""`train`. Its flags come from the records of settings, so it is imported only when it is used."""

from dataclasses import Field, make_dataclass
from pathlib import Path
from typing import Annotated, Any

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
from yukon_agents.storage.settings import FIELDS, RECORDS


def _flag(field: Field[Any]) -> tuple[str, Any, Any]:
    defaults = {
        name: getattr(kind, field.name)
        for name, kind in RECORDS.items()
        if hasattr(kind, field.name)
    }
    shown = [f"{name}: {value}" for name, value in defaults.items()]
    if field.name == "algorithm" or (len(defaults) > 1 and len(set(defaults.values())) == 1):
        shown = [] if field.default is None else [str(field.default)]
    meaning = field.metadata["meaning"] + (f" ({', '.join(shown)})" if shown else "")
    return field.name, Annotated[str | None, Parameter(help=meaning, group="Settings")], None


# Each value stays text until its setting reads it. The house rules have flags of their own.
_FLAGS = [_flag(field) for name, field in FIELDS.items() if not hasattr(OWN_RULES, name)]
SettingFlags: Any = Parameter(name="*")(
    make_dataclass(
        "SettingFlags", _FLAGS, frozen=True, kw_only=True, namespace={"__module__": __name__}
    )
)
_NO_FLAGS = SettingFlags()


def train(
    *,
    flags: SettingFlags = _NO_FLAGS,
    rules: RuleOptions = OWN_RULES,
    config: Annotated[
        list[Path] | None,
        Parameter(help="A YAML recipe, or several. Flags override them.", consume_multiple=True),
    ] = None,
    seeds: Annotated[
        str | None, Parameter(help="Such as 0:5: a run for each, side by side.")
    ] = None,
    grid: Annotated[
        str | None, Parameter(help="Such as '{width: [32, 64]}': a run for each combination.")
    ] = None,
    run: Annotated[Path | None, Parameter(help="The run's folder; a new one by default.")] = None,
    resume: Annotated[
        bool, Parameter(help="Carry on with the run in --run. A larger budget extends it.")
    ] = False,
    resume_if_exists: Annotated[
        bool, Parameter(help="Start the run in --run, or carry it on: for a job that is requeued.")
    ] = False,
    allow_import: AllowImport = False,
    workers: Annotated[int | None, whole("Processes for the runs and the table.")] = None,
    cluster: Annotated[str | None, Parameter(help="The address of a Dask scheduler.")] = None,
    as_json: AsJson = False,
    **others: Annotated[str, Parameter(show=False)],
) -> None:
    """Its help is in `cli/__init__.py`, so that listing the commands does not import this."""
    given = keywords(flags, rules) | {name.replace("-", "_"): v for name, v in others.items()}
    changes = {name: value for name, value in given.items() if value is not None}
    with quiet_stdout():
        result = agents.train(
            config=config[0] if config and len(config) == 1 else config,
            seeds=seeds,
            run=run,
            grid=grid,
            resume="auto" if resume_if_exists else resume,
            allow_import=allow_import,
            workers=workers,
            cluster=cluster,
            **changes,
        )
    print_result(result, as_json)
