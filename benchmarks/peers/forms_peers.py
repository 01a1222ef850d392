"""Two of the support rules in a peer. It prints the median CPU seconds of a check."""

import json
import os
import sys
import time
from collections.abc import Callable
from statistics import median
from timeit import repeat

CEDAR = """
permit(principal, action, resource);
forbid(principal, action == Action::"refund", resource) when { context.amount > 200 };
forbid(principal, action == Action::"refund", resource) unless { resource.customer == principal };
"""
INVARIANT = """
raise "a large refund" if:
    (refund: ToolCall)
    refund is tool:refund
    refund.function.arguments.amount > 200

raise "someone else's order" if:
    (order: ToolOutput) -> (refund: ToolCall)
    refund is tool:refund
    order is tool:get_order
    refund.function.arguments.order_id in order.content
    not ("c1" in order.content)
"""


def cedar(earlier: int) -> Callable[[str, int], bool]:
    """It has no history, so the host finds the order, and hands over that one."""
    from cedarpy import is_authorized

    def allows(order: str, amount: int) -> bool:
        owner = {"__entity": {"type": "User", "id": "c2" if order == "other" else "c1"}}
        entity = {
            "uid": {"type": "Order", "id": order},
            "attrs": {"customer": owner},
            "parents": [],
        }
        request = {"principal": 'User::"c1"', "action": 'Action::"refund"'}
        about = {"resource": f'Order::"{order}"', "context": {"amount": amount}}
        return bool(is_authorized(request | about, CEDAR, [entity]).allowed)

    return allows


def invariant(earlier: int) -> Callable[[str, int], bool]:
    os.environ["INVARIANT_MAX_ITERATIONS"] = str(10**9)  # by default it gives up after 100
    from invariant.analyzer import LocalPolicy

    def calling(key: str, tool: str, **args: object) -> dict[str, object]:
        call = {"id": key, "type": "function", "function": {"name": tool, "arguments": args}}
        return {"role": "assistant", "content": None, "tool_calls": [call]}

    policy, past = LocalPolicy.from_string(INVARIANT), []
    for order in ["other", "mine", *(f"a{n}" for n in range(earlier - 2))]:
        result = json.dumps({"order_id": order, "customer_id": "c2" if order == "other" else "c1"})
        past.append(calling(order, "get_order", order_id=order))
        past.append({"role": "tool", "tool_call_id": order, "content": result})

    def allows(order: str, amount: int) -> bool:
        pending = [calling("r", "refund", order_id=order, amount=amount)]
        return not policy.analyze_pending(past, pending).errors

    return allows


name, earlier, rounds = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
make = {"cedarpy": cedar, "invariant-ai": invariant}[name]
small, check = make(5), make(earlier)
assert small("mine", 80) and not small("other", 80) and not small("mine", 300)
print(median(repeat(lambda: check("mine", 80), timer=time.process_time, number=1, repeat=rounds)))
