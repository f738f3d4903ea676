"""Games in progress, and their Gymnasium adapters."""
