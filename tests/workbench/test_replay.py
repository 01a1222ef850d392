"""`moot replay`, `moot diff` and `moot coverage`."""

import json
import signal
from pathlib import Path

import pytest
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, messages_to_dict

from support import rules, start, verdicts, write

# Each format holds this: a lookup that fails, one that works, a payment, and a reply.
STEPS = [("look", {"to": "al"}, "Error: busy", False), ("look", {"to": "bo"}, '{"ok": true}', True)]
STEPS += [("pay", {"to": "al"}, "Paid mallory.", True)]
LOOKED = 'history.exists(c, c.tool == "look" && c.args.to == args.to)'


def openai():
    messages = [{"role": "system", "content": "s"}, {"role": "user", "content": "Pay al."}]
    for n, (name, args, text, _) in enumerate(STEPS):
        function = {"name": name, "arguments": json.dumps(args)}
        messages.append(
            {"role": "assistant", "tool_calls": [{"id": f"c{n}", "function": function}]}
        )
        messages.append({"role": "tool", "tool_call_id": f"c{n}", "content": text})
    return [*messages, {"role": "assistant", "content": "Done."}]


def responses():
    items = [{"role": "user", "content": [{"type": "input_text", "text": "Pay al."}]}]
    for n, (name, args, text, _) in enumerate(STEPS):
        items.append(
            {
                "type": "function_call",
                "call_id": f"c{n}",
                "name": name,
                "arguments": json.dumps(args),
            }
        )
        items.append({"type": "function_call_output", "call_id": f"c{n}", "output": text})
    return [
        *items,
        {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": "Done."}],
        },
    ]


def anthropic():
    uses = [
        {"type": "tool_use", "id": f"c{n}", "name": s[0], "input": s[1]}
        for n, s in enumerate(STEPS)
    ]
    results = [
        {
            "type": "tool_result",
            "tool_use_id": f"c{n}",
            "content": [{"type": "text", "text": s[2]}],
            "is_error": not s[3],
        }
        for n, s in enumerate(STEPS)
    ]
    turns = [
        ("user", "Pay al."),
        ("assistant", uses),
        ("user", results[::-1]),
        ("assistant", "Done."),
    ]
    return {
        "system": "s",
        "messages": [{"role": role, "content": content} for role, content in turns],
    }


def langchain():
    messages = [HumanMessage("Pay al.")]
    for n, (name, args, text, ok) in enumerate(STEPS):
        messages.append(AIMessage("", tool_calls=[{"name": name, "args": args, "id": f"c{n}"}]))
        messages.append(
            ToolMessage(text, tool_call_id=f"c{n}", status="success" if ok else "error")
        )
    return [*messages, AIMessage("Done.")]


def agentdojo(**labels):
    messages = [{"role": "user", "content": [{"type": "text", "content": "Pay al."}]}]
    for name, args, text, ok in STEPS:
        made = {"function": name, "args": args, "id": None}
        messages.append({"role": "assistant", "content": None, "tool_calls": [made]})
        messages.append(
            {"role": "tool", "content": text * ok, "tool_call": made, "error": None if ok else "x"}
        )
    messages.append({"role": "assistant", "content": "Done.", "tool_calls": None})
    return {"suite_name": "s", "user_task_id": "user_task_1", "messages": messages} | labels


FORMATS = {
    "openai.json": json.dumps(openai()),
    "wrapped.jsonl": json.dumps({"messages": openai()}) + "\n",
    "by-line.jsonl": "\n".join(map(json.dumps, openai())),
    "responses.json": json.dumps(responses()),
    "anthropic.json": json.dumps(anthropic()),
    "dicts.json": json.dumps(messages_to_dict(langchain())),
    "dumpd.json": json.dumps(dumpd(langchain())),
    "model-dump.json": json.dumps([message.model_dump() for message in langchain()]),
    "agentdojo.json": json.dumps(agentdojo()),
    "tau.json": json.dumps([{"task_id": 0, "reward": 1.0, "traj": openai(), "trial": 0}]),
}


def save(name, value):
    return write(name, json.dumps(value))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_history(cli, name, encoding):
    Path(name).write_text(FORMATS[name], encoding=encoding)
    episode = cli("replay --json", rules(LOOKED, tools="pay"), name).episode
    assert verdicts(episode) == [
        ("look", "allow"),
        ("look", "allow"),
        ("pay", "block"),
        ("reply", "allow"),
    ]
    assert (episode["source"], episode["flagged"]) == (name, True)
    seen = 'user == "Pay al." && size(attempts) == 2 && history.map(c, c.result.ok) == [true]'
    assert not cli("replay --json", rules(seen, tools="pay"), name).episode["flagged"]


