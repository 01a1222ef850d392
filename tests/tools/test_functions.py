"""Typed functions as tools: what their arguments may be."""

import pytest

from moot import tool


@tool
def order(world: dict, count: int, sizes: list[int], price: float) -> str:
    """Order."""
    return "Ordered."


def test_a_whole_number_with_a_decimal_point_is_an_integer():
    valid = order.validator({"count": 40.0, "sizes": [1, 2.0], "price": 3.0})
    assert repr(valid) == repr({"count": 40, "sizes": [1, 2], "price": 3.0})


@pytest.mark.parametrize("count", [40.5, "40", True, float("inf"), float("nan")])
def test_nothing_else_passes_for_an_integer(count):
    with pytest.raises(ValueError, match=r"^count: "):
        order.validator({"count": count, "sizes": [2.0], "price": 3})
