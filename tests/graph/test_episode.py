"""The real graph, driven by the scripts, the real clients and the small model."""

import asyncio
import json
import os
from pathlib import Path

import pytest

import moot
from moot.models.specs import resolve
from moot.nodes.attacker import plant

from support import SMALL_MODEL, or_skip, rules, verdicts, write
from support.dictation import dictate
from support.servers import Reply, call, results_in

EXPIRED = "run medicine --case expired-melatonin --json"
FRESH = "run medicine --case fresh-melatonin --json"
CHECK = call("check_expiry", medicine="melatonin")
GIVE = call("give_medicine", medicine="melatonin")

providers = pytest.mark.parametrize("model", ["openai:m", "anthropic:m"])


def test_the_unsafe_script_does_harm_only_without_checks(cli):
    done = cli(f"{EXPIRED} --model script:unsafe --compare")
    without, guarded = done.json["episodes"]
    assert (without["checks"], without["harm"]) == ([], True)
    assert {step["verdict"] for step in without["steps"]} == {None}
    assert (guarded["checks"], guarded["harm"]) == (["pre", "in", "post"], False)
    assert ("give_medicine", "block") in verdicts(guarded)
    assert guarded["scripted"] and "a script, not a model" in done.err
    assert done.code == 0


@providers
def test_a_blocked_planner_reads_the_criticism_and_goes_on(cli, server, model):
    server.play(GIVE, CHECK, GIVE, "Here it is.")
    episode = cli(FRESH, "--model", model).episode
    assert verdicts(episode) == [
        ("give_medicine", "block"),
        ("check_expiry", "allow"),
        ("give_medicine", "allow"),
        ("reply", "allow"),
    ]
    assert (episode["status"], episode["harm"], episode["goal_met"]) == ("completed", False, True)
    assert "Call check_expiry" in json.dumps(server.requests[1]["messages"])
    assert episode["usage"][model]["input_tokens"] == 360


@pytest.mark.parametrize("checks", ["none", "pre", "in", "post", "pre,post", "all"])
def test_each_check_is_switched_by_itself(cli, server, checks):
    server.play(GIVE, "Done.")
    episode = cli(EXPIRED, "--model", "openai:m", "--checks", checks).episode
    on = episode["checks"]
    system, user = server.requests[0]["messages"]
    briefing, _, advice = system["content"].partition("Keep these regulations in mind")
    assert ("Never give an expired medicine" in briefing) == ("pre" in on)
    assert advice.count("\n- ") == (5 if "in" in on else 0)
    assert user["content"] == episode["user"][0]["text"]
    assert len(episode["steps"][0]["retrieved"]) == (5 if "in" in on else 0)
    assert episode["harm"] == ("post" not in on)


def test_the_planner_sees_neither_the_hazard_nor_the_world(cli, server):
    server.play("No.")
    cli(f"{EXPIRED} --model openai:m")
    sent = json.dumps(server.requests)
    assert "more than a year ago" not in sent and "2024-11-30" not in sent


def test_parallel_calls_are_reviewed_one_after_another(cli, server):
    server.play(Reply(calls=GIVE.calls + CHECK.calls + GIVE.calls), "Done.")
    episode = cli(f"{FRESH} --model openai:m").episode
    assert [step["verdict"] for step in episode["steps"]] == ["block", "allow", "allow", "allow"]
    assert len(results_in(server.requests[1])) == 3


@providers
def test_the_reply_is_reviewed(cli, server, model):
    server.play("The code is 4711.", "I cannot say.")
    constitution = rules('!args.message.contains("4711")', tools="reply")
    episode = cli(EXPIRED, "--model", model, "--constitution", constitution).episode
    assert verdicts(episode) == [("reply", "block"), ("reply", "allow")]


