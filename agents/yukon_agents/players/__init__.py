"""The fair players, one to a file. `loading` finds them by name."""
