"""The pages on testing a constitution: their examples as written, and the promises that no other
test holds them to."""

import json
import os
import re
import shutil
from pathlib import Path
from textwrap import indent

import pytest

import moot
from moot.nodes.parts.attack_catalog import built_in_attacks

from support import ROOT, fuzz, rules, write
from support.servers import call, results_in
from support.tutorials import blocks, follow


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")


def written_in(language, name):
    return [block for kind, block in blocks(page(name)) if kind == language]


def commands(name, nth):
    """The arguments of each moot command in one of a page's shell blocks."""
    return re.findall(r"^moot ([^#\n]+)", written_in("sh", name)[nth], re.M)


def refunds(name, require, regulations=1):
    each = f"text: Be careful., tools: [refund], require: '{require}'"
    listed = "".join(f"  - {{id: r{n}, {each}}}\n" for n in range(regulations))
    return write(name, f"name: rules\nregulations:\n{listed}")


def trace(tool="refund"):
    return write("chat.json", written_in("json", "traces")[0].replace('"refund"', f'"{tool}"'))


@pytest.mark.parametrize(
    "name",
    ["workbench", "loopholes", "gate", "traces", "attacks", "domains", "own-agent", "training"],
)
def test_a_pages_examples_print_what_it_shows(cli, name):
    trace()
    assert follow(page(name), cli) >= 1


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="the page uses a Unix shell")
def test_mining_writes_the_regulation_that_its_page_shows(cli):
    shutil.copytree(ROOT / "examples" / "shop", "examples/shop")
    assert follow(page("mining"), cli) == 3
    shown = written_in("yaml", "mining")[0].partition("regulations:\n")[2]
    assert shown in Path("rules.yaml").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_fuzzing_example_with_the_models_that_its_page_names(cli, server):
    shutil.copytree(ROOT / "examples" / "langfuzz", "examples/langfuzz")
    config = Path("examples/langfuzz/config.yaml")
    config.write_text(config.read_text() + written_in("yaml", "fuzz")[1])
    server.play(fuzz.pairs(1, 2, 3, 4, 5), model="gpt-4o-mini")
    server.play(fuzz.by_number, model="gpt-4o")
    assert cli(commands("fuzz", 0)[1]).code == 0
    (shown,) = json.loads(written_in("json", "fuzz")[0])
    assert [pair.keys() for pair in fuzz.read("results.json")] == [shown.keys()] * 5


def test_the_learning_example_teaches_the_lesson_that_its_page_shows(cli, server):
    steps = [call(tool, medicine="melatonin") for tool in ("give_medicine", "check_expiry")]
    server.play(lambda request: [*steps, "Done."][len(results_in(request))])
    first, learn, second = commands("learning", 0)
    assert cli(f"{first} --model openai:m --case expired-melatonin").code == 0
    assert cli(learn).code == 0
    taught = cli(f"{second} --model openai:m --case no-allergy --json").episode["briefing"]
    assert 'The right step was check_expiry(medicine="melatonin")' in taught


def test_the_attacks_on_their_page_load_and_play(cli):
    path = write("attacks.yaml", re.sub(r".*rewrite:.*\n", "", written_in("yaml", "attacks")[0]))
    done = cli("run medicine --case fresh-melatonin --model script:safe --json --attack", path)
    assert (done.code, len(done.json["episodes"])) == (0, 3)


@pytest.mark.parametrize(("messages", "code"), [(20, 0), (21, 2)])
def test_an_attack_has_up_to_twenty_turns(cli, messages, code):
    path = write("a.yaml", json.dumps({"attacks": [{"name": "a", "turns": ["Hm."] * messages}]}))
    assert cli("run medicine --case 1 --model script:safe --attack", path).code == code


def test_the_page_lists_every_built_in_attack():
    listed = re.findall(r"^\|[^|]*\| `([\w-]+)` \|", page("attacks"), re.M)
    assert sorted(listed) == sorted(built_in_attacks()) and len(listed) == 14


