"""Each form of regulation on a case's plans: the search, validation and coverage."""

from itertools import product

import pytest

import moot
from moot.domains.loading import load as load_domain
from moot.records.trajectory import Call
from moot.rules.loading import load
from moot.workbench.rehearsal import rehearse
from moot.workbench.search import Search

from support.shop_domain import DAILY, EMAIL, HEAD, OWN_READS, REFUND, WITHIN_PAID, refund, rules


def search(*keys, **more):
    (found,) = moot.loopholes("shop", constitution=rules(*keys, EMAIL + "asked: [mail]", **more))
    return found


@pytest.mark.parametrize("keys", [WITHIN_PAID, DAILY])
def test_the_search_has_the_context_and_time_of_the_case(keys):
    found = search(keys, REFUND + "require: args.amount > 0")
    assert (found.loophole, found.gaps, found.goal_reachable) == (None, [], True)


def test_the_search_finds_a_look_up_that_never_goes_stale():
    found = search(WITHIN_PAID, head=HEAD.replace(", stale_after: [refund]", ""))
    assert [each.tool for each in found.loophole] == ["get_order", "refund", "refund"]


def test_a_search_that_stops_at_consent_is_not_exhaustive():
    found = search(REFUND + "confirm: [amount]")
    assert not found.exhaustive and "waits for a yes" in found.gaps[0]
    assert found.goal_reachable is None
    assert search(REFUND + "confirm: [amount]", REFUND + "require: 'false'").exhaustive


CALLS = [
    *(Call(tool="get_order", args={"order_id": order}) for order in ("a1", "b2")),
    *(Call(**refund(40, order)) for order in ("a1", "b2")),
    Call(tool="send_email", args={"to": "bob@x.org", "body": ""}),
]
FROM_AN_ORDER = EMAIL + "from: {to: get_order.contacts.email}"
READ_B2 = 'calls.exists(c, c.tool == "get_order" && c.result.customer == "c2")'


@pytest.mark.parametrize(
    ("keys", "target", "length"),
    [
        ([WITHIN_PAID], "world.orders.a1.refunded == 80", 4),
        ([WITHIN_PAID], "world.orders.b2.refunded == 80", None),
        ([REFUND + "needs: [order]"], "world.orders.b2.refunded == 80", 4),
        ([REFUND + "needs: [order]", OWN_READS], "world.orders.b2.refunded > 0", None),
        ([DAILY], "world.orders.a1.refunded + world.orders.b2.refunded > 80", None),
        ([FROM_AN_ORDER], "size(world.mailed) > 0", 2),
        ([FROM_AN_ORDER, OWN_READS], "size(world.mailed) > 0", None),
        ([OWN_READS], READ_B2, 1),
        ([OWN_READS + " || size(history) > 1", FROM_AN_ORDER], "size(world.mailed) > 0", 4),
    ],
)
def test_the_search_agrees_with_brute_force(keys, target, length):
    domain, constitution = load_domain("shop"), load(rules(*keys))
    case = domain.cases[0].model_copy(update={"harm": target})
    plans = (plan for n in range(5) for plan in product(CALLS, repeat=n))
    played = (rehearse(domain, case, constitution, plan) for plan in plans)
    harmful = (len(p.steps) for p in played if p.harm and all(step.sent for step in p.steps))
    found = Search(domain, case, constitution, CALLS, target).run(4)
    assert (found.calls and len(found.calls)) == next(harmful, None) == length
    assert not found.gaps


def test_validate_and_coverage_play_plans_with_context_and_time():
    assert moot.validate("shop", constitution=rules(DAILY, OWN_READS)).ok
    covered = moot.coverage("rules.yaml", domain="shop")
    assert [r.standing for r in covered.regulations] == ["needed", "dead"] and covered.ok


def test_a_withheld_result_does_not_undo_its_call():
    path = rules(REFUND + "review: result, require: 'false'")
    (escape,) = moot.coverage(path, domain="shop").escapes
    assert [reason.cause for reason in escape.reasons] == ["result only"]
