"""From the outcomes of each deal to the figures that commands print."""

import itertools
from collections import Counter
from collections.abc import Mapping

import numpy as np

from yukon_agents.evaluation.job import Job, Outcomes
from yukon_agents.evaluation.luck import LuckPlan
from yukon_agents.evaluation.play import RESIGNED
from yukon_agents.evaluation.statistics import (
    adjusted_interval,
    allowing_for,
    around_mean,
    mcnemar,
    over_seeds_and_deals,
    paired,
    wilson,
    without_luck,
)
from yukon_agents.storage.summaries import (
    FORMAT,
    AdjustedDifference,
    AgentSummary,
    Band,
    Ceiling,
    Difference,
    Heading,
    Share,
    SolveSummary,
    Summary,
)
from yukon_env.compiled import Array
from yukon_env.deal_lists import Deals
from yukon_env.engine import DEAL_SETS, End, Rules, rules_of
from yukon_env.solver import Verdict

EXPERT_BANDS = {rules_of("russian"): Band(low=0.12, high=0.15)}
_NEVER_PICKED = 100

Methods = Mapping[str, list[int]]  # for each row of a table, which of the job's players it holds


def expert_band(rules: Rules, deals: Deals) -> Band | None:
    """The quote is about the standard game, on deals as they come and not ones that were picked."""
    span, *others = deals.spans
    usual_starts = (0, 1, *(numbers.start for numbers in DEAL_SETS.values()))
    is_run = len(deals) >= _NEVER_PICKED or (len(deals) > 1 and span.numbers.start in usual_starts)
    return EXPERT_BANDS.get(rules) if is_run and not others and not span.is_given else None


def heading(rules: Rules) -> Heading:
    return {
        "format": FORMAT,
        "game": rules.game,
        "mode": rules.mode,
        "house_rules": rules.house_rules(),
    }


def _ceiling(job: Job, outcomes: Outcomes) -> Ceiling:
    won, lost, unknown = np.bincount(outcomes.verdicts, minlength=len(Verdict)).tolist()
    deals = len(outcomes.verdicts)
    return {
        "deals": deals,
        "won": won,
        "lost": lost,
        "unknown": unknown,
        "low": won / deals,
        "high": (won + unknown) / deals,
        "interval": allowing_for(unknown, won, deals),
        "max_states": int(job.max_states),
        "states": int(outcomes.states.sum(dtype=np.int64)),
    }


def solve_summary(job: Job, outcomes: Outcomes) -> SolveSummary:
    return {**heading(job.rules), **_ceiling(job, outcomes)}


def _count(marks: Array) -> int | float:
    """For several seeds, the mean of their counts."""
    return int(marks.sum()) if len(marks) == 1 else float(marks.sum() / len(marks))


def _over_seeds_too(over_deals: list[float], results: Array) -> list[float]:
    low, high = over_deals if len(results) == 1 else over_seeds_and_deals(results)[0]
    return [min(low, over_deals[0]), max(high, over_deals[1])]


def _interval(won: Array) -> list[float]:
    return _over_seeds_too(wilson(_count(won), won.shape[1]), won)


def adjusted_results(job: Job, methods: Methods, outcomes: Outcomes) -> dict[str, Array]:
    """With shape (seeds, deals), for each method whose luck can be taken out."""
    return {
        name: np.array([without_luck(outcomes.ends[n] == End.WON, outcomes.luck[n]) for n in seeds])
        for name, seeds in methods.items()
        if job.luck and not any(job.luck[n].left_out for n in seeds)
    }


def _share_of_winnable(won: Array, verdicts: Array) -> Share | None:
    # A player can win a deal that the solver left undecided.
    surely, perhaps = (verdicts == Verdict.WON) | won.any(axis=0), verdicts != Verdict.LOST
    if not surely.any():
        return None
    low, high = won[:, perhaps], won[:, surely]
    interval = [_interval(low)[0], _interval(high)[1]]
    return {"low": float(low.mean()), "high": float(high.mean()), "interval": interval}


