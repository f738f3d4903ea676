"""A planner's network of format 1 is a hybrid network with no layers, and no policy."""

import numpy as np

from yukon_agents.networks.hybrid import shapes_of
from yukon_agents.networks.hybrid.layers import OTHER, SUM_SCALE
from yukon_agents.storage.checkpoint import Arrays

_WIDTH = 32


def is_format_1(weights: Arrays) -> bool:
    return "card_words" in weights


def upgraded(weights: Arrays) -> Arrays:
    """The weights as today's format holds them. They give the same chances."""
    if not is_format_1(weights):
        return weights
    new = {name: np.zeros(shape, np.float32) for name, shape in shapes_of(_WIDTH, 0).items()}
    try:
        new["critic"][: 4 * _WIDTH] = weights["hidden_weight"] / SUM_SCALE
        new["value"][:, :OTHER] = weights["head_weight"][:, :OTHER]
        new["value_bias"][:OTHER] = weights["head_bias"][:OTHER]
        return new | {
            "embeddings": weights["card_words"],
            "group_embeddings": np.vstack([weights["pile_words"], weights["suit_words"]]),
            "summaries": np.stack([weights["pile_weight"], weights["suit_weight"]]) / SUM_SCALE,
            "critic_bias": weights["hidden_bias"],
        }
    except (KeyError, IndexError, ValueError):
        return weights  # Whoever reads them says that they do not fit.
