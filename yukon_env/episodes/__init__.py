"""Games that are dealt, rewarded and ended, and what all the environments show of them."""

from yukon_env.episodes.batch import EPISODE_KERNELS, MAX_GAMES, Episodes
from yukon_env.episodes.presenting import (
    METADATA,
    autoreset_of,
    checked_render_mode,
    draw,
    info_name,
)
from yukon_env.episodes.stepping import STEP_LIMIT, Autoreset, Step
