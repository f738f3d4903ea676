"""One game, to be looked at: a page or a GIF, with the solver's verdicts."""
