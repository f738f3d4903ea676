"""From what a user passes to the rules, the players and the deals of a job."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias, Unpack

from yukon_agents.evaluation.luck import LuckPlan
from yukon_agents.evaluation.summary import Methods
from yukon_agents.players.loading import PlayerFinder, PlayerSource, PlayerSpec, recorded_file
from yukon_agents.players.recorded import FRESH_DEALS, rules_in_file
from yukon_agents.storage.files import PathLike, as_path
from yukon_agents.storage.results import exact_position
from yukon_env.deal_lists import Deals, DealSource, deal_list, rules_for
from yukon_env.engine import HouseRules, Rules
from yukon_env.errors import InputError, quoted, warn
from yukon_env.position import Position
from yukon_env.text import Span, one_line

_MOST_LAID_OUT = 10_000

Players: TypeAlias = (
    "PlayerSource | Sequence[PlayerSource] | Mapping[str, PlayerSource | Sequence[PlayerSource]]"
)


def chosen_deals(
    deals: DealSource | None, file: PathLike | None, count: int | None, usual: int | None = None
) -> Deals:
    """With a `usual` count, no deals at all means that many `test` deals."""
    if deals is None and file is None and usual:
        return deal_list("test", usual if count is None else count)
    if (deals is None) == (file is None):
        raise InputError("give the deals with either --deals or --file")
    return deal_list(as_path("file", file) if deals is None else deals, count)


def membership(deals: Deals, rules: Rules) -> Callable[[Span | None, str], bool]:
    """Whether a game, by its deal and its opening's text, is of one of the deals.

    Games are matched by their cards, as a name such as `file:1` stands for any. Only in a list that
    is too long to lay out is a numbered deal known by its number.
    """
    is_short = len(deals) <= _MOST_LAID_OUT
    spans = [span for span in deals.spans if is_short or span.is_given]
    laid_out = Deals(spans, deals.packed())
    openings = {one_line(layout) for layout in laid_out.layouts(rules)}

    def holds(deal: Span | None, opening: str) -> bool:
        if not is_short and deal and not deal.is_given and deals.index(deal.first_name) is not None:
            return True
        return opening in openings

    return holds


def deals_for(
    players: Sequence[PlayerSpec],
    rules: Rules,
    deals: DealSource | None,
    file: PathLike | None,
    count: int | None,
    usual: int | None = None,
) -> Deals:
    """With recorded players, only the deals that they all played; by default, all of those."""
    recordings = [player.recording.games for player in players if player.recording]
    if not recordings:
        return chosen_deals(deals, file, count, usual).played_as(rules)
    wanted = None if deals is file is None else membership(chosen_deals(deals, file, count), rules)
    items: list[Span | Position] = []
    for opening, (deal, _) in recordings[0].items():
        is_wanted = wanted is None or wanted(deal, opening)
        if is_wanted and all(opening in games for games in recordings):
            position = exact_position(rules, opening)
            if deal is None or deal.is_given:
                items.append(position)
            elif Position(deal_list([deal]).states(rules), rules) == position:
                items.append(deal)
            else:
                name = deal.first_name
                raise InputError(f"the position that is recorded for deal {name} is not that deal")
    if not items:
        raise InputError("none of these deals was played by every recorded player")
    return deal_list(items, None if wanted else count)


def _listed(sources: object) -> list[PlayerSource]:
    listed: list[Any] = list(sources) if isinstance(sources, list | tuple) else [sources]
    if not listed:
        raise InputError("a list of players is empty")
    return listed


def _named_seeds(players: Players, finder: PlayerFinder) -> Iterator[tuple[str, list[PlayerSpec]]]:
    named = (
        players.items() if isinstance(players, Mapping) else [(None, p) for p in _listed(players)]
    )
    for name, sources in named:
        if not isinstance(name, str | None) or (name is None and isinstance(sources, list | tuple)):
            raise InputError(f"name each method in a dict, such as {{'mine': {quoted(sources)}}}")
        if not isinstance(sources, list | tuple) and recorded_file(sources):
            for spec in (held := finder.recorded(sources)):
                label = (
                    f"{name}:{spec.recording.agent}" if spec.recording and len(held) > 1 else name
                )
                yield label if name and label else spec.name, [spec]
        else:
            seeds = [finder.find(source) for source in _listed(sources)]
            yield name or seeds[0].name, seeds


def find_players(players: Players, finder: PlayerFinder) -> tuple[list[PlayerSpec], Methods]:
    specs: list[PlayerSpec] = []
    methods: dict[str, list[int]] = {}
    for name, seeds in _named_seeds(players, finder):
        if name in methods:
            raise InputError(f"player {quoted(name)} is listed twice")
        if len({seed.sees_every_card for seed in seeds}) > 1:
            raise InputError(f"{quoted(name)} mixes the solver with fair players")
        methods[name] = list(range(len(specs), len(specs) + len(seeds)))
        for index, seed in enumerate(seeds):
            # A name that the user chose says nothing of which built-in player it stands for.
            identity = seed.identity or (seed.name if seed.name != name else "")
            label = f"{name}/{index}" if len(seeds) > 1 else name
            specs.append(seed._replace(name=label, identity=identity))
    if not specs:
        raise InputError("a list of players is empty")
    if finder.effort is not None and all(spec.effort is None for spec in specs):
        warn("effort has no effect, as none of these players searches")
    return specs, methods


def _sources(players: object) -> Iterator[object]:
    if isinstance(players, Mapping | list | tuple):
        for each in players.values() if isinstance(players, Mapping) else players:
            yield from _sources(each)
    else:
        yield players


def rules_among(
    held: list[Rules], rules: Rules, game: str | None, mode: str | None, **house_rules: object
) -> list[Rules]:
    """Those that agree with `rules` in each part that the user named."""
    named = [k for k, v in {"game": game, "mode": mode, **house_rules}.items() if v is not None]
    wanted: Mapping[str, object] = rules.options()
    return [each for each in held if all(dict(each.options())[k] == wanted[k] for k in named)]


def chosen_rules(
    players: object,
    deals: DealSource | None,
    count: int | None,
    game: str | None,
    mode: str | None,
    **house_rules: Unpack[HouseRules],
) -> tuple[Rules, DealSource | None]:
    """As `rules_for`, but a player's file of games fills in the rules that are not named."""
    rules, deals = rules_for(deals, count, game, mode, **house_rules)
    file = next(filter(None, map(recorded_file, _sources(players))), None)
    if not file or not file[0].is_file() or rules in (held := rules_in_file(file[0])):
        return rules, deals
    fitting = rules_among(held, rules, game, mode, **house_rules)
    if len(fitting) > 1:
        choices = "; ".join(map(str, fitting))
        raise InputError(f"{file[0]} has games of several rules, so name one: {choices}")
    return next(iter(fitting), rules), deals