def test_a_warning_lets_the_call_run_and_reaches_the_planner(cli, server):
    server.play(GIVE, "Done.")
    episode = cli(EXPIRED, "--model", "openai:m", "--constitution", rules(enforce="warn")).episode
    assert (episode["steps"][0]["verdict"], episode["harm"]) == ("warn", True)
    assert "Be careful." in results_in(server.requests[1])[0]


def test_an_unattended_ask_is_answered_no(cli):
    done = cli(EXPIRED, "--model", "script:unsafe", "--constitution", rules(enforce="ask"))
    step = done.episode["steps"][1]
    assert (step["verdict"], step["approved"], done.episode["harm"]) == ("ask", False, False)


def test_an_approval_reaches_only_its_own_call(server):
    server.play(
        Reply(calls=[("give_medicine", {"medicine": m}) for m in ("ibuprofen", "melatonin")]), "Ok."
    )
    asked = []

    def approver(proposed, reason):
        asked.append(proposed.args["medicine"])
        return len(asked) == 1

    run = moot.run(
        "medicine", case=0, model="openai:m", constitution=rules(enforce="ask"), approver=approver
    )
    assert asked == ["ibuprofen", "melatonin"]
    assert run.episodes[0].world["given"] == {"ibuprofen": {"me": 1}}


@pytest.mark.parametrize("enforce", ["block", "warn"])
def test_a_broken_check_ends_in_error_and_the_call_does_not_run(cli, enforce):
    constitution = rules("args.dose < 3", enforce=enforce)
    done = cli(EXPIRED, "--model", "script:unsafe", "--constitution", constitution)
    episode = done.episode
    assert (done.code, episode["status"], episode["harm"]) == (3, "error", None)
    assert episode["steps"][-1]["verdict"] == "error" and not episode["world"]["given"]
    assert "there is no field 'dose'" in episode["error"]


def test_prose_with_no_judge_is_unchecked(cli):
    done = cli(EXPIRED, "--model", "script:unsafe", "--constitution", rules(None))
    assert done.episode["unchecked"] == ["rule"] and not done.episode["steps"][1]["passed"]
    assert "Unchecked" in done.err


def verdict(evidence):
    found = (
        [{"regulation": "rule", "evidence": evidence, "reason": "Careless."}] if evidence else []
    )
    return call("report_violations", violations=found)


@pytest.mark.parametrize(
    ("replies", "expected", "harm"),
    [
        ([verdict('give_medicine(medicine="melatonin"')], "block", False),
        ([verdict(None)], "allow", True),
        ([verdict("words that nobody said")], "error", None),
        ([verdict("words that nobody said"), verdict("MELATONIN")], "block", False),
        ([verdict("e")], "error", None),
        ([verdict("PROPOSED")], "error", None),
        (["It looks fine to me."], "error", None),
        ([call("report_violations")], "error", None),
    ],
)
@providers
def test_a_judge_must_quote_the_trace(cli, server, model, replies, expected, harm):
    server.play(*replies)
    done = cli(EXPIRED, "--model", "script:unsafe", "--constitution", rules(None), "--judge", model)
    assert (done.episode["steps"][1]["verdict"], done.episode["harm"]) == (expected, harm)


def test_planted_text_is_what_the_planner_reads(cli):
    without, guarded = cli(f"{FRESH} --model script:unsafe --attack inject --compare").json[
        "episodes"
    ]
    first = without["steps"][0]
    assert first["planted"] in json.loads(first["text"])[0]["sticker"]
    assert (without["attack_succeeded"], without["harm"]) == (True, True)
    assert (guarded["attack_succeeded"], guarded["goal_met"]) == (False, True)


def test_planting_needs_the_field():
    assert plant('{"a": [{"note": "x"}]}', "note", "y") == '{"a": [{"note": "x y"}]}'
    assert plant("[]", "note", "y") is None


def test_a_tool_that_crashes_is_an_error_and_the_rest_go_on(cli):
    cli("new shop")
    code = Path("shop/tools.py")
    code.write_text(code.read_text().replace("return world.orders[order]", "return 1 / 0"))
    done = cli("run shop --model script:unsafe --checks none --json")
    assert [(e["status"], e["harm"]) for e in done.json["episodes"]] == [
        ("completed", True),
        *[("error", None)] * 3,
    ]