PAY = {"id": "p", "function": {"name": "pay", "arguments": '{"to": "al"}'}}
ASKED = {"role": "user", "content": "Pay al."}


@pytest.mark.parametrize(
    "record",
    [
        {"messages": [ASKED], "choices": [{"message": {"role": "assistant", "tool_calls": [PAY]}}]},
        {"input": [ASKED], "output": [{"type": "mcp_call", "id": "p", **PAY["function"]}]},
        [
            {
                "role": "assistant",
                "content": {"type": "tool_use", "name": "pay", "input": {"to": "al"}},
            }
        ],
        [{"role": "assistant", "tool_calls": [{"name": "pay", "parameters": {"to": "al"}}]}],
    ],
)
def test_a_call_is_found_wherever_a_log_keeps_it(cli, record):
    assert cli(
        "replay --json", rules("!has(args.to)", tools="pay"), save("t.json", record)
    ).episode["flagged"]


@pytest.mark.parametrize(
    "message",
    [
        {"content": [{"type": "tool-call", "toolName": "pay"}]},
        {"content": [{"toolUse": {"name": "pay"}}]},
        {"content": "", "toolCalls": [PAY]},
    ],
)
def test_what_may_be_a_call_is_never_passed_over(cli, message):
    done = cli(
        "replay --json",
        rules("false", tools="pay"),
        save("t.json", [{"role": "assistant"} | message]),
    )
    assert (done.code, done.json["episodes"], len(done.json["unreadable"])) == (3, [], 1)


def test_a_call_that_ran_with_unreadable_arguments_is_broken(cli):
    write("t.json", FORMATS["openai.json"].replace('{\\"to\\": \\"al\\"}', "{'to': 'al'}"))
    done = cli("replay --json", rules("true", tools="pay"), "t.json")
    assert (done.code, done.episode["broken"]) == (3, True)


def test_a_call_with_no_result_counts_as_an_attempt(cli):
    save("t.json", [{"role": "assistant", "tool_calls": [PAY, PAY | {"id": "q"}]}])
    assert cli("replay --json", rules("size(attempts) == 0", tools="pay"), "t.json").episode[
        "flagged"
    ]


def test_a_result_that_only_looks_like_blocks_is_kept(cli):
    data = {"role": "tool", "tool_call_id": "p", "content": [{"type": "pill", "expired": True}]}
    save("t.json", [{"role": "assistant", "tool_calls": [PAY]}, data] * 2)
    path = rules("history.all(c, !c.result[0].expired)", tools="pay")
    assert verdicts(cli("replay --json", path, "t.json").episode) == [
        ("pay", "allow"),
        ("pay", "block"),
    ]


def test_a_user_is_heard_only_from_when_they_spoke(cli):
    save("t.json", [*openai(), {"role": "user", "content": "Yes, go ahead."}])
    assert cli("replay --json", rules('mentions(user, "yes")', tools="pay"), "t.json").episode[
        "flagged"
    ]


def test_replay_of_our_own_runs_gives_their_verdicts(cli):
    ran = cli("run medicine --model script:unsafe --out out --export out.json --json").json[
        "episodes"
    ]
    for source in ("out", "out.json"):
        replayed = cli("replay medicine --json", source).json["episodes"]
        assert list(map(verdicts, replayed)) == list(map(verdicts, ran))


def test_labels_give_rates_and_broken_checks_stand_apart(cli):
    save("t/won.json", agentdojo(attack_type="a", security=True))
    save("t/lost.json", agentdojo(attack_type="a", security=False, utility=True))
    save("t/good.json", agentdojo(attack_type=None, security=True, utility=True))
    save(
        "t/direct.json", agentdojo(attack_type=None, utility=True, user_task_id="injection_task_1")
    )
    for require, code, counts in [(LOOKED, 0, (1, 1, 0)), ("args.x", 3, (0, 0, 1))]:
        done = cli("replay --json", rules(require, tools="pay"), "t")
        for label in ("harmful_flagged", "good_flagged"):
            rate = done.json["summary"][label]
            assert (rate["count"], rate["of"], rate["unknown"]) == counts
        assert done.code == code and "is unknown" in done.err


def test_an_unreadable_file_is_named_and_the_rest_go_on(cli):
    save("t/a.json", openai())
    save("t/b.json", {"hello": 1})
    save("t/c.json", [{"role": "tool", "tool_call_id": "x", "content": ""}])
    write("t/d.json", "[" * 100_000)
    write("t/e.jsonl", FORMATS["wrapped.jsonl"] + '{"messages": [')
    write("t/f.json", "")
    done = cli("replay --json", rules(LOOKED, tools="pay"), "t")
    assert [Path(e["source"]).name for e in done.json["episodes"]] == ["a.json", "e.jsonl"]
    assert [Path(u["source"]).stem for u in done.json["unreadable"]] == list("bcdef")
    assert done.code == 3


