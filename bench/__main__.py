"""`make bench`. docs/performance.md says what each figure means, and how it is found."""

import argparse
import json
import sys
from contextlib import redirect_stdout
from importlib import import_module
from typing import Any

from bellpull.costs.usage import Usage, record
from bench import hot_paths, large, rig
from infra.bundling import BundlingError

_OWN_RIGS = ("unkind", "cold_start", "dev_start", "live_bell", "ten_million")
_PARTS = (*hot_paths.PATHS, *_OWN_RIGS, *large.PARTS)
_SLOW = ("broadcast_paced", "unkind", *large.PARTS)
_RECORDED = (*(name for name in hot_paths.TARGETS if not name.endswith("_alone")), "sms", "push_alone")


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench", description="Measures Bellpull against its targets.")
    parser.add_argument("parts", nargs="*", help=f"run only these, of: {', '.join(_PARTS)}")
    parser.add_argument("--json", action="store_true", help="print the figures as one JSON object")
    parser.add_argument("--seed", type=int, default=1, help="changes the people and the messages")
    parser.add_argument("--large", action="store_true", help=f"add the slow parts: {', '.join(_SLOW)}")
    parser.add_argument("--record", action="store_true", help="keep the counts for `bellpull plan`")
    options = parser.parse_args()
    if unknown := [part for part in options.parts if part not in _PARTS]:
        parser.error(f"there is no part {unknown[0]}; choose from {', '.join(_PARTS)}")
    options.parts = options.parts or [part for part in _PARTS if options.large or part not in _SLOW]
    return options


def _measure(options: argparse.Namespace) -> dict[Any, dict[str, Any]]:
    """Returns the figures, keyed by the module whose `show` prints them."""
    results = {}
    for module, parts in ((hot_paths, hot_paths.PATHS), (large, large.PARTS)):
        if chosen := [part for part in parts if part in options.parts]:
            with rig.started(options.seed) as started:
                results[module] = module.run(started, options.seed, chosen)
    if options.record:
        found = results.get(hot_paths, {})
        record({name: Usage(**found[name]["usage"]) for name in _RECORDED if name in found})
    for module in (import_module(f"bench.{name}") for name in _OWN_RIGS if name in options.parts):
        try:
            results[module] = module.run(options.seed)
        except BundlingError as error:  # such as no Python of Lambda's version, which no other part needs
            print(f"{module.__name__} is left out. {error}")
    return results


def main() -> None:
    options = _options()
    with redirect_stdout(sys.stderr):
        results = _measure(options)
    if options.json:
        figures = results.pop(hot_paths, {})
        print(
            json.dumps(
                figures | {module.__name__.rpartition(".")[2]: each for module, each in results.items()}
            )
        )
    else:
        for module, result in results.items():
            module.show(result)
            print()


if __name__ == "__main__":
    main()
