"""Training runs. Importing a learner imports torch."""
