"""The search that `search` and `planner` share."""

from yukon_agents.players.planning.determinisation import largest, sample_wins
from yukon_agents.players.planning.following import (
    LONGEST_PLAN,
    FollowingPlayer,
    line_to,
    line_to_a_win,
)
from yukon_agents.players.planning.lookahead import (
    Workspaces,
    chance_of,
    choose_leaf,
    explore,
    look_past,
    new_workspaces,
    solved_chance,
)
from yukon_agents.players.planning.tree import Tree, begin, expand, is_leaf, new_tree
