"""The rules that let the search skip positions: why each loses no win, and what it needs.

`no_returns` never takes a card back from a foundation. It needs a game in which that cannot help,
and `Rules.returns_help` has the argument.

`safe_moves` tries nothing else when a card that nothing more can be put on can go home. It needs
the same, as a card that is home must stay out of play; `is_safe_home` has the argument.

`deadlock` stops where some card cannot go home even in the relaxation. It holds in every game.
Where returns cannot help, as in Alaska, the relaxation leaves them out, so there `deadlock` relies
on the argument for `no_returns`, even when that rule is switched off.

`twins` takes a position that a short search has not decided to the relaxed game of `twins.py`,
which has the argument. It too relies on that for `no_returns`. It saves nothing unless cards have
two parents, and only kings may fill an empty column.
"""

from collections.abc import Collection

from yukon_env.compiled import inline
from yukon_env.engine import KINGS, ONE_PARENT, RETURNS_HELP, TO_EMPTY, State
from yukon_env.errors import InputError, one_of, quoted

RULES = ("deadlock", "safe_moves", "no_returns", "twins")
DEADLOCK, SAFE_MOVES, NO_RETURNS, TWINS = (1 << index for index in range(len(RULES)))
ALL_RULES = (1 << len(RULES)) - 1
_NEED_USELESS_RETURNS = SAFE_MOVES | NO_RETURNS
# Indexed [Rules.code].
HAS_TWINS = ~ONE_PARENT & ~RETURNS_HELP & (TO_EMPTY == KINGS)


@inline
def sound_rules(state: State) -> int:
    """The pruning rules whose needs this game meets."""
    return ALL_RULES & ~_NEED_USELESS_RETURNS if RETURNS_HELP[state.rules] else ALL_RULES


def pruning_bits(without: Collection[str]) -> int:
    """The pruning rules to use, given those to switch off."""
    if isinstance(without, str) or not isinstance(without, Collection):
        raise InputError(f"without takes a list of rules, such as [{quoted(without)}]")
    bits = ALL_RULES
    for given in without:
        name = one_of("pruning rule", given, (*RULES, "all"))
        bits &= 0 if name == "all" else ~(1 << RULES.index(name))
    return bits
