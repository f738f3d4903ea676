"""Forms of the observation that networks learn from more easily. NumPy in, NumPy out."""

from yukon_env.encodings.features import (
    FEATURE_SIZES,
    MOVE_FEATURES,
    describe_move,
    describe_moves,
    describe_offered,
    describe_position,
    move_features,
)
from yukon_env.encodings.flat import ONE_HOT_SIZE, one_hot
from yukon_env.encodings.forms import ENCODINGS, Encoded, encode, encoding_of, rules_in, spaces_of
from yukon_env.encodings.observation import (
    COUNTS,
    OBSERVATION_HIGH,
    OBSERVATION_SIZE,
    checked_observations,
    fingerprint,
    observe,
    observe_card,
)
from yukon_env.encodings.outlook import OUTLOOK_SIZES
from yukon_env.encodings.views import (
    Batched,
    Views,
    checked_masks,
    observed,
    offer_opening_moves,
    offered_count,
    read_views,
    shown_views,
)

__all__ = ["MOVE_FEATURES", "ONE_HOT_SIZE", "move_features", "one_hot"]
