"""A conversation about refunds, under one regulation."""

from datetime import UTC, datetime

import moot

from support import write

START = datetime(2026, 12, 25, 10, tzinfo=UTC)
CUSTOMER = {"customer": "c1", "email": "ann@example.org", "role": "customer"}
HEAD = """
name: test
context: {customer: string, email: string, role: string}
define: {cap: 500, manager: context.role == "manager", staff: [pat@example.org]}
facts:
  order: {tool: get_order, same: [order_id], stale_after: [refund, merge]}
"""


def file_of(keys, head=HEAD):
    regulation = f"  - {{id: rule, text: Take care., tools: [refund], {keys}}}\n"
    return write("rules.yaml", f"{head}regulations:\n{regulation}")


class Desk:
    def __init__(self, keys, context=CUSTOMER, head=HEAD, **options):
        self.now = START
        self.inspector = moot.Inspector(file_of(keys, head), clock=lambda: self.now, **options)
        self.talk = self.inspector.conversation(context=context)

    def refund(self, **args):
        return self.talk.review({"name": "refund", "args": {"order_id": "a1", "amount": 80} | args})

    def ran(self, tool, result=None, ok=True, **args):
        return self.talk.record(self.talk.review({"name": tool, "args": args}), result, ok)

    def why(self, **args):
        (finding,) = self.refund(**args).findings
        return finding.why
