"""Notation, and files as people save them."""
