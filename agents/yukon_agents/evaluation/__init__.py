"""Playing and solving lists of deals, and reporting the results."""
