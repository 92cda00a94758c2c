"""Every route, console page and command, and the bulk work, on small inputs and on large ones."""

import sys
from random import Random
from typing import Any

from bench.large.bulk import digests, imports, topics
from bench.large.growth import routes
from bench.rig import BenchRig

PARTS = {part.__name__: part for part in (routes, digests, imports, topics)}


def run(rig: BenchRig, seed: int, only: list[str]) -> dict[str, Any]:
    results = {}
    for part in only:
        for name, row in PARTS[part](rig, Random(seed)):
            print(name, row, file=sys.stderr, flush=True)  # the whole run is long
            results[name] = row
    return results


def show(results: dict[str, Any]) -> None:
    """Where a figure has several values, they are for the sizes of `growth.SIZES`."""

    def shown(value: float | list[float]) -> str:
        return " ".join(f"{each:<7g}" for each in (value if isinstance(value, list) else [value]))

    for name, row in results.items():
        print(f"{name:72}", *(f"{figure} {shown(value)}" for figure, value in row.items()))
