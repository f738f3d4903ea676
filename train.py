"""`python train.py ...` is `yukon train ...`."""

import sys

from yukon_agents.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
