"""Solving and playing a list of deals. `solve` is the case with no players."""

import contextlib
import json
import sys
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from yukon_agents.evaluation.clock import working_time
from yukon_agents.evaluation.deal_list import Chunk, DealList
from yukon_agents.evaluation.play import PlayerError, play_deals
from yukon_agents.evaluation.results import Row, as_lines, open_results, stamp
from yukon_agents.evaluation.workers import Workers, map_chunks
from yukon_agents.players.base import BuiltInPlayer
from yukon_agents.players.loading import Entrant
from yukon_agents.support.console import printable, progress_bar
from yukon_env.compiled.jit import Array
from yukon_env.engine.deals import LAST_DEAL
from yukon_env.envs.episode import ENDS
from yukon_env.errors import InputError, quoted, whole_number
from yukon_env.solver.api import SOLVER_VERSION, Solved, checked_limit, rule_bits, solve_states
from yukon_env.solver.search import LOST, VERDICTS
from yukon_env.text.notation import MOVE_NAMES, layout_of

_SOLVER_ENDS = ("won", "unwinnable", "undecided")
# A user's player is one object for each process, and a cluster's worker may have many threads.
_USERS_PLAYER = threading.Lock()


@dataclass
class Tally:
    """Counts that do not grow with the number of deals."""

    # How many deals had each verdict and each pattern of which players won.
    outcomes: Counter[tuple[str, tuple[bool, ...]]] = field(default_factory=Counter)
    states: int = 0
    # By player, for the games played by this command and not read back from a file.
    timed_games: Counter[str] = field(default_factory=Counter)
    microseconds: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Tally") -> None:
        self.outcomes += other.outcomes
        self.states += other.states
        self.timed_games += other.timed_games
        self.microseconds += other.microseconds

    def count_rows(self, rows: list[Row]) -> None:
        verdict = VERDICTS[VERDICTS.index(rows[0]["verdict"])]
        self.outcomes[verdict, tuple(bool(row["won"]) for row in rows if "agent" in row)] += 1
        self.states += rows[0]["states"]


class Games(NamedTuple):
    """One player's results on a chunk."""

    ends: list[str]
    actions: list[list[int]]


@dataclass(frozen=True)
class Job:
    game: str
    mode: str
    max_states: int
    entrants: Sequence[Entrant] = ()
    seed: int = 0
    winnable_only: bool = False  # deals that the solver proves lost count as lost, unplayed
    without: Sequence[str] = ()  # pruning rules

    def __post_init__(self) -> None:
        checked_limit(self.max_states)
        whole_number("seed", self.seed, 0, LAST_DEAL)
        rule_bits(self.without)
        for name, count in Counter(entrant.name for entrant in self.entrants).items():
            if count > 1:
                raise InputError(f"player {quoted(name)} is listed twice")

    def solve(self, starts: Array, with_moves: bool) -> Solved:
        return solve_states(starts, self.max_states, without=self.without, with_moves=with_moves)

    def play(self, entrant: Entrant, chunk: Chunk, starts: Array, solved: Solved | None) -> Games:
        """With no `solved`, a fair player plays every deal."""
        indexes = list(range(len(starts)))
        if entrant.make is None:
            solved = solved or self.solve(starts, with_moves=True)
            ends = [_SOLVER_ENDS[verdict] for verdict in solved.verdicts]
            return Games(ends, [solved.actions(index) for index in indexes])
        games = Games([_SOLVER_ENDS[LOST]] * len(starts), [[]] * len(starts))
        if self.winnable_only and solved:
            indexes = np.flatnonzero(solved.verdicts != LOST).tolist()
        if not indexes:
            return games
        player, names = entrant.make(), chunk.names()
        with contextlib.nullcontext() if isinstance(player, BuiltInPlayer) else _USERS_PLAYER:
            try:
                listed = [names[index] for index in indexes]
                played = play_deals(
                    player, self.game, self.mode, starts[indexes], listed, self.seed
                )
            except PlayerError as error:
                raise InputError(f"player {entrant.name} {error}") from error
        for row, index in enumerate(indexes):
            games.ends[index], games.actions[index] = ENDS[played.ends[row]], played.actions(row)
        return games


