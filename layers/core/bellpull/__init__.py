"""Bellpull: one call in, and each person is told once."""
