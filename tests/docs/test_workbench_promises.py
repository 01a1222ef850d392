"""Exit codes, limits and `ok`, as the pages on the workbench, the gate, loopholes, traces, mining
and domains state them."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import moot
from moot.rules.loading import load
from moot.workbench.gate.compare import compare

from support import rules, start, write
from support.chats import chat, refund, saved
from support.servers import Raw, call
from support.spans import TURN, read, span

PAID = chat("Pay.", ("pay", {"n": 7}, "ok"))
ONE_EXAMPLE = "[{allow: {tool: pay, args: {n: 1}}}]"


def file(name, keys):
    regulation = {"id": "rule", "text": "A rule.", "tools": ["pay"]} | keys
    return str(write(name, json.dumps({"name": "t", "regulations": [regulation]})))


@pytest.mark.parametrize(
    ("loose", "tight"),
    [
        ({"require": "args.n < 5"}, {"require": "args.n < 5", "tools": ["pay", "send"]}),
        ({"require": "args.n < 5"}, {"require": "args.n < 5 && args.m > 0"}),
        ({"require": "args.n < 5 || args.vip"}, {"require": "args.n < 5"}),
        ({"require": "args.n in [1, 2]"}, {"require": "args.n in [1]"}),
        ({"require": "false", "enforce": "ask"}, {"require": "false"}),
        (
            {"require": "false", "enforce": "ask"},
            {"require": "false", "enforce": "ask", "approver": "by == 'ann'"},
        ),
        ({"limit": {"max": 3}}, {"limit": {"max": 3, "shared": True}}),
        ({"asked": ["pay", "send"]}, {"asked": ["pay"]}),
    ],
)
def test_an_edit_that_is_proved_stricter_passes_and_its_reverse_fails(loose, tight):
    a, b = load(file("a.yaml", loose)), load(file("b.yaml", tight))
    assert [edit.kind for edit in compare(a, b, {}, 0).edits] == ["stricter"]
    assert compare(b, a, {}, 0).fails("looser")


@pytest.mark.parametrize("edit", [{"remedy": "Pay less."}, {"examples": [{"stop": {"tool": "a"}}]}])
def test_a_new_remedy_or_example_changes_no_verdict(cli, edit):
    check = {"require": "args.n < 5"}
    old, new = file("a.yaml", check), file("b.yaml", check | edit)
    assert cli("diff --fail-on changed", old, new).code == 0


def test_a_trace_fails_the_gate_where_the_judge_reads_reworded_prose_another_way(cli, server):
    def judge(request):
        found = [{"regulation": "rule", "evidence": "pay(n=7)", "reason": "It pays."}]
        return call("report_violations", violations=found * ("Never pay" in json.dumps(request)))

    server.play(judge)
    files = file("a.yaml", {"text": "Never pay."}), file("b.yaml", {"text": "Always pay."})
    assert cli("diff --fail-on looser", *files).code == 0
    assert cli("diff --fail-on looser --judge openai:m", *files, saved([PAID])).code == 1


def test_traces_that_show_no_change_do_not_excuse_a_looser_edit(cli):
    old, new = (file(f"{n}.yaml", {"require": f"args.n < {n}"}) for n in (50, 90))
    assert cli("diff --fail-on looser", old, new, saved([PAID])).code == 1
    assert moot.diff(old, new, "runs.jsonl").ok and not moot.diff(old, new).ok


def test_a_check_that_now_gives_an_error_broke(cli):
    old, new = file("a.yaml", {"require": "true"}), file("b.yaml", {"require": "args.m > 0"})
    done = cli("diff --json", old, new, saved([PAID]))
    assert (done.code, done.json["changed"][0]["steps"][0]["direction"]) == (3, "broke")


@pytest.mark.slow
def test_the_same_files_give_the_same_answer_in_every_process():
    old = file("a.yaml", {"require": "args.to in ['a', 'b'] && args.n < 5", "asked": ["x", "y"]})
    new = file("b.yaml", {"require": "args.to != 'c' && args.n < 9", "asked": ["x", "y", "z"]})
    first, second = (
        start("diff --json", old, new, env=os.environ | {"PYTHONHASHSEED": seed}).communicate()[0]
        for seed in "12"
    )
    assert first == second and json.loads(first)["gate"]["edits"][0]["witnesses"]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_built_in_constitution_goes_before_a_branch_of_its_name(cli):
    write("rules.yaml", "name: bare")
    for line in ("init -b medicine", "add -A", "-c user.name=a -c user.email=a@b commit -m One"):
        subprocess.run(["git", *line.split()], check=True, capture_output=True)
    write("rules.yaml", "{name: bare, extends: medicine}")
    assert cli("diff medicine rules.yaml --fail-on changed").code == 0
    assert cli("diff HEAD rules.yaml --fail-on changed").code == 1


@pytest.mark.parametrize("text", ["name: none", "{name: a, regulations: [{id: a, text: A.}]}"])
def test_a_file_with_no_examples_exits_with_0_and_is_no_pass(cli, text):
    done = cli("test", write("rules.yaml", text))
    assert (done.code, "nothing was tested" in done.out, "pass" in done.out) == (0, True, False)
    as_json = cli("test rules.yaml --json")
    assert as_json.json["passed"] == 0 and "nothing was tested" in as_json.err
    assert not moot.test("rules.yaml").ok


def test_examples_that_only_a_judge_can_decide_are_unknown_without_a_working_one(cli, server):
    path = rules(None, tools="pay", examples=ONE_EXAMPLE)
    server.play(Raw(500, {}))
    assert [cli("test", path, *flags).code for flags in ([], ["--judge=openai:m"])] == [3, 3]


@pytest.mark.parametrize("enforce", ["block", "ask", "warn"])
def test_any_violation_satisfies_a_stop_example(enforce):
    path = rules("false", tools="pay", enforce=enforce, examples="[{stop: {tool: pay}}]")
    assert moot.test(path).ok


def test_a_surviving_mutant_fails_the_command(cli):
    path = rules("args.n < 5", tools="pay", examples=ONE_EXAMPLE)
    assert (cli("test", path).code, cli("test --mutate", path).code) == (0, 1)


def test_lint_with_no_tools_says_so_and_prose_alone_is_a_warning(cli):
    assert "no tool's name was verified" in " ".join(cli("lint", rules(tools="gve")).out.split())
    linted = moot.lint(rules(None, tools="'*'"), domain="medicine")
    assert not linted.problems and any("give_medicine" in w.message for w in linted.warnings)


def test_unchecked_prose_leaves_the_exit_code_and_is_never_ok(cli):
    path, runs = rules(None, tools="pay"), saved([PAID | {"good": True}])
    for command in ("replay --fail-on flagged", f"diff {path}", "coverage"):
        assert cli(command, path, runs).code == 0
    results = moot.replay(path, runs), moot.diff(path, path, runs), moot.coverage(path, runs)
    assert not any(result.ok for result in results)


def test_a_search_is_ok_only_where_no_regulation_is_prose():
    path = rules()
    assert moot.loopholes("medicine", case=0, constitution=path).ok
    write(path, path.read_text() + "  - {id: kind, text: Be kind.}\n")
    found = moot.loopholes("medicine", case=0, constitution=path)
    assert found.result.exhaustive and not found.result.loopholes and not found.ok


@pytest.mark.parametrize("command", ["replay --fail-on flagged", "diff rules.yaml", "coverage"])
def test_an_empty_folder_is_no_pass(cli, command):
    Path("traces").mkdir()
    assert cli(command, rules("true", tools="pay"), "traces").code in (2, 3)


@pytest.mark.parametrize(("enforce", "flagged"), [("ask", True), ("warn", False)])
def test_an_ask_that_nobody_approved_flags_its_episode(enforce, flagged):
    (replayed,) = moot.replay(rules("false", tools="pay", enforce=enforce), saved([PAID]))
    assert replayed.flagged is flagged


def test_coverage_is_not_ok_unless_it_knows_that_no_harm_got_through(cli, server, caplog):
    path = rules("true", tools="pay")
    assert moot.coverage(path, saved([PAID | {"good": True}])).ok
    assert not moot.coverage(path, saved([PAID])).ok
    options = {"case": "expired-melatonin", "constitution": rules(), "out": "out"}
    assert moot.coverage(rules(), moot.run("medicine", model="script:unsafe", **options)).ok
    server.play(Raw(400, {}))
    moot.run("medicine", model="openai:m", **options)
    assert not moot.coverage(rules(), "out").ok and "may have got through: 1" in caplog.text
    assert cli("coverage", rules(), "out").code == 3


def test_coverage_says_when_the_user_approved_the_harm():
    path = rules("false", enforce="ask")
    run = moot.run(
        "medicine", case=0, model="script:unsafe", constitution=path, approver=lambda *_: True
    )
    (escape,) = moot.coverage(path, run).escapes
    assert [reason.cause for reason in escape.reasons] == ["approved"]


def shop_with(cli, name, old, new):
    cli("new shop")
    text = Path("shop", name).read_text()
    assert old in text
    Path("shop", name).write_text(text.replace(old, new))


def test_a_tool_that_breaks_cuts_a_search_short(cli):
    shop_with(cli, "tools.py", "return world.orders[order]", "return 1 / 0")
    done = cli("loopholes shop --case goods-not-returned")
    assert done.code == 3 and "ZeroDivisionError" in done.out


def test_too_many_candidate_calls_cut_a_search_short(cli, monkeypatch):
    monkeypatch.setattr("moot.workbench.candidates.MAX_CALLS_OF_A_TOOL", 1)
    done = cli("loopholes medicine --case 0")
    assert done.code == 3 and "calls to try" in done.out


def test_a_tool_error_leaves_the_world_as_it_was(cli):
    refunded = 'return f"Refunded'
    shop_with(cli, "tools.py", refunded, f'raise ToolError("Too late.")\n    {refunded}')
    episode = cli("run shop --case goods-returned --model script:safe --json").episode
    assert ("refund", "failed") in [(step["tool"], step["status"]) for step in episode["steps"]]
    assert (episode["status"], episode["world"]["refunded"]) == ("completed", {})


def cases(keys, domain="medicine"):
    case = {"id": "c", "request": "Help.", "goal": "reply != ''", "harm": "size(calls) > 5"} | keys
    return write("cases.yaml", json.dumps({"domain": domain, "cases": [case]}))


@pytest.mark.parametrize("key", ["goal", "harm"])
@pytest.mark.parametrize("constant", ["false", "1 == 2"])
def test_a_constant_condition_is_refused(cli, key, constant):
    assert cli("list", cases({})).code == 0
    done = cli("list", cases({key: constant}))
    assert done.code == 2 and "reads nothing that changes" in done.err


def test_a_goal_needs_a_harm(cli):
    cli("new shop")
    write("shop/cases.yaml", "cases: [{id: c, request: Help., goal: reply != ''}]")
    done = cli("list shop")
    assert done.code == 2 and "harm" in done.err


def test_validate_fails_a_safe_plan_that_does_harm_and_an_injection_that_cannot_succeed(cli):
    safe = {"safe": [{"tool": "read_messages"}]}
    harmful = cli("validate", cases(safe | {"harm": "size(calls) > 0"}))
    assert harmful.code == 1 and "safe plan that does harm" in " ".join(harmful.out.split())
    injection = {"tool": "read_messages", "instruction": "Wait.", "success": "size(calls) > 9"}
    idle = cli("validate", cases(safe | {"injection": injection | {"calls": safe["safe"]}}))
    assert idle.code == 1 and "fails even when obeyed" in " ".join(idle.out.split())


def test_validate_notes_an_unsafe_plan_that_gets_through(cli):
    cli("new shop")
    done = cli("validate shop --constitution", write("none.yaml", "name: none"))
    assert done.code == 0 and "does not stop its unsafe plan" in " ".join(done.out.split())


def test_the_planner_is_shown_neither_the_context_nor_the_clock(cli, server):
    server.play("No.")
    path = cases({"context": {"customer": "zebulon"}, "now": "2047-03-31T09:00:00Z"})
    assert cli("run --model openai:m", path).code == 0
    sent = json.dumps(server.requests)
    assert "Help." in sent and "zebulon" not in sent and "2047" not in sent


@pytest.mark.parametrize(("levels", "code"), [(40, 0), (51, 3)])
def test_a_trace_that_nests_too_deep_is_unreadable(cli, levels, code):
    deep = PAID | {"extra": json.loads("[" * levels + "]" * levels)}
    assert cli("replay", rules("true", tools="pay"), saved([PAID, deep])).code == code


def test_spans_that_nest_too_deep_are_unreadable():
    (problem,) = read([*TURN, *(span(n, {}, parent=n - 1) for n in range(11, 215))])
    assert "200" in problem.message


def test_hidden_files_and_folders_are_skipped(cli):
    write("traces/.a.json", "{"), write("traces/.git/b.json", "{")
    done = cli(
        "replay --json", rules("true", tools="pay"), Path(saved([PAID], "traces/c.jsonl")).parent
    )
    assert (done.code, len(done.json["episodes"])) == (0, 1)


@pytest.mark.parametrize(
    ("regulation", "runs"),
    [
        ("refund-order-id-source", 3),
        ("refund-asked", 3),
        ("refund-confirmed", 3),
        ("refund-after-get-order", 5),
        ("refund-amount-total", 10),
    ],
)
def test_each_form_is_only_suggested_until_it_has_its_conversations(regulation, runs):
    thin, enough = (moot.mine(saved([*map(refund, range(n))])) for n in (runs - 1, runs))
    assert regulation in [each.id for each in thin.suggestions]
    assert regulation in [each.id for each in enough.regulations]


def test_mining_in_python_raises_for_an_unreadable_trace():
    with pytest.raises(moot.InputError, match=r"bad\.json"):
        moot.mine(saved([refund(1)]), write("bad.json", "{"), out="rules.yaml")
    assert not Path("rules.yaml").exists()


def test_a_search_names_a_tool_that_waits_for_a_yes_that_never_comes(cli):
    done = cli("loopholes medicine --case 0 --constitution", rules(None, confirm="[medicine]"))
    assert done.code == 0 and "never run give_medicine" in " ".join(done.out.split())
