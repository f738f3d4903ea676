"""From a tally to the JSON that commands print."""

import itertools
from collections.abc import Callable
from typing import Any

from yukon_agents.evaluation.bulk import Job, Tally
from yukon_agents.evaluation.statistics import allowing_for, paired, wilson
from yukon_env.solver.search import VERDICTS

FORMAT = 1
EXPERT_BANDS = {"russian": (0.12, 0.15)}

Summary = dict[str, Any]


def _count(tally: Tally, holds: Callable[[str, tuple[bool, ...]], bool]) -> int:
    return sum(count for outcome, count in tally.outcomes.items() if holds(*outcome))


def _heading(job: Job) -> Summary:
    return {"format": FORMAT, "game": job.game, "mode": job.mode}


def _ceiling(job: Job, tally: Tally) -> Summary:
    counts = dict.fromkeys(VERDICTS, 0)
    for (verdict, _), count in tally.outcomes.items():
        counts[verdict] += count
    deals, won, unknown = tally.outcomes.total(), counts["won"], counts["unknown"]
    return {
        "deals": deals,
        **counts,
        "low": won / deals,
        "high": (won + unknown) / deals,
        "interval": allowing_for(unknown, won, deals),
        "max_states": job.max_states,
        "states": tally.states,
    }


def solve_summary(job: Job, tally: Tally) -> Summary:
    return _heading(job) | _ceiling(job, tally)


def _agent(job: Job, tally: Tally, index: int) -> Summary:
    entrant, deals = job.entrants[index], tally.outcomes.total()
    wins = _count(tally, lambda _, won: won[index])
    # A player can win a deal that the solver left undecided.
    surely = _count(tally, lambda verdict, won: verdict == "won" or won[index])
    perhaps = _count(tally, lambda verdict, _: verdict != "lost")
    share = None
    if surely:
        interval = [wilson(wins, perhaps)[0], wilson(wins, surely)[1]]
        share = {"low": wins / perhaps, "high": wins / surely, "interval": interval}
    timed = tally.timed_games[entrant.name]
    return {
        "agent": entrant.name,
        "deals": deals,
        "wins": wins,
        "win_rate": wins / deals,
        "interval": wilson(wins, deals),
        "of_winnable": share,
        "sees_every_card": entrant.make is None,
        "effort": entrant.effort,
        "seconds_per_game": tally.microseconds[entrant.name] / 1e6 / timed if timed else None,
    }


def _difference(job: Job, tally: Tally, first: int, second: int) -> Summary:
    ahead = _count(tally, lambda _, won: won[first] and not won[second])
    behind = _count(tally, lambda _, won: won[second] and not won[first])
    if ahead < behind:
        return _difference(job, tally, second, first)
    return {
        "first": job.entrants[first].name,
        "second": job.entrants[second].name,
        "difference": (ahead - behind) / tally.outcomes.total(),
        "interval": paired(ahead, behind, tally.outcomes.total()),
    }


def evaluation_summary(job: Job, tally: Tally) -> Summary:
    players, band = range(len(job.entrants)), EXPERT_BANDS.get(job.game)
    return _heading(job) | {
        "seed": job.seed,
        "winnable_only": job.winnable_only,
        "agents": [_agent(job, tally, index) for index in players],
        "ceiling": _ceiling(job, tally),
        "expert": band and {"low": band[0], "high": band[1]},
        "differences": [
            _difference(job, tally, *two) for two in itertools.combinations(players, 2)
        ],
    }
