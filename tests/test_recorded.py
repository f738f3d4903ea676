"""Networks, players, saved models and environments still give what release 0.3 gave."""

import json

import pytest
from helpers import FIXTURES
from recorded import MEASURES

RECORDED = json.loads((FIXTURES / "recorded-0.3.json").read_text())


@pytest.mark.parametrize("name", RECORDED)
def test_it_gives_what_was_recorded(name):
    expected = RECORDED[name]
    if name.startswith("predictions"):
        expected = pytest.approx(expected, abs=2e-5)
    assert MEASURES[name]() == expected