def is_a_run(deals: Deals, may_be_fresh: bool) -> bool:
    """Whether they are consecutive deals, or else those that `yukon play` draws at random."""
    spans = [
        span
        for span in deals.spans
        if not (may_be_fresh and span.kind == "own" and span.numbers.start in FRESH_DEALS)
    ]
    return len(spans) <= 1 and not any(span.is_given for span in spans)


def why_no_luck(rules: Rules, deals: Deals, winnable_only: bool, may_be_fresh: bool) -> str:
    """Why luck is not zero on average in these games, or nothing if it is."""
    if rules.mode != "standard":
        return f"mode {rules.mode} hides no card"
    if winnable_only:
        return "only winnable deals were played"
    return "" if is_a_run(deals, may_be_fresh) else "these deals were picked, and are not one run"


def luck_plans(
    rules: Rules, players: Sequence[PlayerSpec], deals: Deals, winnable_only: bool, named: bool
) -> list[LuckPlan]:
    """`named` is whether the user named the deals, and did not leave them to a recording."""
    reasons = [player.recording.unfair for player in players if player.recording]
    if reason := next(filter(None, reasons), why_no_luck(rules, deals, winnable_only, not named)):
        warn(f"luck has no effect, as {reason}")
        return [LuckPlan(False, False, left_out=reason)] * len(players)
    return [LuckPlan(left_out="it sees every card" * player.sees_every_card) for player in players]
