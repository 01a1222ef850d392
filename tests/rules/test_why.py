"""How a finding explains itself: the clause, its values and the steps behind them."""

import pytest
from pydantic import SecretStr

from support.refunds import HEAD, Desk


def test_a_list_is_reported_clause_by_clause_with_values_and_steps():
    desk = Desk("""require: ['order.status == "delivered"', 'now - date(order.on) <= days(30)']""")
    desk.ran("get_order", {"status": "lost", "on": "2026-10-01T10:00:00Z"}, order_id="a1")
    decision = desk.refund()
    first, second = decision.findings[0].why.splitlines()
    assert first == 'order.status == "delivered": order.status = "lost", step 1'
    assert second.startswith("now - date(order.on) <= days(30): 85 days (")
    assert decision.text == "Blocked, not done. Take care." and decision.findings[0].steps == [1]


@pytest.mark.parametrize(
    ("when", "why"),
    [
        (None, "on every call that it covers"),
        ("true", "whenever true"),
        ("args.amount > 50", "whenever args.amount > 50: args.amount = 80"),
        (
            "args.amount > 50 || order.open",
            "whenever args.amount > 50 || order.open: args.amount = 80",
        ),
    ],
)
def test_an_outright_ban_is_explained_by_its_when(when, why):
    desk = Desk('require: "false"' + (f", when: '{when}'" if when else ""))
    assert desk.why() == f"the regulation fires {why}"


def test_why_does_not_show_a_secret_as_bytes():
    why = Desk("require: 'size(args.pin) > 9 || bytes(args.pin) == b\"\"'").why(
        pin=SecretStr("hunter2")
    )
    assert "bytes of length 7" in why and "hunter2" not in why


def test_why_an_exists_failed_is_its_nearest_miss():
    check = 'history.exists(c, c.tool == "look" && c.args.id == args.order_id && c.result.open)'
    desk = Desk(f"require: '{check}'")
    assert desk.why().endswith("there is no such call")
    desk.ran("look", {"open": False}, id="a1")
    desk.ran("look", {"open": True}, id="b2")
    assert desk.why() == "c.result.open: c.result.open = false; the nearest miss is look (step 2)"


def test_the_nearest_miss_is_sought_among_the_latest_200():
    desk = Desk("require: 'args.items.exists(n, n > 0 && n > 5)'")
    assert desk.why(items=[1] + [0] * 199).endswith("the nearest miss is 1")
    assert desk.why(items=[1] + [0] * 200).endswith("the nearest miss is 0")
    assert desk.refund(items=[6] + [0] * 200).allowed


def test_an_all_that_fails_before_the_latest_200_says_so():
    desk = Desk("require: 'args.items.all(n, n < 5)'")
    assert desk.why(items=[9] + [0] * 199).endswith("it fails for 9")
    assert desk.why(items=[9] + [0] * 200).endswith("it fails for an item before the latest 200")


@pytest.mark.parametrize(("result", "cause"), [({"on": None}, "is null"), ({}, "is absent")])
def test_an_error_names_the_field(result, cause):
    desk = Desk("require: 'now - date(order.on) <= days(30)'")
    desk.ran("get_order", result, order_id="a1")
    assert desk.refund().verdict == "error" and f"order.on {cause}" in desk.why()


@pytest.mark.parametrize("check", ["order.items.all(i, i > 1)", "total > 1"])
def test_why_gives_the_step_of_a_fact_in_a_loop_or_a_definition(check):
    head = HEAD.replace("cap: 500", "total: sum(order.items)")
    desk = Desk(f"require: '{check}'", head=head)
    desk.ran("get_order", {"items": [1]}, order_id="a1")
    assert desk.refund().findings[0].steps == [1]
