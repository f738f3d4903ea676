"""The search that `search` and `planner` share."""

from yukon_agents.players.planning.determinisation import draw_card, largest, sample_wins
from yukon_agents.players.planning.exploring import state_value
from yukon_agents.players.planning.following import (
    LONGEST_PLAN,
    FollowingPlayer,
    line_to,
    line_to_a_win,
)
from yukon_agents.players.planning.lookahead import DRAWS, Lookahead
from yukon_agents.players.planning.tree import Tree, begin, expand, is_leaf, new_tree
from yukon_agents.players.planning.values import outcomes_of, values_of
