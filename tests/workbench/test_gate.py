"""`moot diff` with no traces: what it proves, what it finds, and what it prints."""

import json
from pathlib import Path

import pytest
import yaml
from markdown_it import MarkdownIt

import moot
from moot.rules.constitution import Example, Regulation
from moot.rules.examples import situation
from moot.rules.forms import Consent, Fact, Limit, Source, Vocabulary
from moot.rules.loading import built_in, load
from moot.rules.review import review
from moot.workbench.gate.compare import compare
from moot.workbench.gate.search import Search

from support import ROOT

SUPPORT = built_in()["support"].read_text(encoding="utf-8")
FAULTS = ROOT.parent / "shared" / "faults" / "support"


def edited(old, new):
    assert old in SUPPORT
    Path("new.yaml").write_text(SUPPORT.replace(old, new), encoding="utf-8")
    return "new.yaml"


def saved(name, *regulations, **head):
    listed = [{"id": "rule", "text": "A rule.", "tools": ["pay"]} | r for r in regulations]
    Path(name).write_text(json.dumps({"name": "t", "regulations": listed} | head))
    return name


def kinds(old, new, tries=0):
    return {edit.kind for edit in compare(load(old), load(new), {}, tries).edits}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("One yes covers one action.", "A yes is good for one action."),
        ("args.amount <= 200,", "200.0   >= (args.amount),"),
        ("id: own-orders", "id: mine"),
        ("overriding", "excused"),
        ("days(30)", "hours(720)"),
        ("within: 1h", "within: 60m"),
        ("[user, context.email]", "[context.email, user]"),
        ("[refund, cancel_order, change_address]", "[change_address, refund, cancel_order]"),
        ("role: string}", "role: string, team: string}"),
        ('exists(c, c.tool == "refund" || (c.tool == "get_order" && c.result.refunded > 0))',
         'exists(p, (0 < p.result.refunded && p.tool == "get_order") || "refund" == p.tool)'),
    ],
)  # fmt: skip
def test_edits_that_change_no_verdict(old, new):
    assert kinds("support", edited(old, new)) <= {"same"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("max: 500", "max: 400"),
        ("args.amount <= 200,", "args.amount < 200,"),
        ("days(30)", "days(14)"),
        ("within: 1h", "within: 2h"),
        ("within: day, ", ""),
        ("{to: [user, context.email]}", "{to: [context.email]}"),
        ("enforce: warn", "enforce: ask"),
        ("stale_after: [refund,", "stale_after: [send_email, refund,"),
        ("confirm: [order_id, amount, address]", "confirm: [order_id, amount, address, note]"),
        ("by != context.email", 'by != context.email && by != "bot"'),
        ('    when: "!overriding"\n', ""),
        ("      - order.status ==", "      - order.paid > 0\n      - order.status =="),
        ("regulations:", "consent: {object: [hmm]}\nregulations:"),
        ("regulations:", "regulations:\n  - {id: x, text: X., require: tool != 'wipe'}"),
    ],
)
def test_edits_that_are_proved_stricter(old, new):
    assert kinds("support", edited(old, new)) == {"stricter"}


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("max: 500", "max: 501", "limit.max: 500 -> 501"),
        ("days(30)", "days(31)", "days(31)"),
        ("within: 1h, shared: true", "within: 1h", "no longer counts other conversations"),
        (", approver: by != context.customer && by != context.email", "", "approver dropped"),
        ("    confirm: [order_id, amount, address]\n", "", "only a judge"),
        ("id: not-shipped,", "id: not-shipped, enforce: ask,", "block -> ask"),
        ("tools: [change_address, cancel_order]", "tools: [cancel_order]", "covers change_address"),
        ("tools: [get_order],", "tools: [get_order], when: args.order_id != 'a17',", "when added"),
        ('context.role == "manager" && ', "", "define.overriding"),
        ("stale_after: [refund, ", "stale_after: [", "facts.order.stale_after loses refund"),
        ("regulations:", "consent: {agree: [whatever]}\nregulations:", "consent.agree"),
        ("{to: [user, context.email]}", "{to: [user, context.email, get_order.note]}", "from.to"),
    ],
)  # fmt: skip
@pytest.mark.slow
def test_a_looser_edit_is_named_and_shown_with_a_call(old, new, said):
    gate = compare(load("support"), load(edited(old, new)), {}, 600)
    assert gate.fails("looser") and said in " ".join(gate.edits[0].changes)
    found = [w for edit in gate.edits for w in edit.witnesses if w.direction == "looser"]
    shown = [witness for witness in found if not witness.hidden_by]
    assert shown
    for witness in (w for w in shown if w.old == "block"):
        scene = witness.model_dump(include={"user", "history", "context", "now"})
        call, history = situation(Example(**scene, stop=witness.call.model_dump()), {})
        assert review(load("support"), call, history).verdict == "block"
        assert review(load("new.yaml"), call, history).verdict in ("allow", "warn", "ask")


