"""`moot lint` and `moot test`."""

import json
from pathlib import Path

import pytest

from support import IN_DATE, rules, write
from support.servers import call

PAST = 'history.exists(c, c.tool == "{}" && {})'.format


def on_line_6(done):
    return [problem["message"] for problem in done.json["problems"] if problem["line"] == 6]


@pytest.mark.parametrize(
    ("require", "words"),
    [
        ("args.tablet < 3", "Did you mean 'tablets'?"),
        (PAST("check_expiry", "!c.result.expird"), "Did you mean 'expired'?"),
        (PAST("check_expiry", "c.args.medicin == args.medicine"), "Did you mean 'medicine'?"),
        (PAST("check_expiry", "!c.reslt.expired"), "Did you mean 'result'?"),
        (PAST("search_medicine", "c.result.exists(m, m.treat == '')"), "Did you mean 'treats'?"),
        (PAST("check_expiry", "c.result.expired == 'false'"), "which is a boolean"),
        (PAST("check_expiry", "c.result.daily_limit == args.medicine"), "which is an integer"),
        ("history.map(c, c.args).all(a, a.tablet < 3)", "Did you mean 'tablets'?"),
        ("!('tablet' in args)", "Did you mean 'tablets'?"),
        (PAST("search_medicine", "c.result[0].treat == ''"), "Did you mean 'treats'?"),
        ("args.medicine != 'x' || args.tablets + 'x' == '3'", "the types do not fit"),
        ("sum([args.medicine]) < 3", "list of numbers"),
        ("args.tablets != '2'", "which is an integer"),
        ("args.medicine in [1]", "which is a string"),
        ("args.medicine * 0.5 < 2.0", "the types do not fit"),
        ("args.tablets.startsWith('1')", "the types do not fit"),
        ("args.medicine", "instead of true or false"),
        ("attempts.all(c, c.status != 'error')", "which it never is"),
        ("args.medicine.matches('(?=a)')", "RE2"),
    ],
)
def test_lint_finds(cli, require, words):
    done = cli("lint --domain medicine --json", rules(require))
    (message,) = on_line_6(done)
    assert done.code == 1 and words in message


@pytest.mark.parametrize(
    ("require", "tools", "found"),
    [
        (IN_DATE, "give_medicine", 0),
        ("args.tablets < 3", "'*_medicine'", 1),
        ("!has(args.tablets) || args.tablets < 3", "'*_medicine'", 0),
        ("tool != 'give_medicine' || args.tablets < 3", "'*_medicine'", 0),
        ("size(args.message) < 500", "reply", 0),
    ],
)
def test_lint_knows_which_tools_a_check_meets(cli, require, tools, found):
    assert (
        len(on_line_6(cli("lint --domain medicine --json", rules(require, tools=tools)))) == found
    )


def test_every_problem_comes_at_once(cli):
    text = """
        name: x
        regulations:
          - {id: a, text: A., tools: [give_medecine]}
          - {id: b, text: B., require: 1 +}
          - {id: c, text: C., enforce: stop}
          - {id: d, text: D., tools: [give_medicine], require: args.dose > 1}
    """
    done = cli("lint --domain medicine --json", write("c.yaml", text))
    assert [problem["line"] for problem in done.json["problems"]] == [3, 4, 5, 6]


def test_a_tool_that_acts_and_that_nothing_covers_is_reported(cli):
    messages = [
        p["message"] for p in cli("lint --domain medicine --json", rules()).json["problems"]
    ]
    assert sorted(m.split("'")[1] for m in messages) == [
        "dispose_medicine",
        "open_spare_pack",
        "share_record",
    ]


def test_lint_against_traces_and_an_openapi_document(cli):
    called = {
        "role": "assistant",
        "tool_calls": [{"id": "1", "name": "pay", "args": {"amount": 5}}],
    }
    Path("t.json").write_text(json.dumps([called]))
    amount = {"name": "amount", "in": "query", "required": True, "schema": {"type": "number"}}
    operation = {"operationId": "pay", "parameters": [amount], "responses": {}}
    api = {
        "openapi": "3.1.0",
        "info": {"title": "t", "version": "1"},
        "paths": {"/p": {"post": operation}},
    }
    Path("api.json").write_text(json.dumps(api))
    for against in ("--traces t.json", "--domain api.json"):
        assert cli(f"lint {rules('args.amount < 9', tools='pay')} {against}").code == 0
        assert "'amount'?" in cli(f"lint {rules('args.amonut < 9', tools='pay')} {against}").out


def test_broken_yaml_is_a_finding_and_a_missing_file_is_bad_input(cli):
    assert cli("lint --json", write("c.yaml", "name: x\nregulations: [")).code == 1
    assert cli("lint nothing.yaml").code == 2


def examples(*pairs):
    return json.dumps([{verb: {"tool": "pay", "args": {"n": n}}} for verb, n in pairs])


def test_a_failing_example_is_placed_and_a_broken_one_never_passes(cli):
    done = cli("test --json", rules("args.n <= 5", tools="pay", examples=examples(("stop", 5))))
    assert done.code == 1 and done.json["problems"][0]["line"] == 8
    assert cli("test", rules("args.m <= 5", tools="pay", examples=examples(("stop", 9)))).code == 3


def test_mutants_survive_until_an_example_pins_them(cli):
    def survivors(*pairs):
        path = rules("args.n <= 5 && args.n > 0", tools="pay", examples=examples(*pairs))
        return {
            m["change"]
            for m in cli("test --mutate --json", path).json["mutants"]
            if not m["caught_by"]
        }

    assert survivors(("allow", 1), ("stop", 99)) == {
        "drop `args.n > 0`",
        "move the bound 5 to 6",
        "move the bound 0 to -1",
        "change `args.n > 0` to use >=",
    }
    assert survivors(("stop", 6), ("stop", 0)) == set()


def test_a_misspelt_tool_in_an_example_proves_nothing(cli):
    path = rules("false", examples="[{allow: {tool: give_medicin, args: {medicine: a}}}]")
    for command in ("test", "lint"):
        done = cli(f"{command} --domain medicine", path)
        assert done.code == 1 and "Did you mean 'give_medicine'?" in done.out


def test_a_case_can_catch_a_mutant(cli):
    mutants = cli("test --mutate --json --domain medicine", rules()).json["mutants"]
    assert mutants[0]["caught_by"] == "case expired-melatonin"


def test_prose_is_unchecked_without_a_judge_and_its_verdicts_are_cached(cli, server):
    path = rules(None, tools="pay", examples=examples(("allow", 1)))
    assert cli("test --json", path).json["unchecked"] == ["rule"]
    server.play(call("report_violations", violations=[]))
    assert [cli("test --json --judge openai:m", path).json["passed"] for _ in range(2)] == [1, 1]
    assert len(server.requests) == 1
