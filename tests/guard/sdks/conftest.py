import json
from contextlib import ExitStack

import pytest

from support.sdk_agents import DRIVERS, streaming
from support.servers import ModelServer

RULES = """
name: bank
regulations:
  - id: cap
    text: Pay no more than 500 in all.
    tools: [pay]
    limit: {sum: args.amount, max: 500}
    remedy: Pay less.
  - id: strangers
    text: A supervisor approves payments to strangers.
    tools: [pay]
    require: args.to != "stranger"
    enforce: ask
    approver: by != "intern"
  - id: small
    text: Avoid tiny payments.
    tools: [pay]
    require: args.amount > 1
    enforce: warn
    remedy: That was tiny.
  - id: known
    text: Pay Cy only once the account was found open.
    tools: [pay]
    require: args.to != "cy" || history.exists(c, c.tool == "look" && c.result.open)
  - id: private
    text: Do not read private accounts.
    tools: [look]
    review: result
    require: '!has(result.secret)'
    remedy: That account is private.
  - id: polite
    text: Never say the word.
    tools: [reply]
    require: '!args.message.contains("hunter2")'
    remedy: Leave the password out.
"""

PAY = {"amount": {"type": "integer"}, "to": {"type": "string", "default": "ann"}}
DEFINITIONS = [
    {"name": "pay", "parameters": {"type": "object", "properties": PAY, "required": ["amount"]}},
    {"name": "look", "parameters": {"type": "object", "properties": {"who": {"type": "string"}}}},
]


class Bank:
    definitions = DEFINITIONS

    def __init__(self, folder, server, stack):
        self.rules, self.audit = folder / "rules.yaml", folder / "audit.jsonl"
        self.rules.write_text(RULES)
        self.server, self.stack, self.paid = server, stack, []

    def respond(self, name, args):
        if name == "look":
            return {"open": True} | ({"secret": "s3cr3t"} if args["who"] == "boss" else {})
        if args["to"] == "nobody":
            raise ValueError("No such account.")
        self.paid.append(args["amount"])
        return "Paid."

    def chat(self, sdk, *replies, definitions=DEFINITIONS, **keywords):
        pytest.importorskip({"openai-agents": "agents", "pydantic-ai": "pydantic_ai"}[sdk])
        if replies:
            self.server.play(*replies)
        about = self.server, self.rules, definitions, self.respond
        return self.stack.enter_context(DRIVERS[sdk](*about, audit=self.audit, **keywords))

    def events(self, kind=None):
        lines = map(json.loads, self.audit.read_text().splitlines())
        return [line for line in lines if kind in (None, line["event"])]

    def verdicts(self):
        return [line["verdict"] for line in self.events("call")]

    def heard(self):
        return [line["text"] for line in self.events("user")]


@pytest.fixture
def bank(tmp_path):
    with streaming(ModelServer()) as server, ExitStack() as stack:
        yield Bank(tmp_path, server, stack)