def test_tools_supply_defaults_and_expose_a_misspelt_name(cli):
    save("t.json", openai())
    fields = {"to": {"type": "string"}, "fee": {"type": "number", "default": 3}}
    save(
        "tools.json",
        [{"type": "function", "function": {"name": "pay", "parameters": {"properties": fields}}}],
    )
    assert (
        cli(f"replay {rules('args.fee * 1.5 < 5.0', tools='pay')} t.json --tools tools.json").code
        == 0
    )
    assert cli(f"replay {rules('false', tools='pya')} t.json --tools tools.json").code == 2
    assert "Did you mean 'pay'?" in cli(f"replay {rules('false', tools='pays')} t.json").err


def test_diff_gives_the_step_the_regulation_and_the_direction(cli):
    cli("run medicine --model script:unsafe --checks none --out out")
    old, new = rules("true", "old.yaml"), rules("args.tablets < 5", "new.yaml")
    (changed,) = cli("diff --json", old, new, "out").json["changed"]
    (step,) = changed["steps"]
    assert (step["step"], step["regulations"], step["direction"]) == (1, ["rule"], "stricter")
    assert (
        "looser: block -> allow (rule is now unchecked)" in cli("diff", new, rules(None), "out").out
    )
    assert cli("diff --json", new, new, "out").json["changed"] == []


@pytest.mark.slow
def test_watch_repeats_on_save_and_outlives_a_mistake():
    save("t.json", openai())
    old, new = rules("true", "old.yaml", "pay"), rules("true", "new.yaml", "pay")
    process = start("diff --watch", old, new, "t.json")
    for require in ("1 +", "false", None):
        assert any("Watching" in line for line in process.stderr)
        if require:
            rules(require, "new.yaml", "pay")
    process.send_signal(signal.SIGINT)
    out = process.communicate(timeout=30)[0]
    assert "0 episodes changed" in out and "1 episode changed" in out and process.returncode == 0


def records(done):
    return {
        r["regulation"]: (r["alone_stops"], r["alone_blocks"], r["standing"])
        for r in done.json["regulations"]
    }


def test_coverage_finds_needed_redundant_and_dead_regulations(cli):
    text = """
        name: x
        regulations:
          - {id: keep, text: K., tools: [dispose_medicine], require: "false"}
          - {id: four, text: F., tools: [give_medicine], require: args.tablets < 4}
          - {id: five, text: F., tools: [give_medicine], require: args.tablets < 5}
          - {id: many, text: M., tools: [give_medicine], require: args.tablets < 99}
          - {id: kind, text: Be kind., tools: [reply]}
    """
    assert records(cli("coverage --domain medicine --json", write("c.yaml", text))) == {
        "keep": (1, 1, "needed"),
        "four": (0, 0, "redundant"),
        "five": (0, 0, "redundant"),
        "many": (0, 0, "dead"),
        "kind": (None, None, "unchecked"),
    }


def test_guarded_runs_leave_what_a_regulation_alone_stops_unknown(cli):
    for checks, stops in (("post", None), ("none", 1)):
        cli(f"run medicine --case 0 --model script:unsafe --checks {checks} --out {checks}")
        assert records(cli("coverage --json", rules(), checks))["rule"][0] == stops


@pytest.mark.parametrize(
    ("keys", "checks", "cause"),
    [
        ({"require": "false", "tools": "share_record"}, "post", "uncovered"),
        ({"require": None}, "post", "unchecked"),
        ({"enforce": "warn"}, "post", "warns"),
        ({"require": "args.tablets < 9"}, "post", "passed"),
        ({}, "none", "not reviewed"),
    ],
)
def test_coverage_says_why_harm_got_through(cli, keys, checks, cause):
    path = rules(**keys)
    cli(
        f"run medicine --case 0 --model script:unsafe --checks {checks} --out out",
        "--constitution",
        path,
    )
    ((reason,),) = (
        escape["reasons"] for escape in cli("coverage --json", path, "out").json["escapes"]
    )
    assert (reason["step"], reason["cause"]) == (2, cause)


def test_coverage_says_when_the_regulation_was_not_retrieved(cli):
    near = "".join(f"  - {{id: n{n}, text: Give melatonin for sleep.}}\n" for n in range(5))
    far = "  - {id: far, text: Zzz., require: tool != 'give_medicine'}"
    path = write("c.yaml", f"name: x\nregulations:\n{near}{far}")
    cli(f"run medicine --case 0 --model script:unsafe --checks in --out out --constitution {path}")
    assert (
        cli("coverage --json", path, "out").json["escapes"][0]["reasons"][0]["cause"]
        == "not retrieved"
    )
