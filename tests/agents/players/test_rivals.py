"""The fixed set of rival leaves, and the script that makes it and judges networks on it."""

import json
import runpy

import numpy as np
import pytest
from helpers import ROOT

SCRIPT = runpy.run_path(str(ROOT / "benchmarks" / "rivals.py"))


def test_the_noise_of_the_rollouts_does_not_count_as_error():
    rng, true = np.random.default_rng(0), np.array([0.5, 0.4, 0.3])
    turns = [{"rollouts": 64, "wins": rng.binomial(64, true, (2, 3))} for _ in range(4000)]
    for values, error, gain in ((true + 0.2, 0, 0.1), (true[::-1], 0.04, -0.1)):
        found = np.mean([SCRIPT["score"](values, turn) for turn in turns], axis=0)
        assert found[0] == pytest.approx(error, abs=1e-3)
        assert found[1] == pytest.approx(gain, abs=3e-3)


@pytest.mark.slow
def test_the_script_makes_the_stored_set():
    made, stored = next(SCRIPT["made"]()), json.loads(SCRIPT["RIVALS"].read_text().split("\n")[0])
    assert (made["position"], made["lines"]) == (stored["position"], stored["lines"])
    # Another kind of processor may round a close move the other way.
    assert np.abs(np.subtract(made["wins"], stored["wins"])).max() <= 2
