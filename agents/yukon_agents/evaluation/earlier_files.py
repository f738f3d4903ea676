"""Result files of release 0.1, which had another solver and other shipped players."""

import dataclasses
from collections.abc import Sequence
from itertools import islice, product
from pathlib import Path

from yukon_agents.evaluation.job import Job
from yukon_agents.players import planner
from yukon_agents.players.loading import FAIR_PLAYERS, PlayerSpec
from yukon_agents.storage.results import read_rows
from yukon_agents.support.console import say
from yukon_env.deal_lists import DealList

_PLANNER_EFFORT = 2000
_IDENTITIES = {
    "ppo-russian": "a97bf324f8bd3998c9ffef29be7086f43af9b662bc4f196a58739230d1c48dae",
    "ppo-alaska": "3ef1e46450469a23d0dc9fd33215829420dd718a2a94e836add3d35f044fedd1",
    "ppo-yukon": "222159d30ad2effc5e6e11b1e31a313d62f12e0df75cc7ae8096c2d9cd030bbd",
    "planner-russian": "03d9daadcafd4d8961a853d6ade6605c2ff876972ab6d9fc593cb9a4024dae69",
    "planner-alaska": "18ba59a89c29b4fab167a09644ba8565aded6601135ce175b951b3c990ce454b",
    "planner-yukon": "12933f0ea67264d6a6dd299674965e3cc6c40fa64eee9e6891fc2d1950c88527",
}


def usual_players(path: Path | None) -> Sequence[str]:
    """A benchmark's file that was begun before `ppo-graph` keeps the players that it has."""
    stored = {row.get("agent") for _, row in read_rows(path)} if path and path.is_file() else set()
    return FAIR_PLAYERS[:-1] if stored == set(FAIR_PLAYERS[:-1]) else FAIR_PLAYERS


def _as_released(player: PlayerSpec, game: str) -> PlayerSpec:
    if not (identity := _IDENTITIES.get(f"{player.name}-{game}")):
        return player
    effort = _PLANNER_EFFORT if player.effort == planner.DEFAULT_EFFORT else player.effort
    return player._replace(identity=identity, effort=effort, is_retired=True)


def as_begun(path: Path | None, job: Job, deals: DealList) -> Job:
    """The job that the same command meant when it began the file."""
    rows = islice(read_rows(path), 1) if path and path.is_file() else ()
    stored = [row.get("job") for _, row in rows]
    released = [_as_released(player, job.rules.game) for player in job.players]
    for players, without in product(
        (job.players, released), (job.without, [*job.without, "twins"])
    ):
        begun = dataclasses.replace(job, players=players, without=without)
        if stored and begun.digest(deals) in stored:
            if without is not job.without:
                say(f"{path} was begun without the solver's rule `twins`, which stays off.")
            return begun
    return job
