"""Defaults. Help shows them, so this module imports nothing."""

SOLVE_STATES = 3_000_000
CEILING_STATES = 100_000
PLAY_FILE, PLAY_PORT = "my-games.jsonl", 8752
# Enough deals to tell players apart. Russian needs more, as few of its deals can be won.
USUAL_DEALS = {"russian": 20_000, "alaska": 2_000, "yukon": 2_000}
QUICK_BENCHMARK = {"russian": 4_000, "alaska": 300, "yukon": 300}
FULL_BENCHMARK = {"russian": 100_000, "alaska": 5_000, "yukon": 5_000}
# Games whose benchmark leaves out the deals that are proved lost, which are most of them.
MOSTLY_LOST = {"russian"}
