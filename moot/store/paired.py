"""The interval and the test for a difference between two settings, from one pair for each case."""

import math
import sys
from collections.abc import Callable, Sequence
from fractions import Fraction
from statistics import fmean
from typing import NamedTuple

from moot.store.statistics import Z_95

MCNEMAR = "exact McNemar test"
SIGN_FLIP = "exact sign-flip test"
SAMPLED_SIGN_FLIP = "sign-flip test with 19,999 seeded draws"
TANGO = "Tango score interval"
ADJUSTED_WALD = "Bonett-Price adjusted Wald interval on the cases' means"

_DRAWS = 19_999
_MOST_EXACT_WORK = 200_000_000
"""Additions of one array element to another, which is a fraction of a second."""
_MOST_TOTALS = 2_000_000


class Estimate(NamedTuple):
    difference: float
    low: float
    high: float
    p: float
    interval: str
    test: str


def estimate(pairs: Sequence[tuple[Fraction, Fraction]]) -> Estimate:
    """Each pair is one case's mean outcome, before and after. There must be at least one."""
    changes = [after - before for before, after in pairs]
    mean = float(sum(changes) / len(changes))
    p, test = sign_flip(changes)
    if all(value in (0, 1) for pair in pairs for value in pair):
        low, high = tango(changes.count(Fraction(1)), changes.count(Fraction(-1)), len(changes))
        # On changes of one size, flipping signs is McNemar's test.
        return Estimate(mean, low, high, p, TANGO, MCNEMAR)
    low, high = adjusted_wald(changes)
    return Estimate(mean, min(low, mean), max(high, mean), p, ADJUSTED_WALD, test)


def tango(rose: int, fell: int, n: int) -> tuple[float, float]:
    """The differences that a score test does not reject (Tango, 1998)."""

    def is_plausible(difference: float) -> bool:
        linear = (2 * n - rose + fell) * difference - rose - fell
        root = math.sqrt(max(0, linear**2 + 8 * n * fell * difference * (1 - difference)))
        likeliest_fall = (root - linear) / (4 * n)
        variance = n * (2 * likeliest_fall + difference * (1 - difference))
        return (rose - fell - n * difference) ** 2 <= Z_95**2 * variance

    seen = (rose - fell) / n
    return _edge(is_plausible, seen, -1), _edge(is_plausible, seen, 1)


def _edge(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    for _ in range(45):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return inside


def adjusted_wald(changes: Sequence[Fraction]) -> tuple[float, float]:
    """Two imagined cases are added, one that rose fully and one that fell fully (Bonett and
    Price, 2012). So the interval has a width even when every real case changed alike."""
    values = [*map(float, changes), 1.0, -1.0]
    centre = fmean(values)
    spread = Z_95 * math.sqrt(fmean((value - centre) ** 2 for value in values) / len(values))
    return max(-1.0, centre - spread), min(1.0, centre + spread)


def sign_flip(changes: Sequence[Fraction]) -> tuple[float, str]:
    """The chance of a total as far from zero, if each change could as well have gone the other
    way. It comes with the name of the method."""
    unit = math.lcm(*(change.denominator for change in changes))
    steps = [int(change * unit) for change in changes if change]
    if sum(steps) == 0:
        return 1.0, SIGN_FLIP
    common = math.gcd(*steps)
    sizes = sorted(abs(step) // common for step in steps)
    lesser = (sum(sizes) - abs(sum(steps)) // common) // 2
    if sizes[-1] == 1 or (lesser < _MOST_TOTALS and lesser * len(sizes) < _MOST_EXACT_WORK):
        p = 2 * _chance_of_at_most(lesser, sizes)
        return min(1.0, max(p, sys.float_info.min)), SIGN_FLIP
    return _sampled(sorted(float(change) for change in changes if change)), SAMPLED_SIGN_FLIP


def _chance_of_at_most(limit: int, sizes: Sequence[int]) -> float:
    """That the sizes which a fair coin picks add up to no more than the limit."""
    import numpy

    chances = numpy.zeros(limit + 1)
    chances[0] = 1
    for size in sizes:
        if size <= limit:
            chances[size:] = chances[size:] + chances[:-size]
        chances /= 2
    return float(chances.sum())


def _sampled(changes: Sequence[float]) -> float:
    """What was seen counts as one of the draws, so the result is never zero."""
    import numpy

    generator = numpy.random.RandomState(0)  # numpy promises never to change this one's stream
    totals = numpy.zeros(_DRAWS)
    for change in changes:
        totals += change * (2 * generator.randint(2, size=_DRAWS) - 1)
    as_far = int((abs(totals) >= abs(math.fsum(changes)) - 1e-9).sum())
    return (as_far + 1) / (_DRAWS + 1)


def holm(p_values: Sequence[float]) -> list[float]:
    """Each p-value, corrected for there being several, in the order given."""
    corrected, highest = [1.0] * len(p_values), 0.0
    for rank, n in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - rank) * p_values[n])
        corrected[n] = min(1.0, highest)
    return corrected
