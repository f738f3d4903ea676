"""The planner's network."""
