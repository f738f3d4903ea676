"""The code that `fixtures/subclass-run-format-2` names."""

from yukon_agents.policies import HybridPolicy


class Mine(HybridPolicy):
    pass
