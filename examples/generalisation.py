"""Train on 100 deals and on 10,000, and score on those and on others.

Add --tiny for a quick look.
"""

import sys

import yukon_agents as agents

STEPS, DEALS = (8_192, 10) if "--tiny" in sys.argv else (2_000_000, 2_000)

for size in (100, 10_000):
    pool = range(size)
    run = agents.train(
        game="alaska",
        deals=pool,
        steps=STEPS,
        validate_every=STEPS,  # So no unseen deal picks an earlier network.
        validation_deals=DEALS,
        closing="none",
    )
    for name, deals in (("its own", pool), ("unseen", "test")):
        count = min(size, DEALS) if deals is pool else DEALS
        report = agents.evaluate({"mine": run}, game="alaska", deals=deals, count=count)
        [agent] = report.to_dict()["agents"]
        low, high = agent["interval"]
        print(
            f"Trained on {size:,} deals, it wins {agent['win_rate']:.1%} "
            f"({low:.1%} to {high:.1%}) of {count:,} deals that are {name}"
        )
