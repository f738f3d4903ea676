"""Time and peak memory of whole processes, at the usual size and at ten times that."""

import sys
import tempfile

from timing import YUKON, compare, run

STEPPING = """
import sys, gymnasium, yukon_env
envs = gymnasium.make_vec("RussianSolitaire-v1", int(sys.argv[1]))
info = envs.reset(seed=0)[1]
for _ in range(3000):
    info = envs.step(info["action_mask"].argmax(1))[-1]
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        one = ["--workers", "1"]
        rows = [*one, "--out", f"{folder}/{{}}.jsonl", "--deals", "0:{}"]
        train = [*one, "--run", f"{folder}/{{}}", "--test-deals", "100", "--steps", "{}"]
        for what, size, command in [
            ("games in a batch", 1024, [sys.executable, "-c", STEPPING, "{}"]),
            ("deals solved", 30_000, [*YUKON, "solve", *rows]),
            ("deals played", 10_000, [*YUKON, "evaluate", "--agent", "greedy", *rows]),
            ("training steps", 100_000, [*YUKON, "train", *train]),
        ]:
            # The first, tiny run leaves the kernels compiled.
            sizes = (size // 1000 + 1, size, 10 * size)
            _, small, large = (run([word.format(n) for word in command]) for n in sizes)
            compare(f"{10 * size:,} {what}, time", large[0], small[0], "s")
            compare(f"{10 * size:,} {what}, memory", large[1], small[1], "MB")


if __name__ == "__main__":
    main()
