"""A player of your own: yukon evaluate --game alaska --agent examples.my_player:keep_going"""

import numpy as np
from numpy.typing import NDArray

from yukon_env.encodings import MOVE_FEATURES, move_features

LIKES = {
    "after.hopeless": -50,
    "from_foundation": -50,
    "safe_to_foundation": 20,
    "breaks_a_run": -10,
    "turns_a_card": 3,
    "after.misfit_moves": 2,
    "to_lower_neighbour": -2,
}
WEIGHTS = np.array([LIKES.get(name, 0) for name in MOVE_FEATURES])


def keep_going(observation: NDArray[np.uint8], mask: NDArray[np.bool_]) -> int:
    features, actions = move_features("alaska", observation, mask)
    offered = features[:, 0] == 1
    return int(actions[offered][np.argmax(features[offered] @ WEIGHTS)])
