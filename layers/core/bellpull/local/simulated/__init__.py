"""Providers simulated where a request would go on the wire: the real one is built, the real reply parsed."""

from bellpull.local.simulated.identifiers import with_local_identifiers
from bellpull.local.simulated.providers import SimulatedProviders

__all__ = ["SimulatedProviders", "with_local_identifiers"]
