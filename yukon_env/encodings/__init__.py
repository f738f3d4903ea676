"""Forms of the observation that networks learn from more easily. NumPy in, NumPy out."""

from yukon_env.encodings.encoders import (
    ENCODERS,
    as_inputs,
    encode,
    input_type,
    move_features,
    one_hot,
)
from yukon_env.encodings.features import FEATURE_SIZES, MOVE_FEATURES, NO_ACTION, describe_moves
from yukon_env.encodings.observation import (
    COUNTS,
    OBSERVATION_HIGH,
    OBSERVATION_SIZE,
    ONE_HOT_SIZE,
    observe,
    observed,
    show,
)
from yukon_env.encodings.outlook import OUTLOOK_SIZES
from yukon_env.encodings.reading import checked_masks, checked_observations, given_games, read_games
from yukon_env.encodings.spaces import SPACE_ENCODERS, Shown, encoder_of, rules_in, spaces_of

__all__ = ["MOVE_FEATURES", "ONE_HOT_SIZE", "encode", "move_features", "one_hot"]
