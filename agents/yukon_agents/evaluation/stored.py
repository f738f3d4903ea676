"""Carrying on with a result file. Its rows are trusted only as far as they can be checked."""

import dataclasses
import itertools
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from yukon_agents.evaluation.earlier_files import migrated
from yukon_agents.evaluation.job import Job, Known, Outcomes
from yukon_agents.evaluation.play import ILLEGAL, UNWINNABLE, Played, replayed_ends
from yukon_agents.evaluation.runner import ChunkRunner
from yukon_agents.players.recorded import ENDINGS, game_of
from yukon_agents.storage.files import replace_file
from yukon_agents.storage.results import Row, as_lines, is_opening, read_rows, rules_of_row
from yukon_agents.support.console import say
from yukon_env.compiled import Array
from yukon_env.deal_lists import Deals
from yukon_env.engine import End
from yukon_env.errors import InputError, quoted
from yukon_env.solver import VERDICTS

_SAMPLE = 12
_SAMPLE_SECONDS = 5  # After this long, a user's player is asked for no further game.
_ROWS_AT_ONCE = 512
_ADVICE = "choose another file, or delete it"
# A longer list may take over a shorter one's rows, so the deals are compared by their cards.
_NOT_COMPARED = ("deals", "count")


class _Match(NamedTuple):
    where: str
    deal: int
    player: int
    row: Row