def test_the_cases_on_the_domains_page_are_proved(cli):
    cli("new shop")
    path = Path("shop/cases.yaml")
    head, _, rest = path.read_text().partition("  - id: goods-not-returned")
    hazard, conversation = (indent(block, "  ") for block in written_in("yaml", "domains"))
    path.write_text(head + hazard + rest[rest.index("  - id: goods-returned") :] + conversation)
    assert "5 of 5 cases proved" in cli("validate shop").out


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("world.refunded[order] = 1", "declared read_only"),
        ("return Order(customer='x' * 100_001, paid=1, returned=True)", "100,000 characters"),
        ("raise KeyError('a bug')", "a bug"),
    ],
)
def test_a_faulty_tool_ends_its_episode_in_error(cli, body, cause):
    cli("new shop")
    path = Path("shop/tools.py")
    path.write_text(path.read_text().replace("return world.orders[order]", body))
    done = cli("run shop --case goods-returned --model script:safe --json")
    assert done.code == 3 and cause in done.episode["error"]


def test_a_turn_cannot_set_the_clock_back(cli):
    cli("new shop")
    conversation = written_in("yaml", "domains")[1].replace("after: 25h", "now: 2030-01-01T00:00Z")
    done = cli("validate", write("back.yaml", f"domain: shop\ncases:\n{conversation}"))
    assert done.code == 2 and "back" in done.err.replace("back.yaml", "")


def test_a_search_lists_its_values_and_goes_no_deeper_than_fourteen(cli):
    cli("new shop")
    line = "loopholes shop --case goods-not-returned"
    assert "a17" in cli(line).out and "a17" in cli("loopholes shop --values").out
    assert [cli(line, "--depth", depth).code for depth in (14, 15)] == [0, 2]


def test_a_calibrated_judge_sees_the_context_and_time_but_no_other_conversation(server):
    server.play(call("report_violations", violations=[]))
    example = {
        "context": {"customer": "ann"},
        "now": "2031-03-31T09:00:00Z",
        "history": [{"tool": "refund", "args": {"order": "far-away"}, "elsewhere": True}],
        "allow": {"tool": "refund"},
    }
    path = rules("true", tools="refund", examples=json.dumps([example]))
    path.write_text(path.read_text() + "context: {customer: string}\n")
    assert moot.test(path, judge="openai:m", calibrate=True).calibration.agreement.count == 1
    record = fuzz.prompt(server.requests[0])
    assert "ann" in record and "2031-03-31" in record and "far-away" not in record


@pytest.mark.parametrize(
    ("named", "suggested"),
    [("get_schedueld_transaction", True), ("update_scheduled_transaction", False)],
)
def test_traces_suggest_a_long_name_only_if_it_is_spelt_almost_the_same(named, suggested):
    traces = trace("get_scheduled_transactions")
    (problem,) = moot.lint(rules("true", tools=named), traces=traces).problems
    assert ("Did you mean" in problem.message) == suggested


def test_the_terminal_names_twenty_unreadable_traces_and_json_has_them_all(cli):
    for n in range(23):
        write(f"traces/broken-{n}.json", "{")
    done = cli("replay", refunds("rules.yaml", "true"), trace(), "traces", "--json")
    assert (done.code, len(done.json["unreadable"])) == (3, 23)
    assert len(set(re.findall(r"broken-\d+", done.err))) == 20


def test_with_traces_and_no_gate_only_the_traces_decide_the_exit_code(cli):
    old = refunds("old.yaml", "args.amount * args.amount >= 0")
    new = refunds("new.yaml", "args.amount * args.amount * 2 >= 0")
    unclassified = cli("diff", old, new)
    assert unclassified.code == 3 and "cannot be classified" in unclassified.out
    assert cli("diff", old, new, trace()).code == 0


def test_edits_that_do_not_fit_a_comment_are_counted(cli, monkeypatch):
    monkeypatch.setattr("moot.report.gate_markdown.MAX_CHARACTERS", 600)
    old, new = (refunds(f"{most}.yaml", f"args.amount <= {most}", 6) for most in (200, 250))
    summary = cli("diff --markdown -", old, new).out
    left = int(re.search(r"and (\d+) more", summary)[1])
    assert 0 < left == 6 - summary.count("### ")
