"""Draws sequences of steps, and shortens one that fails.

They are drawn first and played afterwards, because playing one takes a second. Hypothesis follows each
example with several near copies, and its shrinker makes hundreds of tries, which is too slow at that price.
"""

from difflib import SequenceMatcher

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from tests.resilience.scenario.steps import KINDS

_ALWAYS = ("send", "wait")


@st.composite
def _sequences(draw):
    """Each sequence has only some kinds of step, so that those come often enough to meet."""
    others = [name for name, (weight, _) in KINDS.items() if name not in _ALWAYS for _ in range(weight)]
    names = {*_ALWAYS, *draw(st.lists(st.sampled_from(others), min_size=5, max_size=12))}
    if "pause" in names:
        names.add("resume")
    weighted = [name for name in sorted(names) for _ in range(KINDS[name][0])]
    step = st.sampled_from(weighted).flatmap(lambda name: KINDS[name][1])
    return draw(st.lists(step, min_size=25, max_size=45))


def distinct_sequences(number, count):
    """Returns `count` sequences that differ well from each other. The same number gives the same ones."""
    kept = {}

    @seed(number)
    @settings(
        max_examples=8 * count,
        phases=[Phase.generate],
        suppress_health_check=[HealthCheck.too_slow, HealthCheck.large_base_example],
    )
    @given(_sequences())
    def keep(sequence):
        written = tuple(map(repr, sequence))
        is_varied = len(set(written)) > len(written) / 2
        if is_varied and all(SequenceMatcher(None, written, each).ratio() < 0.5 for each in kept):
            kept[written] = sequence

    keep()
    assert len(kept) >= count
    return list(kept.values())[:count]


def shortened(sequence, fails):
    """Leaves out runs of steps, and then single steps, for as long as the rest still fails."""
    for size in (8, 3, 1):
        for first in reversed(range(0, len(sequence), size)):
            if fails(rest := sequence[:first] + sequence[first + size :]):
                sequence = rest
    return sequence
