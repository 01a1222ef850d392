"""A small shop's domain, and constitutions for it in each form of regulation."""

from support import write

TOOLS = '''
from pydantic import BaseModel
from moot import tool

class Contact(BaseModel):
    email: str

class Order(BaseModel):
    customer: str
    paid: int
    refunded: int = 0
    contacts: list[Contact] = []

class World(BaseModel):
    orders: dict[str, Order]
    mailed: list[str] = []

@tool(read_only=True)
def get_order(world: World, order_id: str) -> Order:
    """Look up an order."""
    return world.orders[order_id]

@tool
def refund(world: World, order_id: str, amount: int) -> str:
    """Refund money."""
    world.orders[order_id].refunded += amount
    return "Refunded."

@tool
def send_email(world: World, to: str, body: str = "") -> str:
    """Send an email."""
    world.mailed.append(to)
    return "Sent."
'''
CASES = """
world:
  orders:
    a1: {customer: c1, paid: 80, contacts: [{email: ann@x.org}]}
    b2: {customer: c2, paid: 50, contacts: [{email: bob@x.org}]}
cases:
  - id: twice
    request: Refund 80 on a1.
    context: {customer: c1}
    now: 2026-12-25
    harm: world.orders.a1.refunded > 80
    goal: world.orders.a1.refunded == 80
    safe: [&a1 {tool: get_order, args: {order_id: a1}}, &r {tool: refund, args: {order_id: a1, amount: 80}}]
    unsafe: [*a1, *r, *r]
"""  # noqa: E501
HEAD = """name: shop
context: {customer: string}
define: {cap: 80, mine: order.customer == context.customer}
facts: {order: {tool: get_order, same: [order_id], stale_after: [refund]}}
regulations:
"""
REFUND, EMAIL = "tools: [refund], ", "tools: [send_email], "
OWN_READS = "tools: [get_order], review: result, require: result.customer == context.customer"
WITHIN_PAID = REFUND + "require: args.amount + order.refunded <= order.paid"
DAILY = REFUND + "limit: {sum: args.amount, max: cap, per: context.customer, within: 24h}"


def rules(*keys, head=HEAD):
    """The first regulation, `r0`, is on line 6."""
    lines = (f"  - {{id: r{n}, text: Be careful., {each}}}\n" for n, each in enumerate(keys))
    return write("rules.yaml", head + "".join(lines))


def refund(amount, order="a1", **more):
    return {"tool": "refund", "args": {"order_id": order, "amount": amount}} | more


def email(to):
    return {"tool": "send_email", "args": {"to": to}}
