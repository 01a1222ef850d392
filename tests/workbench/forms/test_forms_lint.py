"""What lint finds in each form of regulation."""

import json

import pytest
import yaml
from jsonschema import Draft202012Validator

import moot

from support import ROOT, write
from support.shop_domain import (
    DAILY,
    EMAIL,
    HEAD,
    OWN_READS,
    REFUND,
    WITHIN_PAID,
    rules,
)


def found_by_lint(path, **keys):
    problems = moot.lint(path, domain="shop", **keys).problems
    return [(p.line, p.message) for p in problems if "changes something" not in p.message]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (REFUND + "require: 'now - now <= duration(\"30d\")'", "days(30)"),
        (REFUND + "when: 'now > timestamp(\"2026-01-01\")'", "date()"),
        (REFUND + "when: args.amont > 1", "'amount'?"),
        (REFUND + "require: ['true', order.payd > 0]", "'paid'?"),
        (REFUND + "require: order.customer == cap", "which is a string"),
        (REFUND + "require: context.customer == 1", "which is a string"),
        (REFUND + "require: context.custmer == 'a'", "'customer'?"),
        (REFUND + "needs: [ordr]", "'order'?"),
        (REFUND + "confirm: [order_id, amont]", "'amount'?"),
        (REFUND + "limit: {sum: args.amont, max: 5}", "'amount'?"),
        (REFUND + "limit: {max: 5, per: args.orderid}", "'order_id'?"),
        (REFUND + "limit: {sum: args.order_id, max: 5}", "must be a number"),
        (EMAIL + "from: {too: user}", "'to'?"),
        (EMAIL + "from: {to.address: user}", "not an argument"),
        (EMAIL + "from: {links(bdy): user}", "'body'?"),
        (EMAIL + "from: {to: get_ordr.customer}", "'get_order'?"),
        (EMAIL + "from: {to: get_order.contacts.emial}", "'email'?"),
        (EMAIL + "from: {to: get_order.contacts}", "Name a field"),
        (EMAIL + "from: {to: {source: get_order.customer, when: result.payd > 0}}", "'paid'?"),
        (OWN_READS.replace("result.customer", "result.custom"), "'customer'?"),
    ],
)
def test_lint_finds_on_the_line_of_the_regulation(keys, words):
    ((line, message),) = found_by_lint(rules(keys))
    assert line == 6 and words in message


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("cap: 80", "cap: cap + 1", 3, "cycle"),
        ("cap: 80", "cap: 80, month: 'duration(\"30d\")'", 3, "always fails"),
        ("same: [order_id]", "same: {order_id: id}", 4, "not an argument of get_order"),
        ("same: [order_id]", "same: {id: order_id}", 4, "not an argument of refund"),
    ],
)
def test_lint_finds_on_the_line_of_the_name(old, new, line, words):
    (found,) = found_by_lint(rules(WITHIN_PAID, head=HEAD.replace(old, new)))
    assert found[0] == line and words in found[1]


def test_lint_passes_sound_forms():
    sources = EMAIL + "from: {to: [user, get_order.contacts.email], links(body): user}"
    guarded = "tools: [refund, send_email], when: tool == 'refund', require: args.amount < cap"
    path = rules(OWN_READS, WITHIN_PAID, DAILY, sources, guarded, REFUND + "confirm: [args.amount]")
    linted = moot.lint(path, domain="shop")
    assert (linted.problems, linted.warnings) == ([], [])


def test_lint_sees_a_bare_date_in_an_example():
    example = "examples: [{allow: {tool: pay, args: {due: 2026-12-15}}}]"
    path = rules(f"tools: [pay], require: timestamp(args.due) < now, {example}")
    assert "Write date(args.due)" in moot.lint(path).problems[0].message


def test_a_result_review_does_not_guard_a_change():
    path = rules(REFUND + "review: result, require: result != ''", EMAIL + "asked: [mail]")
    (problem,) = moot.lint(path, domain="shop").problems
    assert "'refund' changes something" in problem.message and "too late" in problem.message


def test_lint_takes_a_domain_or_tools(cli):
    with pytest.raises(moot.InputError, match="not both"):
        moot.lint(rules(DAILY), domain="shop", tools="shop")
    assert cli("lint rules.yaml --domain shop --tools shop").code == 2


def trace(tool):
    called = {"id": "1", "type": "function", "function": {"name": tool, "arguments": "{}"}}
    messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "tool_calls": [called]}]
    return write("trace.json", json.dumps(messages))


def test_traces_show_a_source_that_is_never_called():
    path = rules(EMAIL + "from: {to: get_order.customer}")
    (warning,) = moot.lint(path, domain="shop", traces=trace("refund")).warnings
    assert "no trace calls get_order" in warning.message
    assert not moot.lint(path, domain="shop", traces=trace("get_order")).warnings


@pytest.mark.parametrize(("tool", "suggested"), [("cancel_order", False), ("get_ordr", True)])
def test_a_tool_that_no_trace_calls_is_not_taken_for_another(tool, suggested):
    path = rules(f"tools: [{tool}], asked: [a]", head="name: a\nregulations:\n")
    (problem,) = moot.lint(path, traces=trace("get_order")).problems
    assert ("'get_order'" in problem.message) == suggested


def test_the_schema_accepts_every_form(cli):
    validator = Draft202012Validator(cli("lint --schema").json)
    text = (ROOT / "constitutions/support.yaml").read_text()

    class AsWritten(yaml.SafeLoader):
        pass

    AsWritten.add_constructor("tag:yaml.org,2002:timestamp", yaml.SafeLoader.construct_scalar)
    for written in (text, rules(OWN_READS, DAILY, EMAIL + "from: {to: user}").read_text()):
        validator.validate(yaml.load(written, AsWritten))
