"""Episodes, and their Gymnasium adapters."""

from yukon_env.envs.episodes import MAX_GAMES, Episodes
from yukon_env.envs.presenting import METADATA, checked_render_mode, draw, info_name
from yukon_env.envs.single import SolitaireEnv
from yukon_env.envs.stepping import STEP_LIMIT, Autoreset, Step
from yukon_env.envs.vector import SolitaireVectorEnv
