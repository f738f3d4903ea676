"""What is made from games and runs: hints, replays, datasets and charts."""
