"""A researcher's simplest parts, for timing. They work in every release."""

from stable_baselines3.common.callbacks import BaseCallback

from yukon_agents.policies import HybridPolicy


class Mine(HybridPolicy):
    pass


class Logging(BaseCallback):
    def _on_step(self) -> bool:
        self.logger.record("mine/x", 1.5)
        return True
