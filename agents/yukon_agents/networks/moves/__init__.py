"""The move-scoring network."""