def _moves(actions: list[int]) -> list[str]:
    return [MOVE_NAMES[action] for action in actions]


@dataclass(frozen=True)
class _ChunkRunner:
    job: Job
    row_stamp: Row | None  # None if no rows are wanted

    def __call__(self, chunk: Chunk) -> tuple[Tally, bytes]:
        job, tally, results = self.job, Tally(), []
        starts = chunk.states(job.game, job.mode)
        started = working_time()
        solved = job.solve(starts, with_moves=self.row_stamp is not None)
        solving = working_time() - started
        for entrant in job.entrants:
            started = working_time()
            results.append(games := job.play(entrant, chunk, starts, solved))
            seconds = working_time() - started if entrant.make else solving
            unplayed = games.ends.count(_SOLVER_ENDS[LOST]) if entrant.make else 0
            tally.timed_games[entrant.name] = len(starts) - unplayed
            tally.microseconds[entrant.name] = int(1e6 * seconds)

        verdicts = [VERDICTS[verdict] for verdict in solved.verdicts.tolist()]
        tally.states = int(solved.states.sum())
        for index, verdict in enumerate(verdicts):
            won = tuple([games.ends[index] == "won" for games in results])
            if verdict == "lost" and any(won):
                raise RuntimeError(f"deal {chunk.names()[index]} was won, but is proved lost")
            tally.outcomes[verdict, won] += 1
        if self.row_stamp is None:
            return tally, b""

        rows = []
        for index, name in enumerate(chunk.names()):
            row = self.row_stamp | {
                "deal": name,
                "position": layout_of(starts[index]).text(),
                "verdict": verdicts[index],
                "states": int(solved.states[index]),
            }
            if not results:
                rows.append(row | {"moves": _moves(solved.actions(index))})
            for entrant, games in zip(job.entrants, results, strict=True):
                end, moves = games.ends[index], _moves(games.actions[index])
                game = {"agent": entrant.name, "won": end == "won", "end": end, "moves": moves}
                rows.append(row | game)
        return tally, as_lines(rows)


def _stamp(job: Job, deals: DealList) -> Row:
    players = [(entrant.name, entrant.identity, entrant.effort) for entrant in job.entrants]
    solver = (SOLVER_VERSION, job.max_states, rule_bits(job.without))
    return stamp(job.game, job.mode, deals, solver, players, job.seed, job.winnable_only)


def rows_of(job: Job, deals: DealList) -> Iterator[Row]:
    """Each row in turn, worked out only when it is asked for."""
    runner = _ChunkRunner(job, _stamp(job, deals))
    for chunk in deals.chunks(1):
        yield from map(json.loads, runner(chunk)[1].splitlines())


@contextlib.contextmanager
def _telling_how_to_go_on(out: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print(printable(f"Stopped. The same command carries on with {out}."), file=sys.stderr)
        raise


def run_job(job: Job, deals: DealList, workers: Workers, out: Path | None = None) -> Tally:
    workers.local_count()
    tally, row_stamp, append = Tally(), None, None
    with contextlib.ExitStack() as stack:
        if out:
            row_stamp = _stamp(job, deals)
            results = open_results(out, row_stamp, deals, len(job.entrants) or 1, tally.count_rows)
            append = stack.enter_context(results)
        label = f"{'Playing' if job.entrants else 'Solving'} {job.game}"
        show = stack.enter_context(progress_bar(label, tally.outcomes.total() / len(deals)))
        chunks = map_chunks(_ChunkRunner(job, row_stamp), deals, tally.outcomes.total(), workers)
        if out:
            stack.enter_context(_telling_how_to_go_on(out))
        for part, lines in stack.enter_context(contextlib.closing(chunks)):
            if append:
                append(lines)
            tally.add(part)
            done = tally.outcomes.total()
            show(done / len(deals), f"{done:,} of {len(deals):,} deals")
    return tally
