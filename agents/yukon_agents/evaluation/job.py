"""What is to be done with each deal, and doing it for one chunk. `solve` has no players."""

import contextlib
import hashlib
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple, cast

import numpy as np

from yukon_agents.evaluation.play import (
    ENDINGS,
    UNDECIDED,
    UNWINNABLE,
    Played,
    no_games,
    play_deals,
)
from yukon_agents.players.base import BuiltInPlayer
from yukon_agents.players.loading import PlayerSpec
from yukon_agents.players.recorded import Recording
from yukon_agents.storage.results import Row, as_lines, row_heading
from yukon_agents.support.interrupts import interruptibly
from yukon_env.compiled import Array, stream_of, working_time
from yukon_env.deal_lists import Chunk, DealList
from yukon_env.engine import Rules, layout_of
from yukon_env.envs import End
from yukon_env.errors import InputError, quoted, whole_number
from yukon_env.solver import (
    SOLVER_VERSION,
    VERDICTS,
    Solved,
    Verdict,
    checked_limit,
    pruning_bits,
    solve_states,
    uses_twins,
)
from yukon_env.text import one_line

_SOLVER_ENDS = np.array([End.WON, UNWINNABLE, UNDECIDED], np.int8)
_WIDE_BATCH = 2048
# A user's player may be one object for the process, and a cluster's worker may have many threads.
_USERS_PLAYER = threading.RLock()


class Outcomes(NamedTuple):
    """The results of consecutive deals."""

    verdicts: Array  # (deals,) of `Verdict`
    states: Array  # (deals,)
    ends: Array  # (players, deals) indexes into ENDINGS
    lengths: Array  # (players, deals) in moves
    timing: Array  # (players, 2) the games that were played just now, and their seconds

    @classmethod
    def blank(cls, players: int, deals: int) -> "Outcomes":
        each = (players, deals)
        results = np.zeros(each, np.int8), np.zeros(each, np.int16), np.zeros((players, 2))
        return cls(np.zeros(deals, np.int8), np.zeros(deals, np.int32), *results)

    @classmethod
    def joined(cls, parts: list["Outcomes"]) -> "Outcomes":
        *arrays, timings = zip(*parts, strict=True)
        verdicts, states, ends, lengths = (np.concatenate(each, axis=-1) for each in arrays)
        return cls(verdicts, states, ends, lengths, np.sum(timings, axis=0))

    def first(self, deals: int) -> "Outcomes":
        verdicts, states, ends, lengths = (array[..., :deals] for array in self[:-1])
        return Outcomes(verdicts, states, ends, lengths, self.timing)


def _as_recorded(recording: Recording, starts: Array) -> Played:
    games = no_games(len(starts))
    for index, start in enumerate(starts):
        _, end, actions = recording[one_line(layout_of(start))]
        games.ends[index], games.lines.lengths[index] = ENDINGS.index(end), len(actions)
        games.lines.actions[index, : len(actions)] = actions
    return games


