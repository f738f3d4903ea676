"""The rules that let the search skip positions, each with why it loses no win.

`deadlock`: stop at a position where some card cannot go home even in the relaxed game of
`yukon_env.engine.relaxation`, which allows every real line of play.

`safe_moves`: see `is_safe_home`.

`no_returns`: never take a card back from an Alaska foundation. Its lower neighbour is home, so it
can only land on its higher one (a King, in an empty column), and only further returned cards can
land on it. Such cards take nothing and only cover others, so a win that uses them is still a win
with them left at home.
"""

RULES = ("deadlock", "safe_moves", "no_returns")
DEADLOCK, SAFE_MOVES, NO_RETURNS = (1 << index for index in range(len(RULES)))
ALL_RULES = DEADLOCK | SAFE_MOVES | NO_RETURNS
