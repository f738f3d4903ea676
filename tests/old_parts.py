"""The code that runs and models in `fixtures/` name."""

from torch import nn

from yukon_agents.policies import HybridPolicy


class Mine(HybridPolicy):
    pass


class Small(nn.Module):
    encoder = "observation"

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(163, 2), nn.Linear(2, 418))

    def forward(self, observations, masks):
        outputs = self.layers(observations / 52)
        return outputs[:, :417].masked_fill(~masks, -1e9), outputs[:, 417]