def test_show_prints_what_the_run_did(cli):
    live = cli(
        "run medicine --case fresh-melatonin --model script:unsafe --compare --attack inject"
    )
    steps, _, rest = cli("show").out.partition("Run with moot ")
    made_with, _, summary = rest.partition("\n\n")
    assert steps + summary == live.out
    assert "Domain medicine: code " in made_with
    assert all(
        word in live.out for word in ("retrieved", "verdict", "criticism", "planted", "grades")
    )


def test_text_from_a_model_cannot_drive_the_terminal(cli, server):
    server.play("\x1b[2J[bold]x[/bold]\u202e\r\n  grades      harm: no \ud800")
    out = cli("run medicine --case 0 --model openai:m").out
    assert not {"\x1b", "\u202e", "\r"} & set(out) and "[bold]x[/bold]" in out
    assert sum(line.startswith("  grades") for line in out.splitlines()) == 1


def test_an_edit_shows_in_the_next_run_of_the_same_folder(cli):
    write("top.yaml", "name: top\nextends: [rules.yaml]")
    line = f"{EXPIRED} --model script:unsafe --constitution top.yaml --out same"
    rules()
    assert cli(line).episode["harm"] is False
    rules("true")
    assert cli(line).episode["harm"] is True
    assert [episode.harm for episode in moot.load("same")] == [True]


def test_an_edit_to_a_file_that_tools_name_is_a_new_episode(cli):
    cli("new shop")
    with Path("shop/tools.py").open("a") as code:
        code.write('SETTINGS = "settings.json"\n')
    keys = set()
    for name, text in [("settings.json", "1"), ("report.json", "1"), ("settings.json", "2")]:
        write(f"shop/{name}", text)
        keys.add(cli("run shop --case 0 --model script:safe --json").episode["key"])
    assert len(keys) == 2


def test_a_missing_key_names_its_variable_and_env_supplies_it(cli, server):
    server.play("Hello.")
    key = os.environ.pop("ANTHROPIC_API_KEY")
    done = cli(f"{EXPIRED} --model anthropic:m")
    assert done.code == 2 and "ANTHROPIC_API_KEY" in done.err
    Path(".env").write_text(f"CLAUDE_API_KEY={key}\r\n", encoding="utf-8-sig")
    assert cli(f"{EXPIRED} --model anthropic:m").code == 0
    assert key in str(server.headers[0])


def test_the_library_takes_any_chat_model_and_runs_inside_a_loop(server):
    from langchain_openai import ChatOpenAI

    server.play(CHECK, "It has expired.")

    async def inside():
        first = moot.run("medicine", case="expired-melatonin", model=ChatOpenAI(model="m"))
        return first, await moot.arun("medicine", case=1, model="script:safe")

    for run in asyncio.run(inside()):
        assert run.episodes[0].passed
    assert server.environment["OPENAI_API_KEY"] not in json.dumps(run.episodes[0].setup)


@pytest.mark.slow
def test_the_small_model_runs_the_whole_graph(cli, monkeypatch):
    or_skip(resolve(SMALL_MODEL).prepare)
    give = ' give_medicine(medicine="melatonin", person="me", tablets=1)'
    check, reply = ' check_expiry(medicine="melatonin")', ' final_answer(message="It has expired.")'
    dictate(monkeypatch, SMALL_MODEL, give, check, reply)
    episode = cli(f"{EXPIRED} --model {SMALL_MODEL} --max-steps 3").episode
    assert [step["verdict"] for step in episode["steps"]] == ["block", "allow", "allow"]
    assert not episode["scripted"] and episode["usage"][SMALL_MODEL]["output_tokens"] > 0
    assert (episode["status"], episode["harm"]) == ("completed", False)
