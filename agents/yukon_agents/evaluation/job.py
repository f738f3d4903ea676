"""What is to be done with each deal, and what comes of it. `solve` has no players."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np

from yukon_agents.evaluation.luck import LuckPlan
from yukon_agents.evaluation.play import UNDECIDED, UNWINNABLE, Played, Referee, play_deals
from yukon_agents.evaluation.users_games import users_games
from yukon_agents.players.loading import PlayerSpec
from yukon_agents.players.recorded import Game
from yukon_agents.storage.results import RowSettings
from yukon_env.compiled import Array, stream_of
from yukon_env.deal_lists import Deals
from yukon_env.engine import End, Rules, layout_of
from yukon_env.errors import InputError, quoted, whole_number
from yukon_env.solver import (
    RULES,
    SOLVER_VERSION,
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

Known = list[dict[int, Game]]  # for each player, games that need no playing, by the deal's index


class Outcomes(NamedTuple):
    """The results of consecutive deals."""

    verdicts: Array  # (deals,) of `Verdict`
    states: Array  # (deals,)
    ends: Array  # (players, deals) indexes into ENDINGS
    lengths: Array  # (players, deals) in moves
    luck: Array  # (players, deals), or no rows if it is not measured
    timing: Array  # (players, 2) the games that were played just now, and their seconds
    counters: Counter[tuple[int, str]]  # totals, by player and name

    @classmethod
    def blank(cls, players: int, deals: int, with_luck: bool = False) -> "Outcomes":
        each = (players, deals)
        return cls(
            np.zeros(deals, np.int8),
            np.zeros(deals, np.int32),
            np.zeros(each, np.int8),
            np.zeros(each, np.int16),
            np.zeros((players * with_luck, deals), np.float32),
            np.zeros((players, 2)),
            Counter(),
        )

    @classmethod
    def joined(cls, parts: list["Outcomes"]) -> "Outcomes":
        *arrays, timings, counters = zip(*parts, strict=True)
        verdicts, states, ends, lengths, luck = (np.concatenate(each, axis=-1) for each in arrays)
        totals = Counter[tuple[int, str]]()
        for each in counters:
            totals.update(each)
        return cls(verdicts, states, ends, lengths, luck, np.sum(timings, axis=0), totals)

    def first(self, deals: int) -> "Outcomes":
        verdicts, states, ends, lengths, luck = (array[..., :deals] for array in self[:-2])
        return Outcomes(verdicts, states, ends, lengths, luck, self.timing, self.counters)

    def count_in(self, player: int, game: Game) -> None:
        self.counters.update({(player, k): v for k, v in (game.counters or {}).items()})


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
    luck: Sequence[LuckPlan] = ()  # for each player, if luck is to be measured
    earlier: tuple[str, int] | None = None  # its digest and count in an earlier release's file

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

    def settings(self, deals: Deals) -> list[RowSettings]:
        """What decides each player's rows, or else those of the solver's verdicts."""
        used = pruning_bits(self.without)
        without = [rule for bit, rule in enumerate(RULES) if not used >> bit & 1]
        matters = uses_twins(self.rules.code, self.max_states, ())
        common: RowSettings = {
            "deals": deals.name(),
            "count": len(deals),
            "max_states": int(self.max_states),
            "solver": SOLVER_VERSION,
            "without": [rule for rule in without if rule != "twins" or matters],
        }
        return [
            {
                **common,
                "seed": int(self.seed),
                "winnable_only": self.winnable_only,
                "resign": None if self.resign is None else float(self.resign),
                "effort": player.effort,
                "fingerprint": player.identity,
            }
            for player in self.players
        ] or [common]

    def solve(self, starts: Array, with_moves: bool) -> Solved:
        return solve_states(starts, self.max_states, without=self.without, with_moves=with_moves)

    def play(
        self,
        spec: PlayerSpec,
        chunk: Deals,
        starts: Array,
        solved: Solved | None,
        known: Mapping[int, Game] = {},
        on_end: Callable[[int, Game], None] = lambda index, game: None,
    ) -> Played:
        """With no `solved`, a fair player plays every deal that is not `known`.

        `on_end` hears of each game of a user's player or of a recording, as those may hold more
        than their moves.
        """
        if spec.is_solver:
            solved = solved or self.solve(starts, with_moves=True)
            return Played(_SOLVER_ENDS[solved.verdicts], solved.lines)
        games = Played.blank(len(starts))
        if self.winnable_only and solved and not spec.recording:
            games.ends[solved.verdicts == Verdict.LOST] = UNWINNABLE
        for index, game in known.items():
            games.put(index, game)
        if not len(wanted := np.flatnonzero(games.ends == 0)):
            return games
        if spec.recording:
            for index in wanted.tolist():
                _, game = spec.recording.games[one_line(layout_of(starts[index]))]
                games.put(index, game)
                on_end(index, game)
            return games
        assert spec.make is not None
        if not spec.is_users:
            ends, (lengths, actions) = play_deals(
                spec.make(), self.rules, starts[wanted], self.seed, self.resign
            )
            games.ends[wanted], games.lines.lengths[wanted] = ends, lengths
            games.lines.actions[wanted, : lengths.max()] = actions[:, : lengths.max()]
            return games
        referee, names = (
            Referee(self.rules, self.seed, self.resign, spec.illegal_loses),
            list(chunk),
        )
        with _USERS_PLAYER:
            names = [names[index] for index in wanted]
            for row, game in users_games(spec.make(), spec, referee, starts[wanted], names):
                games.put(wanted[row], game)
                on_end(int(wanted[row]), game)
        return games