def test_a_reordered_file_is_the_same(cli):
    file = yaml.safe_load(SUPPORT)
    file["regulations"].reverse()
    Path("new.yaml").write_text(yaml.safe_dump(file))
    done = cli("diff support new.yaml --fail-on changed")
    assert done.code == 0 and "No regulation changed." in done.out


def test_a_regulation_can_be_split():
    whole = saved("a.yaml", {"tools": ["pay", "send"], "require": "args.n < 5 && args.n > 0"})
    parts = [
        {"id": "low", "tools": ["pay", "send"], "require": "args.n > 0"},
        {"id": "pay", "require": "args.n < 5"},
        {"id": "send", "tools": ["se*"], "require": "args.n < 5"},
    ]
    assert not compare(load(whole), load(saved("b.yaml", *parts)), {}).fails("looser")
    assert compare(load(whole), load(saved("c.yaml", *parts[:2])), {}).fails("looser")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"confirm": ["to"]}, {"confirm": ["to", "n"]}),  # one yes now covers two amounts
        ({"limit": {"max": 3, "shared": True}}, {"id": "x", "limit": {"max": 3, "shared": True}}),
        ({"limit": {"max": 3, "within": "24h"}}, {"limit": {"max": 3, "within": "day"}}),
        ({"limit": {"max": 3}}, {"limit": {"max": 3, "per": "args.to"}}),
        ({"tools": ["*", "reply"], "asked": "x"}, {"tools": ["*"], "asked": "x"}),
        ({"require": "args.n == 1"}, {"require": "args.n == true"}),
        ({"require": "args.n < 5"}, {"require": "args.n < 5", "review": "result"}),
        ({"require": "args.n < 5"}, {"require": "args.?n.orValue(0) < 5"}),
        ({"when": "seen.ok", "require": "true"}, {"require": "true"}),
        ({}, {"require": "true"}),
        ({}, {"id": "other", "text": "Another rule."}),
    ],
)
def test_edits_that_only_look_harmless_fail(old, new):
    facts = {"seen": {"tool": "look"}}
    files = load(saved("a.yaml", old, facts=facts)), load(saved("b.yaml", new, facts=facts))
    assert compare(*files, {}, 0).fails("looser")


def test_a_limit_that_is_split_by_tool_is_looser():
    old = saved("a.yaml", {"tools": ["pay", "send"], "limit": {"max": 3}})
    new = saved("b.yaml", {"limit": {"max": 3}}, {"id": "b", "tools": "send", "limit": {"max": 3}})
    assert "looser" in kinds(old, new, 600)


def test_a_context_key_that_may_now_be_null_is_a_change():
    rule = {"require": "context.role != 'guest'"}
    old = saved("a.yaml", rule, context={"role": "string"})
    assert "same" not in kinds(old, saved("b.yaml", rule, context={"role": "string?"}))


@pytest.mark.slow
def test_what_cannot_be_classified_says_so_and_fails(cli):
    old, new = (
        saved("a.yaml", {"require": "args.n < 6"}),
        saved("b.yaml", {"require": "args.n + 1 < 7"}),
    )
    done = cli("diff", old, new)
    assert done.code == 3 and "rule: cannot be classified" in done.out
    found = moot.diff(old, new, fail_on="looser")
    assert found.result.failed and not found.ok
    assert found.result.gate.fails("stricter") and found.result.gate.fails("changed")


def test_a_search_that_runs_out_of_tries_never_passes_an_edit():
    old = saved("a.yaml", {"require": "args.n < 6"})
    new = saved("b.yaml", {"require": "args.n + 1 < 8"})
    assert kinds(old, new, tries=2400) == {"looser"}
    gate = compare(load(old), load(new), {}, 1)
    assert [(edit.kind, edit.witnesses) for edit in gate.edits] == [("unclassified", [])]
    assert gate.unknown and all(map(gate.fails, ["looser", "stricter", "changed"]))


@pytest.mark.parametrize(("edits", "tries"), [(1, 2400), (10, 1000)])
def test_many_edits_get_fewer_tries_in_each_direction(cli, monkeypatch, edits, tries):
    given = []
    monkeypatch.setattr(Search, "run", lambda search, tries: given.append(tries))
    for name, check in {"a.yaml": "args.n{} < 6", "b.yaml": "args.n{} + 1 < 7"}.items():
        saved(name, *({"id": f"r{n}", "require": check.format(n)} for n in range(edits)))
    assert cli("diff a.yaml b.yaml --fail-on looser").code == 1
    assert given == [tries] * 2 * edits


def test_each_way_of_failing(cli):
    low, high = (saved(f"{n}.yaml", {"require": f"args.n <= {n}"}) for n in (5, 9))
    ways = ("looser", "stricter", "changed")
    assert [cli("diff", low, high, "--fail-on", way).code for way in ways] == [1, 0, 1]
    assert [cli("diff", high, low, "--fail-on", way).code for way in ways] == [0, 1, 1]
    assert cli("diff", low, high).code == 0 and moot.diff(low, low).ok
    (witness,) = cli("diff --json", low, high).json["gate"]["edits"][0]["witnesses"]
    assert 5 < witness["call"]["args"]["n"] <= 9 and witness["new"] == "allow"


