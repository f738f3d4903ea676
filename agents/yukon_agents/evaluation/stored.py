"""Carrying on with a result file. Its rows are trusted only as far as they can be checked."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from yukon_agents.evaluation.job import ChunkRunner, Job, Outcomes
from yukon_agents.evaluation.play import ENDINGS, no_games, wins_replay
from yukon_agents.storage.files import replace_file
from yukon_agents.storage.results import Row, as_lines, read_rows
from yukon_agents.support.console import say
from yukon_env.deal_lists import DealList
from yukon_env.envs import STEP_LIMIT, End
from yukon_env.errors import InputError
from yukon_env.solver import VERDICTS
from yukon_env.text import parse_move, read_lines

_SAMPLE = 12
_WINS_AT_ONCE = 512
_ADVICE = "choose another file, or delete it"


class StoredRows:
    """The rows of a file, matched to a job by player and deal, in whatever order they stand."""

    def __init__(self, path: Path, job: Job, deals: DealList) -> None:
        self._path, self._job, self._deals = path, job, deals
        self._digest = job.digest(deals)
        self._players = {player.name: n for n, player in enumerate(job.players)} or {"": 0}

    def _matched(self) -> Iterator[tuple[str, int, int, Row]]:
        for where, row in read_rows(self._path):
            if row.get("job") != self._digest:
                raise InputError(
                    f"{self._path} holds results from different settings (game, rules, deals, "
                    f"players, seed or limits); {_ADVICE}"
                )
            deal, player = (
                self._deals.names.index(row["deal"]),
                self._players.get(row.get("agent", "")),
            )
            if deal is None or player is None:
                raise InputError(f"{where} is for a deal or a player that this job does not have")
            yield where, deal, player, row

    def _ending(self, where: str, row: Row) -> int:
        if "verdict" not in row or not 0 < row.get("states", 0) <= self._job.max_states:
            raise InputError(f"{where} is damaged: it needs a `verdict` and its `states`")
        if not self._job.players:
            return End.WON if row["verdict"] == "won" else End.STUCK
        if row.get("end") not in ENDINGS[1:] or row.get("won") != (row["end"] == "won"):
            raise InputError(f"{where} is damaged: its `won` and `end` do not agree")
        if row["won"] and row["verdict"] == "lost":
            raise InputError(f"{where} says that a deal was won which is proved lost")
        return ENDINGS.index(row["end"])

    def _require_real(self, wins: list[tuple[str, int, Row]]) -> None:
        starts = self._deals.picked([deal for _, deal, _ in wins]).states(self._job.rules)
        for index, (where, _, row) in enumerate(wins):
            game, moves = no_games(1), row["moves"][:STEP_LIMIT]
            game.ends[0], game.lines.lengths[0] = End.WON, len(moves)
            try:
                game.lines.actions[0, : len(moves)] = list(map(parse_move, moves))
            except InputError as error:
                raise InputError(f"{where} is damaged: {error}") from None
            if not wins_replay(starts[index : index + 1], game):
                raise InputError(f"{where} says that its deal was won, but its moves do not win it")
        wins.clear()

    def _read(self) -> Outcomes:
        room = min(sum(1 for _ in read_lines(self._path)), len(self._deals))
        found, wins = Outcomes.blank(len(self._players), room), []
        missing = InputError(f"{self._path} lacks the rows of some earlier deals; {_ADVICE}")
        for where, deal, player, row in self._matched():
            if deal >= room:
                raise missing
            if found.ends[player, deal]:
                raise InputError(f"{where} repeats an earlier row, of deal {row['deal']}")
            end, verdict = self._ending(where, row), VERDICTS.index(row["verdict"])
            if found.states[deal] and found.verdicts[deal] != verdict:
                raise InputError(f"{where} has another verdict than an earlier row of its deal")
            found.verdicts[deal], found.states[deal] = verdict, row["states"]
            found.ends[player, deal], found.lengths[player, deal] = end, len(row["moves"])
            if end == End.WON:
                wins.append((where, deal, row))
            if len(wins) == _WINS_AT_ONCE:
                self._require_real(wins)
        if wins:
            self._require_real(wins)
        done = int(np.append(found.ends.all(axis=0), False).argmin())
        if found.ends[:, done + 1 :].any():
            raise missing
        players = len(self._job.players)
        return Outcomes(*found[:2], *(array[:players] for array in found[2:])).first(done)

    def _require_same_games(self, found: Outcomes) -> None:
        """A name does not pin a player down: its weights or its helpers may have changed."""
        job, done = self._job, len(found.verdicts)
        if job.chunk_size:
            sample = list(range(min(job.chunk_size, len(self._deals))))
        else:
            longest = np.argsort(-found.lengths, axis=1, kind="stable")[:, :_SAMPLE]
            sample = sorted({*range(min(_SAMPLE, done)), *longest.ravel().tolist()})
        rows = ChunkRunner(job, self._digest).work(self._deals.picked(sample))[1]
        again = {(row["deal"], row["agent"]): (row["end"], row["moves"]) for row in rows}
        for _, _, _, row in self._matched():
            stored = (row["end"], row["moves"])
            if again.get((row["deal"], row["agent"]), stored) != stored:
                raise InputError(
                    f"player {row['agent']} no longer plays deal {row['deal']} as {self._path} "
                    f"records it, so it has changed or its play is not repeatable; {_ADVICE}"
                )

    def reuse(self) -> Outcomes:
        """The results of the finished deals. The file is left ready for the rows of the rest."""
        if not self._path.exists():
            return Outcomes.blank(len(self._job.players), 0)
        found = self._read()
        done = len(found.verdicts)
        if retired := " and ".join(each.name for each in self._job.players if each.is_retired):
            origin = f"{self._path} holds games of release 0.1's {retired}"
            if done < len(self._deals):
                raise InputError(f"{origin}, which only that release can finish; {_ADVICE}")
            say(f"{origin}. For today's, choose another file.")
        elif done and self._job.players:
            self._require_same_games(found)
        if done:
            say(f"Reusing the results of {done:,} of {len(self._deals):,} deals from {self._path}.")
        if done < len(self._deals):
            # Whatever an editor or a crash did to the file, new rows must follow whole, plain ones.
            kept = (as_lines([row]) for _, deal, _, row in self._matched() if deal < done)
            replace_file(self._path, kept)
        return found
