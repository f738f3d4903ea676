"""Games in progress, and their Gymnasium adapters."""

from yukon_env.envs.batch import MAX_GAMES, Batch, Step
from yukon_env.envs.episode import ENDS, STEP_LIMIT, Autoreset, End
from yukon_env.envs.presenting import METADATA, checked_render_mode, draw, info_name
from yukon_env.envs.single import SolitaireEnv
from yukon_env.envs.vector import SolitaireVectorEnv