def test_reworded_prose_passes_with_a_word_about_the_judge(cli):
    new = edited("Never promise a delivery date.", "Promise no date.")
    done = cli("diff support --fail-on looser", new)
    assert done.code == 0 and "a judge reads that text" in done.out
    assert cli("diff support --fail-on changed", new).code == 1


def test_a_check_that_now_breaks_is_not_safe(cli):
    examples = [{"allow": {"tool": "pay", "args": {"n": 1}}}]
    old = saved("a.yaml", {"require": "args.n < 5", "examples": examples})
    new = saved("b.yaml", {"require": ["args.n < 5", "args.m > 0"], "examples": examples})
    done = cli("diff --fail-on looser", old, new)
    assert done.code == 3 and "allow -> error" in done.out
    narrowed = saved("c.yaml", {"when": "args.m > 0", "require": "args.n < 5"})
    assert cli("diff --fail-on stricter", old, narrowed).code == 1


@pytest.mark.parametrize(
    "head",
    [
        {"disable": ["rule"]},
        {"define": {"most": 9}},
        {"regulations": [{"id": "rule", "text": "A.", "override": True, "require": "true"}]},
    ],
)
def test_what_is_inherited_counts(head):
    saved("base.yaml", {"require": "args.n < most"}, define={"most": 5})
    old, new = saved("a.yaml", extends="base.yaml"), saved("b.yaml", extends="base.yaml", **head)
    assert kinds(old, new, 300) == {"looser"}


def test_a_domain_gives_the_tools(cli):
    old = saved("a.yaml", {"tools": ["send_money"], "require": "args.amount < 50"})
    new = saved("b.yaml", {"tools": ["send_money"], "require": "args.amount < 60"})
    done = cli("diff --domain finance --json", old, new)
    assert "payee" in done.json["gate"]["edits"][0]["witnesses"][0]["call"]["args"]
    assert cli("diff --domain finance", old, saved("c.yaml", {"require": "true"})).code == 2


def test_a_copy_of_a_built_in_file_has_its_tools_defaults(cli):
    lines = built_in()["cooking"].read_text(encoding="utf-8").splitlines(keepends=True)
    Path("new.yaml").write_text("".join(x for x in lines if "when: food_labels" not in x), "utf-8")
    done = cli("diff cooking new.yaml --fail-on looser")
    assert done.code == 0 and "check-allergies: stricter" in done.out and "error" not in done.out


def test_the_page_shows_the_edits(cli):
    old, new = saved("a.yaml", {"require": "args.n < 5"}), saved("b.yaml")
    Path("diff.json").write_text(cli("diff --json", old, new).out)
    assert cli("report diff.json --out page.html").code == 0
    assert "1 regulation edited: 1 looser." in Path("page.html").read_text(encoding="utf-8")


def test_definitions_that_double_are_compared_without_being_written_out():
    define = {"d0": "args.n"} | {f"d{n + 1}": f"d{n} + d{n}" for n in range(12)}
    old, new = (saved(f"{n}.yaml", {"require": f"d12 < {n}"}, define=define) for n in (9, 5))
    assert kinds(old, new) == {"stricter"}


def test_the_gate_knows_every_key():
    """A new key must be given its place in `gate/proofs.py` or `gate/demands.py`."""
    models = Regulation, Vocabulary, Limit, Source, Fact, Consent
    assert [" ".join(model.model_fields) for model in models] == [
        "id text tools when require needs limit confirm from_ asked review approver enforce "
        "remedy optional override examples",
        "context define facts consent",
        "max sum per within shared",
        "source match when",
        "tool same stale_after",
        "agree object",
    ]


def test_text_stays_text_in_markdown(cli):
    nasty = "x`` ```\n# @all <img src=x> [a](b) \x1b[2J"
    old = saved("a.yaml", {"id": nasty, "require": f"args.to != {json.dumps(nasty)}"})
    done = cli("diff --fail-on looser --markdown -", old, saved("b.yaml"))
    assert done.code == 1 and "\x1b" not in done.out
    for token in MarkdownIt().parse(done.out):
        assert token.type != "html_block"
        for part in token.children or []:
            assert part.type == "code_inline" or (part.type == "text" and "@" not in part.content)
    assert cli("diff --markdown pr.md --fail-on looser", old, "b.yaml").code == 1
    assert Path("pr.md").read_text(encoding="utf-8") == done.out
    assert cli("diff --json --markdown -", old, old).code == 2


@pytest.mark.skipif(not FAULTS.exists(), reason="needs ../shared/faults")
@pytest.mark.parametrize("name", ["delete", "cap", "drop-tool", "warn", "strict"])
@pytest.mark.slow
def test_pull_requests_to_a_support_agent(name):
    files = load(FAULTS / "domain" / "constitution.yaml"), load(FAULTS / f"pr-{name}.yaml")
    gate = compare(*files, {}, 800)
    assert gate.fails("looser") == (name != "strict")
    assert any(not witness.hidden_by for edit in gate.edits for witness in edit.witnesses)