@dataclass(frozen=True)
class Job:
    rules: Rules
    max_states: int
    players: Sequence[PlayerSpec] = ()
    seed: int = 0
    winnable_only: bool = False  # deals that the solver proves lost count as lost, unplayed
    without: Sequence[str] = ()  # pruning rules
    resign: float | None = None
    batch: int | None = None  # deals in a chunk, as the user asked

    def __post_init__(self) -> None:
        checked_limit(self.max_states)
        stream_of(self.seed)
        pruning_bits(self.without)
        if self.batch is not None:
            whole_number("batch", self.batch, 1, 2**16)
        is_chance = isinstance(self.resign, Real) and 0 <= float(self.resign) <= 1
        if self.resign is not None and (isinstance(self.resign, bool) or not is_chance):
            raise InputError(f"resign must be a chance from 0 to 1, not {quoted(self.resign)}")
        for name, count in Counter(player.name for player in self.players).items():
            if count > 1:
                raise InputError(f"player {quoted(name)} is listed twice")

    @property
    def chunk_size(self) -> int | None:
        """Fixed if a player's games could depend on the batch. None lets chunks fit the time."""
        wide = any(player.takes_batches for player in self.players)
        return self.batch or (_WIDE_BATCH if wide else None)

    def digest(self, deals: DealList) -> str:
        players = [(player.name, player.identity, player.effort) for player in self.players]
        solver = (SOLVER_VERSION, int(self.max_states), pruning_bits([*self.without, "twins"]))
        # What format 1 did not have is added only when used, so that its digests still hold.
        later = [each for each in (self.rules.house_rules(), self.resign) if each not in ({}, None)]
        twins = ["twins"] * uses_twins(self.rules.code, self.max_states, self.without)
        settings = (solver, players, int(self.seed), self.winnable_only, *later, *twins)
        text = repr((self.rules.game, self.rules.mode, deals.identity, settings))
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    def solve(self, starts: Array, with_moves: bool) -> Solved:
        return solve_states(starts, self.max_states, without=self.without, with_moves=with_moves)

    def play(self, spec: PlayerSpec, chunk: Chunk, starts: Array, solved: Solved | None) -> Played:
        """With no `solved`, a fair player plays every deal."""
        if spec.recording:
            return _as_recorded(spec.recording, starts)
        if spec.make is None:
            solved = solved or self.solve(starts, with_moves=True)
            return Played(_SOLVER_ENDS[solved.verdicts], solved.lines)
        games, wanted = no_games(len(starts)), np.arange(len(starts))
        if self.winnable_only and solved:
            wanted = np.flatnonzero(solved.verdicts != Verdict.LOST)
        games.ends[:] = UNWINNABLE
        if not len(wanted):
            return games
        player, names = spec.make(), list(chunk.names)
        with contextlib.nullcontext() if isinstance(player, BuiltInPlayer) else _USERS_PLAYER:
            ends, (lengths, actions) = play_deals(
                player,
                self.rules,
                starts[wanted],
                self.seed,
                self.resign,
                who=f"player {spec.name}",
                names=[names[index] for index in wanted],
            )
        longest = lengths.max()
        games.ends[wanted], games.lines.lengths[wanted] = ends, lengths
        games.lines.actions[wanted, :longest] = actions[:, :longest]
        return games


@dataclass(frozen=True)
class ChunkRunner:
    job: Job
    digest: str | None  # None if no rows are wanted

    def __call__(self, chunk: Chunk) -> tuple[Outcomes, bytes]:
        outcomes, rows = self.work(chunk)
        return outcomes, as_lines(rows) if self.digest else b""

    def work(self, chunk: Chunk) -> tuple[Outcomes, Iterator[Row]]:
        effort = max((player.effort or 0 for player in self.job.players), default=0)
        return interruptibly(effort, lambda: self._work(chunk))

    def _work(self, chunk: Chunk) -> tuple[Outcomes, Iterator[Row]]:
        job, results = self.job, []
        starts, outcomes = chunk.states(job.rules), Outcomes.blank(len(job.players), chunk.size)
        solver_plays = any(player.is_solver for player in job.players)
        started = working_time()
        solved = job.solve(starts, solver_plays or bool(self.digest and not job.players))
        solving = working_time() - started
        outcomes.verdicts[:], outcomes.states[:] = solved.verdicts, solved.states
        for index, player in enumerate(job.players):
            started = working_time()
            results.append(games := job.play(player, chunk, starts, solved))
            outcomes.ends[index], outcomes.lengths[index] = games.ends, games.lines.lengths
            timing = (games.ends != UNWINNABLE).sum(), working_time() - started
            if not player.recording:
                outcomes.timing[index] = (chunk.size, solving) if player.is_solver else timing
        impossible = (outcomes.ends == End.WON).any(axis=0) & (solved.verdicts == Verdict.LOST)
        if impossible.any():
            name = list(chunk.names)[impossible.argmax()]
            raise RuntimeError(f"deal {name} was won, but is proved lost; please report this")
        return outcomes, self._rows(chunk, starts, solved, results)

    def _rows(
        self, chunk: Chunk, starts: Array, solved: Solved, results: list[Played]
    ) -> Iterator[Row]:
        heading = {**row_heading(self.job.rules), "job": self.digest}
        for index, name in enumerate(chunk.names):
            row = heading | {
                "deal": name,
                "position": one_line(layout_of(starts[index])),
                "verdict": VERDICTS[solved.verdicts[index]],
                "states": int(solved.states[index]),
            }
            if not results:
                yield cast(Row, row | {"moves": solved.lines.moves(index)})
            for player, games in zip(self.job.players, results, strict=True):
                end, moves = ENDINGS[games.ends[index]], games.lines.moves(index)
                game = {"agent": player.name, "won": end == "won", "end": end, "moves": moves}
                yield cast(Row, row | game)


def rows_of(job: Job, deals: DealList) -> Iterator[Row]:
    """Each row in turn, worked out only when it is asked for."""
    runner = ChunkRunner(job, job.digest(deals))
    for chunk in deals.chunks(job.chunk_size or 1):
        yield from runner.work(chunk)[1]
