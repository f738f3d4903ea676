import shutil
from pathlib import Path

import pytest
from helpers import FIXTURES


@pytest.mark.slow
def test_benchmark_gives_json_and_a_chart(yukon):
    result = yukon.json("benchmark --count 4 --effort 100 --max-states 2000 --workers 1 --to b.svg")
    assert [summary["game"] for summary in result["games"]] == ["russian", "alaska", "yukon"]
    assert [len(summary["agents"]) for summary in result["games"]] == [6, 6, 6]
    assert ["adjusted" in summary["agents"][0] for summary in result["games"]] == [
        False,
        True,
        True,
    ]
    assert "experts, as quoted" in Path("b.svg").read_text()


def test_a_first_format_benchmark_opens_with_its_own_players(yukon):
    shutil.copytree(FIXTURES / "benchmark-format-1", "rows")
    line = (
        "benchmark --game alaska --count 2 --effort 100 --max-states 3000 --rows rows --workers 1"
    )
    notice = yukon.notice(line)
    assert "Reusing the results of 2 of 2 deals" in notice
    assert "release 0.1's ppo and planner" in notice
    rows = Path("rows/alaska.jsonl")
    rows.write_text(unfinished := "".join(rows.read_text().splitlines(keepends=True)[:5]))
    assert "only that release can finish" in yukon.error(line)
    assert rows.read_text() == unfinished
