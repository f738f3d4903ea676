"""`verify`: the table of a file of rows, worked out again from the rows alone."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Unpack, cast

from yukon_agents.evaluation.bulk import run_job
from yukon_agents.evaluation.choosing import is_a_run, rules_among
from yukon_agents.evaluation.claims import FORFEITED, HELPED, Claims, rows_until_damage
from yukon_agents.evaluation.job import Job, Outcomes
from yukon_agents.evaluation.luck import LuckPlan
from yukon_agents.evaluation.report import Report
from yukon_agents.evaluation.statistics import chance_of_such_luck
from yukon_agents.evaluation.summary import Methods
from yukon_agents.evaluation.tables import Page
from yukon_agents.evaluation.workers import Workers
from yukon_agents.players.loading import PlayerSpec
from yukon_agents.players.recorded import SOLVER, Recording
from yukon_agents.storage.files import PathLike, as_path
from yukon_agents.storage.results import checked_row, exact_position, rules_of_row
from yukon_agents.storage.summaries import Summary
from yukon_agents.support.console import printable
from yukon_agents.support.limits import CEILING_STATES
from yukon_env.deal_lists import Deals, deal_list
from yukon_env.engine import HouseRules, Rules, rules_of
from yukon_env.errors import InputError
from yukon_env.solver import VERDICTS
from yukon_env.text import Span, parse_span, without_keys

TOO_LUCKY = 0.001


class Verification(Report):
    """A `Report` of a file of rows, with what is wrong in it. `verify` returns it.

    Attributes:
        ok: Whether all is in order.
        problems: A sentence for each thing that is not.
        notes: A sentence for each thing that was not checked.
    """

    def __init__(
        self,
        job: Job,
        methods: Methods,
        deals: Deals,
        outcomes: Outcomes,
        problems: list[str],
        notes: list[str],
    ) -> None:
        super().__init__(job, methods, deals, outcomes)
        self.problems, self.notes = problems, notes
        for agent, seeds in zip(self._summary["agents"], methods.values(), strict=True):
            chance = min(chance_of_such_luck(outcomes.luck[n]) for n in seeds)
            agent["suspect"] = chance * len(seeds) < TOO_LUCKY
            if agent["suspect"]:
                agent["adjusted"], agent["luck_left_out"] = None, "it is too lucky to be fair"
                self.adjusted.pop(agent["agent"], None)
                problems.append(
                    f"{agent['agent']} is too lucky to be fair: fair play turns such good cards "
                    f"less than once in {1 / TOO_LUCKY:,.0f} files. It saw face-down cards, or "
                    "its games were picked."
                )
        for pair in self._summary["differences"]:
            if not self.adjusted.keys() >= {pair["first"], pair["second"]}:
                pair.pop("adjusted", None)
        self.ok = not problems

    def to_dict(self) -> Summary:
        """What `yukon verify --json` prints: that of `evaluate`, `ok`, `problems` and `notes`."""
        findings = {"ok": self.ok, "problems": self.problems[:], "notes": self.notes[:]}
        return cast(Summary, {**super().to_dict(), **findings})

    def page(self) -> Page:
        found = [f"Problem: {problem}" for problem in self.problems]
        lines = [*self.notes, *(found or ["All is in order."])]
        return [*super().page(), "", *map(printable, lines)]


def _rules_in(path: Path) -> list[Rules]:
    counts = Counter[Rules]()
    for where, row in rows_until_damage(path, []):
        try:
            counts[rules_of_row(checked_row(where, row))] += 1
        except InputError:
            continue  # `Claims` reports it.
    return [rules for rules, _ in counts.most_common()]


def _methods(agents: list[str]) -> Methods:
    """`mine/0`, `mine/1` and so on are seeds of one method."""
    methods = defaultdict[str, list[int]](list)
    for index, agent in enumerate(agents):
        stem = re.sub(r"/[0-9]+$", "", agent)
        is_seed = stem not in agents and {f"{stem}/0", f"{stem}/1"} <= set(agents)
        methods[stem if is_seed else agent].append(index)
    return methods


def _in_order(deal: Span | None) -> tuple[str, int]:
    return (deal.kind, deal.numbers.start) if deal else ("", 0)


def _gaps(claims: Claims, deals: Deals) -> Iterator[str]:
    """The games that the file should have and lacks, and those that it should not have."""
    for agent, games in claims.games.items():
        settings, wanted = claims.settings[agent], len(claims.deals)
        if name := settings.get("deals"):
            try:
                asked = Deals([parse_span(name)])
            except InputError as error:
                yield f"The `deals` of {agent} are damaged: {error}."
                continue
            played = (claims.deals[opening] for opening in games)
            strays = sum(not deal or asked.index(deal.first_name) is None for deal in played)
            if strays:
                yield f"{strays:,} games of {agent} are not of its deals, {without_keys(name)}."
            wanted = max(wanted, len(asked) + strays)
        wanted = max(wanted, settings.get("count", 0))
        if len(games) < wanted:
            yield f"{wanted - len(games):,} of {wanted:,} deals are missing for {agent}."
    is_declared = claims.is_a_persons or all("count" in each for each in claims.settings.values())
    if not is_declared and len(deals.spans) > 1 and None not in claims.deals.values():
        gap = deals.spans[0].name(deals.spans[0].numbers.stop)
        yield f"Deals are missing, or were picked: the first gap is at deal {gap}."


def _plan(claims: Claims, agent: str, rules: Rules, is_whole: bool) -> LuckPlan:
    if rules.mode != "standard":
        return LuckPlan(False, False, left_out=f"mode {rules.mode} hides no card")
    if agent in claims.winnable_only and agent != SOLVER:
        return LuckPlan(True, False, True, "only winnable deals were played")
    if HELPED in claims.left_out:
        return LuckPlan(left_out="some games had help")
    if agent == SOLVER:
        return LuckPlan(left_out="it sees every card")
    is_named = None not in claims.deals.values()
    return LuckPlan(True, is_named, left_out="" if is_whole else "deals were picked or are missing")


def verify(
    path: PathLike,
    *,
    game: str | None = None,
    mode: str | None = None,
    max_states: int | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    **house_rules: Unpack[HouseRules],
) -> Verification:
    """Check a file of rows from anyone. None of their code is run.

    It replays every game, checks each deal's cards and verdict, looks for missing and repeated
    deals, and flags a player that is too lucky to be fair. A game that fails counts as lost.

    Args:
        path: A `.jsonl` file from `evaluate` or `play`.
        game: For a file with games of several rules, the ones to check. By default, the commonest.
        mode: Likewise.
        max_states: The solver's limit for each deal. By default the file's, up to 100,000.
        workers: Processes to use. All cores by default.
        cluster: The address of a Dask scheduler, to use in place of local processes.
        **house_rules: Likewise: `empty_column`, `foundation_returns` and `face_down`.
    """
    path, named = (
        as_path("path", path),
        rules_of(game or "russian", mode or "standard", **house_rules),
    )
    rules = next(iter(rules_among(_rules_in(path), named, game, mode, **house_rules)), named)
    claims = Claims(path, rules)
    notes = [f"Left out: {count:,} games {reason}." for reason, count in claims.left_out.items()]
    problems = claims.problems + [
        f"{fault}: {first}" + f", and {len(others):,} more" * bool(others) + "."
        for fault, (first, *others) in claims.faults.items()
    ]
    if not claims.games:
        raise InputError(" ".join([f"{path} has no game of {rules} to check.", *notes, *problems]))
    openings = sorted(claims.deals, key=lambda opening: _in_order(claims.deals[opening]))
    deals = deal_list(
        claims.deals[opening] or exact_position(rules, opening) for opening in openings
    )
    problems += _gaps(claims, deals)
    if not (is_run := is_a_run(deals, claims.is_a_persons)):
        notes.append("The deals are not one run, so nothing shows that they were not picked.")
    agents, settings = list(claims.games), next(iter(claims.settings.values()))
    if max_states is None:
        max_states = min(settings.get("max_states", CEILING_STATES), CEILING_STATES)
    job = Job(
        rules,
        max_states,
        [
            PlayerSpec(agent, None, effort=own.get("effort"), recording=Recording({}, agent))
            for agent, own in zip(agents, map(claims.settings.__getitem__, agents), strict=True)
        ],
        settings.get("seed", 0),
        bool(claims.winnable_only) and not claims.is_a_persons,
        resign=settings.get("resign"),
        luck=[_plan(claims, agent, rules, is_run and not problems) for agent in agents],
    )
    known = [
        {index: games.get(opening, FORFEITED) for index, opening in enumerate(openings)}
        for games in claims.games.values()
    ]
    outcomes = run_job(job, deals, Workers(workers, cluster), known=known)
    misjudged = [
        name
        for name, opening, verdict in zip(deals, openings, outcomes.verdicts, strict=True)
        if {"won", "lost"} <= {VERDICTS[verdict], *claims.verdicts[opening]}
    ]
    if misjudged:
        problems.append(
            f"The `verdict` is wrong for {len(misjudged):,} deals, such as {misjudged[0]}."
        )
    return Verification(job, _methods(agents), deals, outcomes, problems, notes)
