import math

import numpy as np
import pytest

import yukon_agents as agents
from yukon_agents.evaluation.statistics import mcnemar, over_seeds_and_deals, paired, wilson


def test_intervals_match_published_values():
    # Newcombe (1998), examples of the score method.
    assert wilson(81, 263) == pytest.approx([0.2553, 0.3662], abs=1e-4)
    assert wilson(0, 20) == pytest.approx([0, 0.1611], abs=1e-4)
    # With many trials it is the usual interval for paired proportions.
    assert paired(600, 400, 10_000) == pytest.approx([0.0138, 0.0262], abs=1e-4)


def test_the_paired_p_value_is_mcnemars_exact_test():
    assert mcnemar(9, 2) == pytest.approx(2 * sum(math.comb(11, k) for k in range(3)) / 2**11)
    assert mcnemar(0, 0) == mcnemar(4, 4) == 1
    assert mcnemar(50_300, 49_700) == pytest.approx(0.0582, abs=2e-4)
    report = agents.evaluate(["greedy", "random"], deals="0:900", workers=1)
    greedy, random = report.won.values()
    expected = mcnemar((greedy & ~random).sum(), (random & ~greedy).sum())
    assert report.to_dict()["differences"][0]["p_value"] == expected


@pytest.mark.parametrize("seeds", [2, 3])
@pytest.mark.parametrize("seed_spread", [0, 0.04])
@pytest.mark.slow
def test_the_interval_over_seeds_and_deals_covers_the_truth(seeds, seed_spread):
    rng, trials, covered, alarms, widths = np.random.default_rng(0), 1500, 0, 0, []
    for _ in range(trials):
        by_deal = rng.uniform(0.2, 0.8, 2000)
        won = rng.random((seeds, 2000)) < by_deal + rng.normal(0, seed_spread, (seeds, 1))
        low, high = over_seeds_and_deals(won)[0]
        (least, most), p_value = over_seeds_and_deals(won, rng.random((1, 2000)) < by_deal)
        assert (p_value < 0.05) == (not least <= 0 <= most)
        covered, alarms = covered + (low < 0.5 < high), alarms + (p_value < 0.05)
        widths.append(high - low)
    assert covered >= 0.94 * trials
    assert alarms <= 0.06 * trials
    assert seeds == 2 or np.median(widths) < (0.2 if seed_spread else 0.05)
