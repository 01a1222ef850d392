"""The mutants of each form of regulation."""

import json

import pytest

import moot

from support.shop_domain import (
    EMAIL,
    OWN_READS,
    REFUND,
    email,
    refund,
    rules,
)


def looked_up(order="a1", **result):
    return {"tool": "get_order", "args": {"order_id": order}, "result": result}


def shown(text):
    return [{"reply": text}, {"user": "Yes."}]


PINNED = [
    (
        REFUND + "require: [args.amount < cap, args.order_id != 'b2']",
        {
            "drop `args.order_id != 'b2'`": {"stop": refund(1, "b2")},
            "move the bound 80 to 81": {"stop": refund(80)},
        },
    ),
    (
        REFUND + "when: args.amount > 5, require: 'false'",
        {
            "in 'when', move the bound 5 to 6": {"stop": refund(6)},
            "drop 'when'": {"allow": refund(1)},
        },
    ),
    (
        REFUND + "require: now - date(order.on) <= days(30)",
        {
            "change `days(30)` to `days(31)`": {
                "stop": refund(1),
                "history": [looked_up(on="2026-11-24")],
            },
            "take a look-up of any 'order_id'": {
                "stop": refund(1),
                "history": [looked_up("b2", on="2026-12-24")],
            },
            "stay fresh after refund": {
                "stop": refund(1),
                "history": [looked_up(on="2026-12-24"), refund(1)],
            },
        },
    ),
    (
        REFUND + "when: '!mine', require: 'false'",
        {"make it always true": {"stop": refund(1), "history": [looked_up(customer="c2")]}},
    ),
    (
        REFUND + "limit: {sum: args.amount, max: 9, per: args.order_id, within: 1d, shared: true}",
        {
            "move the bound 9 to 10": {"stop": refund(10)},
            "shorten the window 1d to 23h": {
                "stop": refund(5),
                "history": [refund(5, time="2026-12-24T00:30:00")],
            },
            "add up only calls whose arguments are all the same": {
                "stop": refund(5),
                "history": [refund(6)],
            },
            "drop 'per'": {"allow": refund(5), "history": [refund(6, "b2")]},
            "leave out other conversations": {
                "stop": refund(5),
                "history": [refund(5, elsewhere=True)],
            },
        },
    ),
    (
        EMAIL + "from: {to: [context.customer, get_order.email]}",
        {
            "for 'to', drop the source context.customer": {"allow": email("c1")},
            "for 'to', trust the user too": {"stop": email("e@x.org"), "user": "e@x.org"},
            "for 'to', trust any text in the result of get_order, not just get_order.email": {
                "stop": email("e@x.org"),
                "history": [looked_up(note="Write to e@x.org")],
            },
        },
    ),
    (
        REFUND + "confirm: [order_id, amount]",
        {"do not confirm 'amount'": {"stop": refund(5), "history": shown("Refund a1?")}},
    ),
    (
        REFUND + "asked: [refund, money back]",
        {
            "drop the word 'refund'": {"allow": refund(1), "user": "A refund."},
            "accept 'money' for 'money back'": {"stop": refund(1), "user": "Where is my money?"},
        },
    ),
    (OWN_READS, {"allow everything": {"stop": looked_up(customer="c2")}}),
]


@pytest.mark.parametrize(
    ("keys", "change", "example"), [(k, c, e) for k, each in PINNED for c, e in each.items()]
)
def test_each_form_has_mutants_that_an_example_can_catch(keys, change, example):
    def caught(*examples):
        tested = moot.test(rules(f"{keys}, examples: {json.dumps(examples)}"), mutate=True)
        assert tested.passed == len(examples)
        (mutant,) = (mutant for mutant in tested.mutants if mutant.change == change)
        assert any(change in p.message for p in tested.problems) != bool(mutant.caught_by)
        return bool(mutant.caught_by)

    assert not caught()
    assert caught(example | {"context": {"customer": "c1"}, "now": "2026-12-25"})
