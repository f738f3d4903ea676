import copy

import torch

from yukon_agents.networks.soap import Soap

ADAM = {"betas": (0.9, 0.99), "weight_decay": 0.1}


def descend(parameter, optimizer, loss, steps):
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = 0.01 * (1 - step / steps)
        optimizer.zero_grad()
        loss(parameter).backward()
        optimizer.step()
    return loss(parameter).item()


def test_a_vector_gets_plain_adamw():
    ours, theirs = (torch.linspace(-1, 2, 7).requires_grad_() for _ in range(2))
    descend(ours, Soap([ours], weight_decay=0.1), lambda w: (w**4).sum(), 30)
    descend(theirs, torch.optim.AdamW([theirs], **ADAM), lambda w: (w**4).sum(), 30)
    torch.testing.assert_close(ours, theirs)


def test_it_fits_inputs_that_are_alike_far_sooner_than_adam():
    generator = torch.Generator().manual_seed(0)
    inputs = 3 + 0.1 * torch.randn(2, 200, 12, generator=generator)
    targets = inputs @ (0.3 * torch.randn(2, 12, 5, generator=generator))

    def error(make):
        weights = torch.zeros(2, 12, 5, requires_grad=True)
        return descend(
            weights, make([weights]), lambda w: (inputs @ w - targets).square().mean(), 300
        )

    adam = error(lambda weights: torch.optim.AdamW(weights, **ADAM))
    assert error(lambda weights: Soap(weights, weight_decay=0.1)) < adam / 5


def test_its_state_is_all_that_it_needs_to_go_on():
    def loss(weights):
        return (weights.cumsum(0).cumsum(1) - 1).square().mean()

    whole = torch.zeros(1100, 3, requires_grad=True)
    first = Soap([whole])
    descend(whole, first, loss, 15)
    resumed = whole.detach().clone().requires_grad_()
    second = Soap([resumed])
    second.load_state_dict(copy.deepcopy(first.state_dict()))
    assert descend(whole, first, loss, 15) == descend(resumed, second, loss, 15)
    assert "rows_basis" not in first.state[whole]
