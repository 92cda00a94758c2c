"""Lambda imports this before any handler."""

from bellpull import cold_start

cold_start.begin()
