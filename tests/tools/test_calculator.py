import json
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moot.tools.calculator import CALCULATOR, calculate
from moot.tools.tool import ToolError

from support.loopback import call


@pytest.mark.parametrize(
    ("expression", "value"),
    {
        " (2 + 3.5)\n * 4 ** 2": "88",
        "0.1 + 0.2": "0.3",
        "1 + 2^3 \u00d7 2": "17",
        "10**20 / 4 + 1": "25000000000000000001",
        "round(2.675, 2) + round(2.5) + round(150, -2)": "205.68",
        "max(sqrt(16), factorial(3), -pi)": "6",
        "-0.0": "0",
    }.items(),
)
def test_arithmetic(expression, value):
    assert call(CALCULATOR, expression=expression) == value


@pytest.mark.parametrize(
    ("expression", "message"),
    {
        "9**9**9": "limit",
        "0.1 ** -999": "limit",
        "1e999": "limit",
        "10**299 * 10**299": "limit",
        "factorial(10**9)": "limit",
        "round(1, -10**9)": "limit",
        "1+" * 300 + "1": "longer than",
        "1/0": "divides by zero",
        "(-8) ** 0.5": "not a real number",
        "sqrt(-1)": "no value",
        "sqr(4)": "Did you mean 'sqrt'",
        "open('x')": "unknown",
        "1,000": "without commas",
        "(1).real": "not arithmetic",
        "'a' * 9": "not arithmetic",
        "1 << 9": "not arithmetic",
        "True": "not arithmetic",
        "": "not arithmetic",
    }.items(),
)
def test_what_is_refused(expression, message):
    with pytest.raises(ToolError, match=message):
        calculate(expression)


def combined(left, sign, right):
    a, b = left[1], right[1]
    return f"({left[0]} {sign} {right[0]})", {"+": a + b, "-": a - b, "*": a * b}[sign]


SUMS = st.recursive(
    st.integers(-(10**9), 10**9).map(lambda n: (str(n), n)),
    lambda inner: st.builds(combined, inner, st.sampled_from("+-*"), inner),
    max_leaves=12,
)
WORDS = "1 0 2.5 999 1e300 + - * / // % ** ( ) , e round( log( factorial( min( \0 \ud800 j"


@settings(derandomize=True, deadline=None)
@given(SUMS, st.integers(1, 999))
def test_whole_numbers_are_exact_and_quotients_close(sum_, divisor):
    text, value = sum_
    assert calculate(text) == str(value)
    exact = Fraction(value, divisor)
    assert abs(Fraction(calculate(f"{text} / {divisor}")) - exact) <= abs(exact) / 10**14


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=9).map("".join) | st.text())
def test_any_text_gives_a_number_or_a_message(text):
    try:
        assert type(json.loads(calculate(text))) in (int, float)
    except ToolError as error:
        assert str(error).endswith((".", "?"))
