"""`play`: a page on which a person plays the same deals as the agents."""
