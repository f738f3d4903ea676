"""Players, evaluation and training for yukon-env."""
