"""Doing a job for one chunk of deals, and writing its rows."""

import functools
import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, cast

from yukon_agents.evaluation.job import Job, Known, Outcomes
from yukon_agents.evaluation.luck import luck_of
from yukon_agents.evaluation.play import UNWINNABLE, Played
from yukon_agents.players.recorded import Game
from yukon_agents.storage.results import Row, RowSettings, as_lines, naming, row_heading
from yukon_agents.support.interrupts import interruptibly
from yukon_env.compiled import working_time
from yukon_env.deal_lists import Deals
from yukon_env.engine import End, layout_of
from yukon_env.solver import VERDICTS, Verdict
from yukon_env.text import MOVE_NAMES, one_line


@dataclass(frozen=True)
class ChunkRunner:
    job: Job
    settings: list[RowSettings] | None  # None if no rows are wanted
    save: Callable[[bytes], None] | None = None  # takes each game of a user's player as it ends

    @functools.cached_property
    def heading(self) -> dict[str, Any]:
        """`job` is for people who group rows by it. Nothing here reads it."""
        job = self.job
        text = repr((job.rules.options(), [player.name for player in job.players], self.settings))
        digest = hashlib.sha256(text.encode()).hexdigest()[:16]
        return {**row_heading(job.rules), "format": 3, "job": digest}

    def __call__(self, chunk: Deals, start: int, known: Known) -> tuple[Outcomes, bytes]:
        outcomes, rows = self.work(chunk, start, known)
        return outcomes, as_lines(rows) if self.settings else b""

    def work(
        self, chunk: Deals, start: int = 0, known: Known | None = None
    ) -> tuple[Outcomes, Iterator[Row]]:
        """The rows are those of the games that are neither `known` nor saved already."""
        effort = max((player.effort or 0 for player in self.job.players), default=0)
        work = _Work(self, chunk, start, known or [{} for _ in self.job.players])
        return interruptibly(effort, work.outcomes), work.rows()


def _with_settings(row: dict[str, Any], settings: RowSettings) -> Row:
    return cast(Row, row | {"settings": {**settings, **row.get("settings", {})}})


class _Work:
    def __init__(self, runner: ChunkRunner, chunk: Deals, start: int, known: Known) -> None:
        self._runner, self._job, self._chunk, self._known = runner, runner.job, chunk, known
        self._batch = [start, start + len(chunk)]
        self._starts = chunk.states(runner.job.rules)
        self._played: list[Played] = []
        self._heard: dict[tuple[int, int], Game] = {}
        self._saved = {(player, deal) for player, games in enumerate(known) for deal in games}

    def _on_end(self, player: int, deal: int, game: Game) -> None:
        self._heard[player, deal] = game
        save, settings = self._runner.save, self._runner.settings
        if save and self._job.players[player].is_users:
            save(as_lines([self._row(self._about(deal), player, game)]) if settings else b"")
            self._saved.add((player, deal))

    def outcomes(self) -> Outcomes:
        job, starts, size = self._job, self._starts, len(self._chunk)
        outcomes = Outcomes.blank(len(job.players), size, bool(job.luck))
        with_moves = any(player.is_solver for player in job.players)
        started = working_time()
        solved = job.solve(starts, with_moves or bool(self._runner.settings and not job.players))
        self._solved, solving = solved, working_time() - started
        outcomes.verdicts[:], outcomes.states[:] = solved.verdicts, solved.states
        for index, (player, known) in enumerate(zip(job.players, self._known, strict=True)):
            started, on_end = working_time(), functools.partial(self._on_end, index)
            self._played.append(
                games := job.play(player, self._chunk, starts, solved, known, on_end)
            )
            outcomes.ends[index], outcomes.lengths[index] = games.ends, games.lines.lengths
            is_new = games.ends != UNWINNABLE
            is_new[list(known)] = False
            if not player.recording:
                timing = is_new.sum(), working_time() - started
                outcomes.timing[index] = (size, solving) if player.is_solver else timing
            for game in known.values():
                outcomes.count_in(index, game)
        for (index, _), game in self._heard.items():
            outcomes.count_in(index, game)
        impossible = (outcomes.ends == End.WON).any(axis=0) & (solved.verdicts == Verdict.LOST)
        if impossible.any():
            name = self._chunk.at(int(impossible.argmax())).first_name
            raise RuntimeError(f"deal {name} was won, but is proved lost; please report this")
        if job.luck:
            outcomes.luck[:] = luck_of(job.rules, starts, [p.lines for p in self._played], job.luck)
        return outcomes

    def _about(self, deal: int) -> dict[str, Any]:
        return self._runner.heading | {
            **naming(self._chunk.at(deal)),
            "position": one_line(layout_of(self._starts[deal])),
            "verdict": VERDICTS[self._solved.verdicts[deal]],
            "states": int(self._solved.states[deal]),
        }

    def _row(self, about: dict[str, Any], player: int, game: Game) -> Row:
        assert self._runner.settings
        spec, settings = self._job.players[player], self._runner.settings[player]
        if spec.takes_batches and spec.repeatable and not self._known[player]:
            settings = {**settings, "batch": self._batch}
        row = about | {"agent": spec.name, "won": game.end == "won", "end": game.end}
        row["moves"] = [MOVE_NAMES[action] for action in game.actions]
        row |= {name: kept for name in ("counters", "replies") if (kept := getattr(game, name))}
        return _with_settings(row, settings)

    def rows(self) -> Iterator[Row]:
        assert self._runner.settings
        for deal in range(len(self._chunk)):
            about = self._about(deal)
            if not self._played:
                moves, [settings] = self._solved.lines.moves(deal), self._runner.settings
                yield _with_settings(about | {"moves": moves}, settings)
            for player, played in enumerate(self._played):
                if (player, deal) not in self._saved:
                    game = self._heard.get((player, deal)) or played.game(deal)
                    yield self._row(about, player, game)


def rows_of(job: Job, deals: Deals) -> Iterator[Row]:
    """Each row in turn, worked out only when it is asked for."""
    runner = ChunkRunner(job, job.settings(deals))
    is_text = any(player.is_text for player in job.players)
    for chunk in deals.chunks(1 if is_text else job.chunk_size or 1):
        yield from runner.work(chunk)[1]