def _agent(job: Job, outcomes: Outcomes, name: str, members: list[int]) -> AgentSummary:
    player, ends = job.players[members[0]], outcomes.ends[members]
    won, (timed, seconds) = ends == End.WON, outcomes.timing[members].sum(axis=0).tolist()
    moves = int(outcomes.lengths[members].sum(dtype=np.int64))
    plays_all = not player.sees_every_card and not job.winnable_only
    summary: AgentSummary = {
        "agent": name,
        "deals": won.shape[1],
        "wins": _count(won),
        "win_rate": float(won.mean()),
        "interval": _interval(won),
        "of_winnable": _share_of_winnable(won, outcomes.verdicts),
        "sees_every_card": player.sees_every_card,
        "effort": player.effort,
        "seconds_per_game": seconds / timed if timed else None,
        "wins_per_1000_moves": 1000 * int(won.sum()) / moves if plays_all and moves else None,
        "resigned": _count(ends == RESIGNED),
    }
    if len(members) > 1:
        summary["seeds"] = won.mean(axis=1).tolist()
    counters = Counter[str]()
    for (whose, counter), total in sorted(outcomes.counters.items()):
        if whose in members:
            counters[counter] += total
    if counters:
        seeds = len(members)
        summary["counters"] = {k: v / seeds if seeds > 1 else v for k, v in counters.items()}
    return summary


def _add_luck(
    summary: AgentSummary, plans: list[LuckPlan], won: Array, luck: Array, adjusted: Array | None
) -> None:
    summary["adjusted"] = summary["luck"] = None
    if all(plan.of_turns for plan in plans):
        by_deal = luck.mean(axis=0, dtype=np.float64)
        summary["luck"] = {"mean": float(by_deal.mean()), "interval": around_mean(by_deal)[0]}
    if adjusted is None:
        summary["luck_left_out"] = next(plan.left_out for plan in plans if plan.left_out)
        return
    by_seed = [adjusted_interval(*seed) for seed in zip(won, adjusted, strict=True)]
    interval = _over_seeds_too(np.mean(by_seed, axis=0).tolist(), adjusted)
    summary["adjusted"] = {"win_rate": float(adjusted.mean()), "interval": interval}


def _adjusted_difference(ours: Array, theirs: Array) -> AdjustedDifference:
    is_one_each = len(ours) == len(theirs) == 1
    interval, p_value = (
        around_mean(ours[0] - theirs[0]) if is_one_each else over_seeds_and_deals(ours, theirs)
    )
    lead = float(ours.mean() - theirs.mean())
    return {"difference": lead, "interval": interval, "p_value": p_value}


def _difference(won: Mapping[str, Array], first: str, second: str) -> Difference:
    if won[first].mean() < won[second].mean():
        first, second = second, first
    ours, theirs = won[first], won[second]
    if len(ours) == len(theirs) == 1:
        ahead, behind = int((ours & ~theirs).sum()), int((theirs & ~ours).sum())
        lead = (ahead - behind) / ours.size
        interval, p_value = paired(ahead, behind, ours.size), mcnemar(ahead, behind)
    else:
        lead = float(ours.mean() - theirs.mean())
        interval, p_value = over_seeds_and_deals(ours, theirs)
    return {
        "first": first,
        "second": second,
        "difference": lead,
        "interval": interval,
        "p_value": p_value,
    }


def evaluation_summary(
    job: Job, methods: Methods, deals: Deals, outcomes: Outcomes, adjusted: Mapping[str, Array]
) -> Summary:
    won = {name: outcomes.ends[members] == End.WON for name, members in methods.items()}
    agents = [_agent(job, outcomes, *method) for method in methods.items()]
    differences = [_difference(won, *two) for two in itertools.combinations(won, 2)]
    for agent, (name, seeds) in zip(agents, methods.items(), strict=True) if job.luck else ():
        plans = [job.luck[n] for n in seeds]
        _add_luck(agent, plans, won[name], outcomes.luck[seeds], adjusted.get(name))
    for pair in differences:
        if pair["first"] in adjusted and pair["second"] in adjusted:
            pair["adjusted"] = _adjusted_difference(
                adjusted[pair["first"]], adjusted[pair["second"]]
            )
    return {
        **heading(job.rules),
        "seed": int(job.seed),
        "winnable_only": job.winnable_only,
        "resign": job.resign,
        "agents": agents,
        "ceiling": _ceiling(job, outcomes),
        "expert": expert_band(job.rules, deals),
        "differences": differences,
    }
