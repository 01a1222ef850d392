"""Drafts that use the forms of regulation."""

import json
from pathlib import Path

import moot

from support import write
from support.servers import call
from support.shop_domain import (
    OWN_READS,
    refund,
    rules,
)


def test_a_draft_can_use_forms_and_the_names_of_its_base(cli, server):
    def proposal(name, forms):
        examples = [
            {"user": "", "history": [], "tool": "refund", "expect": expect, "now": "2026-12-25"}
            | {"args": json.dumps(refund(amount)["args"]), "context": '{"customer": "c1"}'}
            for expect, amount in (("allow", 80), ("stop", 81))
        ]
        keys = {"id": name, "text": "A cap.", "tools": ["refund"], "require": "", "remedy": ""}
        return keys | forms | {"examples": examples}

    limit = {"sum": "args.amount", "max": "cap", "per": "context.customer", "within": "day"}
    forms = {"limit": [limit], "from": [{"argument": "order_id", "sources": ["user"]}]}
    good = proposal("good", forms)
    for example in good["examples"]:
        example["user"] = "Refund a1."
    bad = [proposal("prose", {}), proposal("idle", {"needs": ["ordr"]})]
    server.play(call("propose", regulations=[good, *bad]), call("propose", regulations=[]))
    line = "draft --domain shop --model openai:m --json --write new.yaml --policy"
    done = cli(line, write("policy.txt", "A cap."), "--constitution", rules(OWN_READS))
    assert "no check" in done.json["rejected"][0] and "ordr" in done.json["rejected"][1]
    assert "stale_after" in server.requests[0]["messages"][0]["content"]
    assert "from:" in Path("new.yaml").read_text() and moot.test("new.yaml").passed == 2


def test_a_draft_learns_the_tools_from_traces_and_can_ask_for_a_yes(cli, server):
    paying = {"role": "assistant", "tool_calls": [{"id": "1", "name": "pay", "args": {"sum": 731}}]}
    paid = {"role": "tool", "tool_call_id": "1", "content": '{"receipt": "PRIVATE"}'}
    write("chat.json", json.dumps([{"role": "user", "content": "Pay."}, paying, paid]))
    offer = {"tool": "reply", "args": '{"message": "Pay 5?"}'}
    examples = [
        {"user": "", "history": [offer | {"result": answer}], "expect": expect}
        | {"tool": "pay", "args": '{"sum": 5}'}
        for expect, answer in (("allow", "Yes."), ("stop", "No."))
    ]
    keys = {"id": "yes", "text": "Ask.", "tools": ["pay"], "require": "", "remedy": ""}
    proposal = keys | {"confirm": ["sum"], "examples": examples}
    server.play(call("propose", regulations=[proposal]))
    done = cli("draft chat.json --model openai:m --json --policy", write("policy.txt", "Ask."))
    assert done.code == 0 and done.json["proposals"][0]["effect"]["others"]["count"] == 1
    prompt = json.dumps(server.requests[0]["messages"])
    assert "receipt" in prompt and "PRIVATE" not in prompt and "731" not in prompt
    assert cli("draft --policy policy.txt").code == 2
