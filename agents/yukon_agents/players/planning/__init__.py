"""The search that `search` and `planner` share."""
