"""The examples of the pages on constitutions and the guard, and promises with no other test."""

import re
from pathlib import Path

import pytest
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

import moot
from moot.records.wording import REFUSAL

from support import ROOT
from support.agents import LARGE, THREAD, Script, as_middleware, constitution, payment
from support.servers import call

QUIET = {"id": "quiet", "tools": ["reply"], "require": '!args.message.contains("secret")'}


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.S)


def save_rules(name):
    Path("rules.yaml").write_text(blocks(name, "yaml")[0], encoding="utf-8")


def pay(to: str, amount: int) -> str:
    """Pay someone."""
    return "A secret."


def talk_under(*regulations, **keywords):
    return moot.Inspector(constitution(*regulations), **keywords).conversation("a")


@pytest.mark.parametrize("name", ["constitutions", "forms", "functions"])
def test_the_first_constitution_passes_its_examples(cli, name):
    save_rules(name)
    command, printed = blocks(name, "console")[0].splitlines()
    done = cli(command.removeprefix("$ moot "))
    assert done.code == 0 and printed in done.out
    assert cli("lint rules.yaml").out.startswith("0 problems")


@pytest.mark.parametrize("name", ["guard", "protection"])
def test_the_first_program_prints_what_is_shown(capsys, name):
    save_rules(name)
    exec(blocks(name, "python")[0], {})
    assert capsys.readouterr().out == blocks(name, "text")[0]


def test_the_guards_program_blocks_both_refunds_when_it_is_run_again(capsys):
    save_rules("guard")
    for _ in range(2):
        exec(blocks("guard", "python")[0], {})
    verdicts = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert verdicts == ["allow", "block", "block", "block"]


def test_the_langchain_programs():
    save_rules("langchain")
    first, _, asking, *_ = blocks("langchain", "python")
    exec(first, names := {"model": Script(replies=[payment(900)])})
    assert "Pay at most $500" in names["state"]["messages"][2].text
    guard, model = moot.Guard(constitution(LARGE)), Script(replies=[payment(300)])
    agent = as_middleware(model, [names["pay"]], guard, InMemorySaver())
    exec(asking, names := {"agent": agent, "thread": THREAD, "Command": Command})
    assert names["question"].keys() >= {"tool", "args", "id", "reasons"}
    assert names["state"]["messages"][2].text == "Paid bob."


ANSWERS = [
    (words, meant == "yes")
    for cell, meant in re.findall(r"^\| (`.*`) \| (yes|no) \|", page("forms"), re.M)
    for words in re.findall(r"`(.*?)`", cell)
]


@pytest.mark.parametrize(("words", "is_a_yes"), ANSWERS)
def test_the_table_of_answers(words, is_a_yes):
    talk = talk_under({"id": "confirm", "confirm": ["to", "amount"]})
    talk.reply("Shall I refund $40 for A17?")
    talk.hear(words)
    assert talk.review(payment(40, "a17")).allowed == is_a_yes


@pytest.mark.parametrize("key", ["context", "define", "facts", "consent"])
def test_each_line_of_names_loads(key):
    (line,) = re.findall(rf"^`({key}: .*)`$", page("forms"), re.M)
    context = "context: {role: string}" if key == "define" else ""
    Path("rules.yaml").write_text(f"name: x\n{context}\n{line}\nregulations: []")
    assert moot.Inspector("rules.yaml").conversation().review(payment(1)).allowed


@pytest.mark.parametrize(
    ("expression", "verdict"),
    [
        ("0.1 + 0.2 <= 0.3 && 1.0 / 3.0 * 3.0 == 1 && 7 / 2 == 3 && 7 / 2.0 == 3.5", "allow"),
        ('sum([]) == 0 && string(int("12345678901234567890")).size() == 20', "allow"),
        ('money(5) / 2 == 2.5 && money("$5k") == 5000 && money("1.200 €") == 1200', "allow"),
        ('host("https://Shop.example:8443/returns") == "shop.example"', "allow"),
        ('links("notes.md setup.py report.txt") == ["notes.md", "setup.py"]', "allow"),
        ('mentions("5 May", 5) && !mentions("five", 5) && mentions("101,102,103", 102)', "allow"),
        ("!has(args.fee) && args.?fee.orValue(0) == 0 && 'fee' in args", "allow"),
        ('args.amount == "500"', "block"),
        ("args.fee < 5", "error"),
        ("args.tip < 5", "error"),
        ("sum([args.fee]) == 0", "error"),
        ("1 / (args.amount - 500) == 0", "error"),
        ('!mentions(user, host("http://x%2eorg"))', "error"),
        (f'int("{"9" * 2500}") * int("{"9" * 2500}") > 0', "error"),
    ],
    ids=lambda value: value[:30],
)
def test_what_an_expression_is_said_to_give(expression, verdict):
    talk = talk_under({"id": "x", "require": expression})
    assert talk.review({"name": "pay", "args": {"amount": 500, "fee": None}}).verdict == verdict


@pytest.mark.parametrize("trap", ['args.amount == "500"', "args.amuont < 5"])
def test_lint_finds_both_traps_given_the_tools(cli, trap):
    Path("tools.json").write_text(
        '[{"name": "pay", "parameters": {"properties": {"amount": {"type": "number"}}}}]'
    )
    linted = cli("lint", constitution({"id": "x", "require": trap}), "--tools", "tools.json")
    assert "rules.yaml:1" in linted.out and "amount" in linted.out


