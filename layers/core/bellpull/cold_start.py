"""Spares a new container work that gains nothing, from its first import to its first reply."""

import gc
import os

_OBJECTS_TO_START = 500_000  # more than starting makes, and still a bound on a long first invocation

_usual_thresholds: list[tuple[int, int, int]] = []


def begin() -> None:
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"  # the layer has none, and the search opens every package
    # Nearly all that imports make lives for good, so collecting garbage meanwhile finds none.
    _usual_thresholds.append(gc.get_threshold())
    gc.set_threshold(_OBJECTS_TO_START)


def end() -> None:
    """Does nothing, unless `begin` came before."""
    if _usual_thresholds:
        gc.freeze()  # later collections pass over all that is there now
        gc.set_threshold(*_usual_thresholds.pop())
