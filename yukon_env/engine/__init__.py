"""Cards, rules, positions, moves and deals."""