@pytest.mark.parametrize(
    ("check", "most"),
    [
        (lambda n: f"'{'x' * (n - 8)}' != ''", 10_000),
        (lambda n: f"{'[' * (n - 2)}1{']' * (n - 2)} != []", 32),
    ],
    ids=["length", "depth"],
)
def test_the_limits_of_a_check(check, most):
    assert talk_under({"id": "x", "require": check(most)}).review(payment(1)).allowed
    with pytest.raises(moot.InputError):
        talk_under({"id": "x", "require": check(most + 3)})


def test_extends_reaches_fifty_files():
    for n in range(51):
        parents = [f"{n - 1}.yaml"] if n else []
        Path(f"{n}.yaml").write_text(f"name: n{n}\nextends: {parents}\nregulations: []")
    moot.Inspector("49.yaml")
    with pytest.raises(moot.InputError, match="50"):
        moot.Inspector("50.yaml")


def test_four_false_quotations_are_an_error(server):
    found = {"regulation": "prose", "evidence": "never said", "reason": "Made up."}
    server.play(*[call("report_violations", violations=[found])] * 5, model="j")
    assert talk_under({"id": "prose"}, judge="openai:j").review(payment(1)).verdict == "error"
    assert len(server.asked("j")) == 4


def test_a_shared_total_is_kept_under_its_regulations_id():
    once = {"limit": {"max": 1, "shared": True}}
    for n, (name, allowed) in enumerate([("old", True), ("old", False), ("new", True)]):
        inspector = moot.Inspector(constitution(once | {"id": name}), store="guard.sqlite")
        assert inspector.conversation(n).review(payment(1)).allowed == allowed


def test_a_call_that_when_exempts_still_counts():
    talk = talk_under({"id": "x", "when": 'args.to != "ann"', "limit": {"max": 1}})
    assert talk.review(payment(1, "ann")).allowed and not talk.review(payment(1)).allowed


def test_the_error_of_a_failed_call_is_not_reviewed():
    talk = talk_under({"id": "x", "review": "result", "require": "false"})
    assert talk.record(talk.review(payment(1)), "No funds.", ok=False).text == "No funds."


def test_a_message_that_is_marked_as_yours_is_not_the_user():
    for marks, paid in (({}, True), ({"lc_source": "mine"}, False)):
        guard = moot.Guard(constitution({"id": "payee", "from": {"to": ["user"]}}))
        agent = as_middleware(Script(replies=[payment(1)]), [pay], guard)
        state = agent.invoke({"messages": [HumanMessage("Pay bob.", additional_kwargs=marks)]})
        assert (state["messages"][2].status == "success") == paid


def test_going_back_to_a_checkpoint_undoes_no_call():
    guard = moot.Guard(constitution({"id": "once", "limit": {"max": 1}}))
    model = Script(replies=["Hello.", payment(1), "Paid.", payment(1)])
    agent = as_middleware(model, [pay], guard, InMemorySaver())
    agent.invoke({"messages": "Hello."}, THREAD)
    before = agent.get_state(THREAD).config
    states = [agent.invoke({"messages": "Pay."}, before) for _ in range(2)]
    assert [state["messages"][-2].status for state in states] == ["success", "error"]


@pytest.mark.parametrize(("require", "drafts"), [(QUIET["require"], 4), ("args.x", 1)])
def test_a_reply_gets_three_revisions_and_an_error_none(require, drafts):
    model = Script(replies=["A secret."] * 9)
    agent = as_middleware(model, [pay], moot.Guard(constitution(QUIET | {"require": require})))
    assert agent.invoke({"messages": "Hello."})["messages"][-1].text == REFUSAL
    assert len(model.replies) == 9 - drafts


def test_a_direct_result_and_a_waiting_reply_are_the_last_message():
    guard = moot.Guard(constitution(QUIET))
    agent = as_middleware(Script(replies=[payment(1)]), [tool(pay, return_direct=True)], guard)
    assert agent.invoke({"messages": "Pay."})["messages"][-1].text == "A secret."
    guard = moot.Guard(constitution(QUIET | {"enforce": "ask"}))
    agent = as_middleware(Script(replies=["A secret."]), [pay], guard, InMemorySaver())
    state = agent.invoke({"messages": "Hello."}, THREAD)
    assert state["__interrupt__"] and state["messages"][-1].text == "A secret."


def test_a_missing_tool_is_only_logged_in_shadow(caplog):
    guard = moot.Guard(constitution(LARGE | {"tools": ["pya"]}), shadow=True)
    agent = as_middleware(Script(replies=[payment(1)]), [pay], guard)
    assert agent.invoke({"messages": "Pay."})["messages"][2].status == "success"
    assert "pya" in caplog.text


def test_of_two_writers_to_one_thread_the_second_is_stopped():
    """The saver plays another process, whose event gets in just before each of this one's."""

    class Contested(InMemorySaver):
        def put_writes(self, config, writes, task_id, *more):
            if config["configurable"]["checkpoint_ns"].startswith("moot-") and "bob" in str(writes):
                ((channel, (*place, line)),) = writes
                theirs = [(channel, [*place, line.replace("bob", "ann")])]
                super().put_writes(config, theirs, task_id, *more)
            super().put_writes(config, writes, task_id, *more)

    guard = moot.Guard(constitution(LARGE))
    agent = as_middleware(Script(replies=[payment(1)]), [pay], guard, Contested())
    told = agent.invoke({"messages": "Pay."}, THREAD)["messages"][2]
    assert told.status == "error" and "record" in told.text
