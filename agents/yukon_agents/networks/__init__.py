"""One folder a network. Each folder's `NETWORK` is found by the folder's name."""

from yukon_agents.networks.base import Network, Prediction, TorchForm
from yukon_agents.networks.loading import (
    CUSTOM,
    SHIPPED,
    family_of,
    find_checkpoint,
    load_network,
    network_class,
    network_of,
    our_name,
    policy_names,
)
