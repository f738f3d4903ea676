"""Result files of releases 0.1 and 0.2, whose rows hold only a digest of their settings.

The digest is worked out as it was then, for each thing that the same call could have meant.
"""

import dataclasses
import functools
import hashlib
from collections.abc import Sequence
from itertools import islice, product
from pathlib import Path
from typing import cast

from yukon_agents.evaluation.job import Job
from yukon_agents.evaluation.runner import ChunkRunner
from yukon_agents.networks import SHIPPED
from yukon_agents.players import planner
from yukon_agents.players.loading import FAIR_PLAYERS, PlayerSpec, built_in, trained_player
from yukon_agents.storage.checkpoint import load_checkpoint, shipped_path
from yukon_agents.storage.parts import UserCode
from yukon_agents.storage.results import Row, read_rows
from yukon_agents.support.console import say
from yukon_env.deal_lists import Deals
from yukon_env.engine import GAMES, Rules
from yukon_env.solver import SOLVER_VERSION, pruning_bits, uses_twins
from yukon_env.text import Span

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


@functools.cache
def _shipped(empty_column: str) -> dict[str, tuple[str, str]]:
    """The player and the game of each of today's networks, by its identity."""
    return {
        load_checkpoint(shipped_path(name, game, empty_column)).identity(): (name, game)
        for name, game in product(SHIPPED, GAMES)
    }


def _as_in_0_2(player: PlayerSpec, rules: Rules) -> PlayerSpec:
    """Today's `ppo` and `planner` are not that release's."""
    if not (shipped := _shipped(rules.empty_column).get(player.identity)):
        return player
    checkpoint = load_checkpoint(shipped_path(*shipped, release="0.2"))
    earlier = trained_player(checkpoint, rules, player.effort, UserCode())
    return built_in(player.name, earlier, checkpoint.identity())


def _identity(player: PlayerSpec) -> str:
    if not player.recording:
        return player.identity
    games = ", ".join(
        f"{opening!r}: RecordedGame(deal={deal and deal.first_name!r}, "
        f"end={game.end!r}, actions={list(game.actions)})"
        for opening, (deal, game) in player.recording.games.items()
    )
    return hashlib.sha256(f"{{{games}}}".encode()).hexdigest()


def _digest(job: Job, deals: Deals, count: int) -> str:
    names, packed = deals[:count], deals[:count].packed()
    spans = deals.spans_as_given if count == len(deals) else names.spans
    texts = (f"Chunk(kind={kind!r}, numbers={numbers!r}, packed=b'')" for kind, numbers, _ in spans)
    listed = "" if spans == [Span("file", range(1, count + 1))] else f"[{', '.join(texts)}]"
    listed += hashlib.sha256(packed).hexdigest() if packed else ""
    players = [(player.name, _identity(player), player.effort) for player in job.players]
    solver = (SOLVER_VERSION, int(job.max_states), pruning_bits([*job.without, "twins"]))
    later = [each for each in (job.rules.house_rules(), job.resign) if each not in ({}, None)]
    twins = ["twins"] * uses_twins(job.rules.code, job.max_states, job.without)
    settings = (solver, players, int(job.seed), job.winnable_only, *later, *twins)
    text = repr((job.rules.game, job.rules.mode, listed, settings))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _meant(path: Path, digest: str, job: Job, deals: Deals) -> Job:
    stored = len({row["deal"] for _, row in read_rows(path)})
    earlier = [_as_in_0_2(player, job.rules) for player in job.players]
    for count, players, without, resign in product(
        (len(deals), min(stored, len(deals))),
        (job.players, earlier, [_as_released(player, job.rules.game) for player in job.players]),
        (job.without, [*job.without, "twins"]),
        (job.resign, int(job.resign), float(job.resign)) if job.resign in (0, 1) else [job.resign],
    ):
        begun = dataclasses.replace(job, players=players, without=without, resign=resign)
        if _digest(begun, deals, count) == digest:
            return dataclasses.replace(begun, earlier=(digest, count))
    return job


def _as_stored(path: Path, job: Job) -> list[PlayerSpec]:
    """For a file of release 0.2 that has since been rewritten with its settings."""
    both = [(player, _as_in_0_2(player, job.rules)) for player in job.players]
    if all(now.identity == then.identity for now, then in both):
        return list(job.players)
    stored = {
        (row.get("agent"), row.get("settings", {}).get("fingerprint")) for _, row in read_rows(path)
    }
    return [then if (then.name, then.identity) in stored else now for now, then in both]


def as_begun(path: Path | None, job: Job, deals: Deals) -> Job:
    """The job that the same call meant when it began the file."""
    begun = job
    for _, row in islice(read_rows(path), 1) if path and path.is_file() else ():
        if "settings" not in row:
            begun = _meant(cast(Path, path), row.get("job", ""), job, deals)
        elif "twins" in row["settings"].get("without", ()) and "twins" not in job.without:
            begun = dataclasses.replace(job, without=[*job.without, "twins"])
        if "settings" in row:
            begun = dataclasses.replace(begun, players=_as_stored(cast(Path, path), job))
    for ours, theirs in zip(job.players, begun.players, strict=True):
        if ours.identity != theirs.identity and not theirs.is_retired:
            say(f"{path} was begun with release 0.2's {ours.name}, which plays on.")
    if pruning_bits(begun.without) != pruning_bits(job.without):
        say(f"{path} was begun without the solver's rule `twins`, which stays off.")
    return begun


def migrated(row: Row, runner: ChunkRunner, deal: int, player: int) -> Row | None:
    """The row as it is written today, if it is of the runner's job."""
    job = runner.job
    if not (job.earlier and runner.settings) or row.get("job") != job.earlier[0]:
        return None
    settings = runner.settings[player]
    if size := job.chunk_size:
        start = deal - deal % size
        settings = {**settings, "batch": [start, min(start + size, job.earlier[1])]}
    return cast(Row, {**row, **runner.heading, "settings": settings})