class StoredRows:
    """The rows of a file, matched to a job by player and deal, in whatever order they stand."""

    def __init__(self, path: Path, job: Job, deals: Deals) -> None:
        self._path, self._job, self._deals = path, job, deals
        self._runner = ChunkRunner(job, settings := job.settings(deals))
        self._wanted = [
            {**job.rules.options(), **{k: v for k, v in each.items() if k not in _NOT_COMPARED}}
            for each in settings
        ]
        self._players = {player.name: n for n, player in enumerate(job.players)} or {"": 0}
        self.was_finished = False

    def _different(self, how: str) -> InputError:
        return InputError(f"{self._path} holds results from different settings: {how}; {_ADVICE}")

    def _place(self, row: Row) -> tuple[int, int]:
        deal, player = self._deals.index(row["deal"]), self._players.get(row.get("agent", ""))
        if player is None:
            name = quoted(row["agent"]) if "agent" in row else "only the solver's verdicts"
            raise self._different(f"its `agent` is {name}, which this job does not have")
        if deal is None:
            raise self._different(f"it has deal {row['deal']}, which `deals` and `count` leave out")
        return deal, player

    def _matched(self) -> Iterator[_Match]:
        for where, row in read_rows(self._path):
            deal, player = self._place(row)
            if "settings" not in row:
                if not (today := migrated(row, self._runner, deal, player)):
                    raise self._different("its rows do not say which, as they have no `settings`")
                row = today
            stored: dict[str, Any] = {**rules_of_row(row).options(), **row["settings"]}
            for name, value in self._wanted[player].items():
                if stored.get(name) != value:
                    how = f"`{name}` is {stored.get(name)!r} there, and {value!r} here"
                    has_changed = f"the weights or the code of {row.get('agent')} have changed"
                    raise self._different(
                        f"{how}, so {has_changed}" if name == "fingerprint" else how
                    )
            yield _Match(where, deal, player, row)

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

    def _require_real(self, matches: list[_Match], ends: Array) -> None:
        starts = self._deals[[match.deal for match in matches]].states(self._job.rules)
        played = Played.of([game_of(match.where, match.row) for match in matches])
        reached = replayed_ends(self._job.rules, starts, played.lines)
        for (where, deal, player, row), start, end in zip(matches, starts, reached, strict=True):
            if not is_opening(row, start):
                raise self._different(f"its deal {row['deal']} has other cards than in `deals`")
            if ends[player, deal] == End.WON and end != End.WON:
                raise InputError(f"{where} says that its deal was won, but its moves do not win it")
            if end == ILLEGAL:
                raise InputError(f"{where} is damaged: one of its moves is not legal")

    def _read(self) -> Outcomes:
        """With 0 in `ends` for each game that the file lacks."""
        room = 1 + max((self._place(row)[0] for _, row in read_rows(self._path)), default=-1)
        found = Outcomes.blank(len(self._players), room, bool(self._job.luck))
        matches = self._matched()
        while some := list(itertools.islice(matches, _ROWS_AT_ONCE)):
            for where, deal, player, row in some:
                if found.ends[player, deal]:
                    raise InputError(f"{where} repeats an earlier row, of deal {row['deal']}")
                end, verdict = self._ending(where, row), VERDICTS.index(row["verdict"])
                if found.states[deal] and found.verdicts[deal] != verdict:
                    raise InputError(f"{where} has another verdict than an earlier row of its deal")
                found.verdicts[deal], found.states[deal] = verdict, row["states"]
                found.ends[player, deal], found.lengths[player, deal] = end, len(row["moves"])
            self._require_real(some, found.ends)
        return found

    def _samples(self, found: Outcomes) -> dict[tuple[int, int], Row | None]:
        """Each repeatable player's longest games and its first, of those that it really played."""
        samples: dict[tuple[int, int], Row | None] = {}
        for player, spec in enumerate(self._job.players):
            played = np.flatnonzero(~np.isin(found.ends[player], (0, UNWINNABLE)))
            longest = played[np.argsort(-found.lengths[player, played], kind="stable")]
            if spec.repeatable and not spec.is_retired:
                deals = [*longest[:_SAMPLE].tolist(), *played[:_SAMPLE].tolist()]
                samples |= {(player, deal): None for deal in deals}
        return samples

    def _require_same_games(self, player: int, rows: dict[int, Row]) -> None:
        """A name does not pin a player down: its weights or its helpers may have changed."""
        spec, started = self._job.players[player], time.monotonic()
        job = dataclasses.replace(self._job, players=[spec], luck=())
        runner, batches = (
            ChunkRunner(job, job.settings(self._deals)),
            dict[range, list[Row]](),
        )

        def again(deal: int, deals: range) -> tuple[str, list[str]]:
            if deals not in batches:
                batches[deals] = list(runner.work(self._deals[deals.start : deals.stop])[1])
            return (row := batches[deals][deal - deals.start])["end"], row["moves"]

        for deal, row in rows.items():
            stored, batch = (row["end"], row["moves"]), row["settings"].get("batch", [0, 0])
            is_same = again(deal, range(deal, deal + 1)) == stored
            if not is_same and spec.takes_batches:
                # Its games may depend on their batch. If that is not known, neither is the game.
                is_known = 0 <= batch[0] <= deal < batch[1] <= len(self._deals)
                is_same = not is_known or again(deal, range(*batch)) == stored
            if not is_same:
                raise InputError(
                    f"player {spec.name} no longer plays deal {row['deal']} as {self._path} "
                    f"records it, so it has changed or its play is not repeatable; {_ADVICE}. For "
                    "a player that samples, pass --no-repeatable (in Python, repeatable=False)"
                )
            if spec.is_users and time.monotonic() - started > _SAMPLE_SECONDS:
                return

    def reuse(self) -> tuple[Outcomes, Known]:
        """The results of the first deals, which need no more work, and the later games.

        The file is left ready for the rows of the rest.
        """
        job, players = self._job, len(self._job.players)
        known: Known = [{} for _ in job.players]
        if not self._path.exists():
            replace_file(self._path, b"")
            return Outcomes.blank(players, 0, bool(job.luck)), known
        found = self._read()
        is_whole = found.ends.all(axis=0)
        self.was_finished = is_whole.sum() == len(self._deals)
        if retired := " and ".join(each.name for each in job.players if each.is_retired):
            origin = f"{self._path} holds games of release 0.1's {retired}"
            if not self.was_finished:
                raise InputError(f"{origin}, which only that release can finish; {_ADVICE}")
            say(f"{origin}. For today's, choose another file.")
        done = 0 if job.luck else int(np.append(is_whole, False).argmin())
        if not players and done < is_whole.sum():
            raise InputError(f"{self._path} lacks the rows of some earlier deals; {_ADVICE}")
        samples = self._samples(found)
        for where, deal, player, row in self._matched() if players else ():
            if deal >= done:
                known[player][deal] = game_of(where, row)
            elif "counters" in row:
                found.count_in(player, game_of(where, row))
            if (player, deal) in samples:
                samples[player, deal] = row
        for player in range(players):
            own = {deal: row for (whose, deal), row in samples.items() if whose == player and row}
            self._require_same_games(player, own)
        if whole := int(is_whole.sum()):
            say(
                f"Reusing the results of {whole:,} of {len(self._deals):,} deals from {self._path}."
            )
        if not self.was_finished:
            # Whatever an editor or a crash did to the file, new rows must follow whole, plain ones.
            replace_file(self._path, (as_lines([match.row]) for match in self._matched()))
        # A job with no players has one row here, which only marks the deals that are done.
        found = found._replace(
            ends=found.ends[:players],
            lengths=found.lengths[:players],
            timing=found.timing[:players],
        )
        return found.first(done), known

    def put_in_order(self) -> None:
        """By deal and then by player, as if no game had been saved early."""

        def lines() -> Iterator[bytes]:
            with self._path.open("rb") as file:
                places, offset = [], 0
                for line in file:
                    places.append((*self._place(json.loads(line)), offset))
                    offset += len(line)
                for *_, offset in sorted(places):
                    file.seek(offset)
                    yield file.readline()

        replace_file(self._path, lines())
