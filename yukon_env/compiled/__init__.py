"""The tools of compiled code. Nothing here knows about cards."""
