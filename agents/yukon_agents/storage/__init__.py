"""The files that are kept: settings, checkpoints, run folders and result rows."""
