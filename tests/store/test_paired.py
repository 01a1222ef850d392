"""The paired intervals and tests, against scipy and statsmodels and by simulation."""

import random
from fractions import Fraction

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moot.store import paired
from moot.store.paired import estimate, holm, sign_flip, tango

stats = pytest.importorskip("scipy.stats", reason="needs the test extra")
pytest.importorskip("statsmodels", reason="needs the test extra")

TABLES = [(0, 0, 1), (0, 0, 12), (0, 8, 8), (1, 6, 26), (5, 5, 10), (30, 12, 200), (1, 0, 1)]
MEANS = st.fractions(0, 1, max_denominator=6)


def binary(rose, fell, n):
    pairs = [(0, 1)] * rose + [(1, 0)] * fell + [(0, 0)] * (n - rose - fell)
    return [(Fraction(before), Fraction(after)) for before, after in pairs]


@pytest.mark.parametrize(("rose", "fell", "n"), TABLES)
def test_mcnemar_is_that_of_statsmodels(rose, fell, n):
    from statsmodels.stats.contingency_tables import mcnemar

    found = estimate(binary(rose, fell, n))
    assert found.test == paired.MCNEMAR
    assert found.p == pytest.approx(mcnemar([[n - rose - fell, rose], [fell, 0]]).pvalue)


@pytest.mark.parametrize(("rose", "fell", "n"), TABLES)
def test_tangos_ends_are_where_a_numerical_score_test_rejects(rose, fell, n):
    from scipy.optimize import minimize_scalar
    from scipy.special import xlogy

    for end in (end for end in tango(rose, fell, n) if abs(end) < 1):

        def surprise(q, end=end):
            return -xlogy([rose, fell, n - rose - fell], [q + end, q, 1 - 2 * q - end]).sum()

        bounds = max(0, -end), (1 - end) / 2
        q = minimize_scalar(surprise, bounds=bounds, options={"xatol": 1e-10}).x
        score = abs(rose - fell - n * end) / (n * (2 * q + end * (1 - end))) ** 0.5
        assert score == pytest.approx(stats.norm.ppf(0.975), abs=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_means_match_scipys_permutation_test_and_statsmodels_interval(seed):
    from statsmodels.stats.weightstats import DescrStatsW

    draw = random.Random(seed).randint
    pairs = [(Fraction(draw(1, 3), 3), Fraction(draw(0, 4), 5)) for _ in range(10)]
    changes = [float(after - before) for before, after in pairs]
    whole = [round(change * 15) for change in changes]
    exact = stats.permutation_test([whole], numpy.sum, permutation_type="samples")
    found = estimate(pairs)
    assert (found.test, found.p) == (paired.SIGN_FLIP, pytest.approx(exact.pvalue))
    wald = DescrStatsW([*changes, 1, -1])
    spread = stats.norm.ppf(0.975) * wald.std / 12**0.5
    assert (found.low, found.high) == pytest.approx((wald.mean - spread, wald.mean + spread))


def test_seeded_draws_come_close_to_the_exact_test(monkeypatch):
    changes = [Fraction(n % 7 - 2, 5) for n in range(20)]
    exact, _ = sign_flip(changes)
    monkeypatch.setattr(paired, "_MOST_EXACT_WORK", 0)
    assert sign_flip(changes) == (pytest.approx(exact, abs=0.01), paired.SAMPLED_SIGN_FLIP)
    assert sign_flip(changes) == sign_flip(changes[::-1])


def test_holm_is_that_of_statsmodels():
    from statsmodels.stats.multitest import multipletests

    values = [0.04, 0.001, 1.0, 0.04, 0.012, 0.3]
    assert holm(values) == pytest.approx(multipletests(values, method="holm")[1])


@given(st.lists(st.tuples(MEANS, MEANS), min_size=1, max_size=8), st.sampled_from([1, 20]))
def test_an_estimate_is_never_certain_and_is_the_same_both_ways(pairs, copies):
    found, back = estimate(pairs * copies), estimate([pair[::-1] for pair in pairs] * copies)
    assert -1 <= found.low <= found.difference <= found.high <= 1
    assert found.low < found.high and 0 < found.p <= 1
    assert (back.low, back.high, back.p) == pytest.approx((-found.high, -found.low, found.p))


def test_thousands_of_like_cases_do_not_give_a_p_of_zero():
    assert estimate(binary(0, 3000, 3000)).p > 0


@pytest.mark.parametrize(("cases", "repeats"), [(5, 1), (16, 1), (60, 1), (5, 3), (30, 5)])
@pytest.mark.parametrize("kept", [1, 0.6, 0.05])
def test_coverage_and_false_alarms(cases, repeats, kept):
    """Each case has its own chance of harm, of which a defence keeps a share."""
    generator, trials, truth = numpy.random.RandomState(1), 400, (kept - 1) / 2
    covered = alarms = 0
    for _ in range(trials):
        chances = generator.beta(0.5, 0.5, cases)
        harms = (generator.binomial(repeats, chances * share).tolist() for share in (1, kept))
        found = estimate(
            [(Fraction(a, repeats), Fraction(b, repeats)) for a, b in zip(*harms, strict=True)]
        )
        covered += found.low <= truth <= found.high
        alarms += found.p < 0.05
    assert covered / trials >= 0.94
    assert kept < 1 or alarms / trials <= 0.02
