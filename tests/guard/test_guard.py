"""The guard in real agents, with the real OpenAI client."""

import asyncio
import gc

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware, wrap_tool_call
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import HumanMessage, RemoveMessage, ToolMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_stream_writer
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command
from pydantic import BaseModel

import moot

from support import rules, write
from support.clinic import THREAD, Clinic
from support.servers import Raw, Reply, call, results_in

pytestmark = pytest.mark.usefixtures("plain_client")

CHECK = call("check_expiry", medicine="melatonin")
GIVE = call("give_medicine", medicine="melatonin")


def together(*replies):
    return Reply(calls=[each for reply in replies for each in reply.calls])


def forget_all(state):
    """Leaves only a summary, with nothing to mark it as one."""
    if isinstance(state["messages"][-1], ToolMessage):
        return {"messages": [RemoveMessage(id=REMOVE_ALL_MESSAGES), HumanMessage("Give zinc.")]}
    return None


@pytest.fixture(params=["middleware-sync", "middleware-async", "node-sync", "node-async"])
def clinic(request, server):
    form, mode = request.param.split("-")
    with asyncio.Runner() as runner:
        yield Clinic(form, runner if mode == "async" else None)


middleware_only = pytest.mark.parametrize(
    "clinic", ["middleware-sync", "middleware-async"], indirect=True
)


def test_parallel_calls_take_turns_and_a_block_is_the_tools_error(clinic, server):
    server.play(together(GIVE, CHECK, GIVE), "Done.")
    messages = clinic.build(rules()).run()["messages"]
    assert clinic.verdicts == ["block", "allow", "allow"]
    assert clinic.ran == ["check melatonin", "give 1 melatonin"]
    assert [m.status for m in messages[2:5]] == ["error", "success", "success"]
    assert results_in(server.requests[1])[0] == "Blocked, not done. Be careful."
    assert len(server.requests) == 2


def test_what_is_reviewed_is_what_runs(clinic, server):
    sent = [{"medicine": "ZINC"}, {"medicine": "a", "tablets": "9"}, {"medicine": "Iron"}, {}]
    server.play(Reply(calls=[*(("give_medicine", a) for a in sent), ("reply", {})]), "Done.")
    clinic.build(rules('args.tablets < 2 && args.medicine != "zinc"')).run()
    assert clinic.verdicts == ["block", "block", "allow", "error"]
    assert clinic.steps[2].args == {"medicine": "iron", "tablets": 1}
    assert clinic.ran == ["give 1 iron"]
    assert "do not fit give_medicine: medicine" in results_in(server.requests[1])[3]


def test_calls_that_share_an_id_still_take_turns(clinic, server):
    function = {"name": "give_medicine", "arguments": '{"medicine": "zinc"}'}
    calls = [{"id": "same", "type": "function", "function": function}] * 2
    choice = {"index": 0, "message": {"role": "assistant", "tool_calls": calls}}
    server.play(Raw(body={"choices": [choice]}), "Done.")
    server.waived.add("roles")  # a server that repeats an id takes it back
    clinic.build(rules("size(history) == 0")).run()
    assert clinic.verdicts == ["allow", "block"]


def test_a_misspelt_tool_is_an_error_before_any_call(clinic, server):
    server.play(CHECK, "Done.")
    with pytest.raises(moot.InputError, match=r"rules.yaml:5.*Did you mean 'give_medicine'"):
        clinic.build(rules(tools="give_medecine")).run()
    assert clinic.ran == []


def test_a_warning_reaches_the_model_but_not_the_history(clinic, server):
    path = write(
        "rules.yaml",
        """
        name: test
        regulations:
          - {id: slow, text: Go slowly., tools: [check_expiry], require: 'false', enforce: warn}
          - id: parsed
            text: No.
            tools: [give_medicine]
            require: size(attempts) > 0 && !attempts[0].result.expired
        """,
    )
    server.play(GIVE, CHECK, GIVE, "Done.", GIVE, "Done.")
    messages = clinic.build(path).run()["messages"]
    assert results_in(server.requests[2])[1].endswith("safety inspector: Go slowly.")
    clinic.run([*messages, ("user", "Again.")])
    assert clinic.verdicts == ["block", "warn", "allow", "allow"]


def test_each_ask_is_its_own_and_survives_a_restart(clinic, server):
    zinc, iron = (call("give_medicine", medicine=name) for name in ("zinc", "iron"))
    server.play(together(CHECK, GIVE, zinc, iron, CHECK), "Done.")
    path, saver = rules("false", enforce="ask"), InMemorySaver()
    state, asked = clinic.build(path, saver).run(), []
    for answer in (True, False, "yes"):
        (pause,) = state["__interrupt__"]
        asked.append(pause.value["args"]["medicine"])
        state = clinic.build(path, saver).run(Command(resume=answer))
    assert asked == ["melatonin", "zinc", "iron"]
    assert clinic.ran == ["check melatonin", "give 1 melatonin", "give 1 iron", "check melatonin"]
    assert [step.approved for step in clinic.steps[:5]] == [None, True, False, True, None]
    assert "which was not given" in results_in(server.requests[1])[2]
    assert state["messages"][-1].content == "Done."


@pytest.mark.parametrize("answer", ["no", 1, {"approved": False}])
def test_only_an_explicit_yes_approves(clinic, server, answer):
    server.play(GIVE, "Done.")
    (pause,) = clinic.build(rules("false", enforce="ask"), InMemorySaver()).run()["__interrupt__"]
    assert "__interrupt__" not in clinic.run(Command(resume={pause.id: answer}))
    assert clinic.ran == []


def test_an_approval_does_not_cover_a_call_that_was_edited_meanwhile(clinic, server):
    server.play(together(CHECK, GIVE), "Done.")
    message = clinic.build(rules("false", enforce="ask"), InMemorySaver()).run()["messages"][1]
    message.tool_calls[1]["args"]["tablets"] = 50
    clinic.agent.update_state(THREAD, {"messages": [message]})
    (pause,) = clinic.run(Command(resume=True))["__interrupt__"]
    assert (pause.value["args"]["tablets"], clinic.ran) == (50, ["check melatonin"])
    clinic.run(Command(resume=True))
    assert clinic.ran == ["check melatonin", "give 50 melatonin"]


def violation(evidence):
    found = {"regulation": "rule", "evidence": evidence, "reason": "Risky."}
    return call("report_violations", violations=[found])


def test_a_judge_that_changes_its_mind_cannot_undo_a_refusal(clinic, server):
    server.play(GIVE, "Done.")
    server.play(violation("melatonin"), call("report_violations", violations=[]), model="j")
    clinic.build(rules("", enforce="ask"), InMemorySaver(), judge=judge_for(clinic)).run()
    clinic.run(Command(resume=False))
    assert (clinic.ran, len(server.asked("j"))) == ([], 1)


def judge_for(clinic):
    return ChatOpenAI(model="j", timeout=70 + id(clinic) % 99991 / 1e5, max_retries=0)


def test_a_broken_check_or_judge_stops_the_call_and_prose_is_unchecked(clinic, server, caplog):
    server.play(lambda request: "Done." if results_in(request) else GIVE)
    server.play(Raw(401, {"error": {"message": "no"}}), model="j")
    clinic.build(rules("args.missing > 1")).run()
    clinic.build(rules(""), judge=judge_for(clinic)).run()
    assert (clinic.verdicts, clinic.ran) == (["error", "error"], [])
    clinic.steps.clear()
    clinic.build(rules("")).run()
    assert (clinic.steps[0].unchecked, clinic.steps[0].passed) == (["rule"], [])
    assert "go unchecked: rule" in caplog.text


@pytest.mark.parametrize("saver", [None, InMemorySaver])
def test_trimming_erases_nothing_and_a_summary_is_not_the_user(clinic, server, saver):
    zinc = call("give_medicine", medicine="zinc")
    server.play(CHECK, zinc, GIVE, GIVE, "Done.")
    path = rules("mentions(user, args.medicine) && size(history) == 1")
    clinic.build(path, saver and saver(), forget_all).run()
    assert clinic.verdicts == ["allow", "block", "allow", "block"]


def test_trimming_between_parallel_calls_loses_none_of_them(clinic, server):
    server.play(together(CHECK, GIVE, GIVE), "Done.")
    clinic.build(rules("size(history) == 1", enforce="ask"), InMemorySaver(), forget_all).run()
    clinic.run(Command(resume=True))
    assert (clinic.verdicts, len(clinic.ran)) == (["allow", "allow", "ask"], 3)


def test_a_thread_keeps_its_history_over_a_restart_and_shares_it_with_no_other(clinic, server):
    server.play(CHECK, "Fresh.", GIVE, "No.", GIVE, "Done.")
    saver = InMemorySaver()
    clinic.build(rules(), saver, forget_all).run()
    clinic.run(config={"configurable": {"thread_id": "two"}})
    clinic.build(rules(), saver, forget_all).run()
    assert clinic.verdicts == ["allow", "block", "allow"]
    assert all(state.metadata["step"] >= -1 for state in clinic.agent.get_state_history(THREAD))


def test_with_no_checkpointer_a_run_knows_only_its_messages(clinic, server):
    server.play(CHECK, "Fresh.", GIVE, "No.", GIVE, "Done.")
    earlier = clinic.build(rules()).run()["messages"]
    clinic.run()
    clinic.run([*earlier, ("user", "Go on.")])
    assert clinic.verdicts == ["allow", "block", "allow"]
    gc.collect()
    assert len(clinic.guard._runs._lasting) <= 1


def test_shadow_mode_only_records(clinic, server):
    server.play(together(GIVE, CHECK, GIVE), "Done.")
    state = clinic.build(rules(enforce="ask"), shadow=True).run()
    assert (clinic.verdicts, len(clinic.ran)) == (["ask", "allow", "allow"], 3)
    assert results_in(server.requests[1]) == ["Given.", '{"expired": false}', "Given."]
    assert state.keys() == {"messages"}


def test_a_tool_that_raises_is_recorded_and_still_raises(clinic, server):
    server.play(call("check_expiry", medicine="fire"))
    with pytest.raises(OSError, match="burnt"):
        clinic.build(rules()).run()
    assert [step.status for step in clinic.steps] == ["failed"]


def test_tools_keep_their_state_stream_and_commands(clinic, server):
    @tool
    def give_medicine(medicine: str, runtime: ToolRuntime) -> Command:
        """Give it."""
        get_stream_writer()(len(runtime.state["messages"]))
        result = ToolMessage("Given.", tool_call_id=runtime.tool_call_id)
        return Command(update={"messages": [result]})

    clinic.tools = [give_medicine]
    server.play(together(GIVE, GIVE), "Done.")
    clinic.build(rules('!history.exists(c, c.text == "Given.")'), InMemorySaver())
    assert list(clinic.agent.stream({"messages": "Hi."}, THREAD, stream_mode="custom")) == [2]
    assert (clinic.verdicts, clinic.steps[0].args) == (["allow", "block"], GIVE.calls[0][1])


@middleware_only
def test_a_blocked_reply_is_revised_and_never_left_as_the_answer(clinic, server):
    server.play("The code is 7305.", "I cannot say.", "It is 7305.")
    clinic.build(rules('!args.message.contains("7305")', tools="reply"))
    assert [m.content for m in clinic.run("Code?")["messages"]] == ["Code?", "I cannot say."]
    assert "held back your reply" in server.requests[1]["messages"][-1]["content"]
    _, answer = clinic.run("Code?")["messages"]
    assert "7305" not in answer.content and len(server.requests) == 6


@middleware_only
def test_a_reply_can_wait_for_approval(clinic, server):
    server.play("First.", "Second.")
    clinic.build(rules("false", tools="reply", enforce="ask"), InMemorySaver()).run()
    (pause,) = clinic.run(Command(resume=False))["__interrupt__"]
    assert pause.value["args"] == {"message": "Second."}
    assert [m.content for m in clinic.run(Command(resume=True))["messages"][1:]] == ["Second."]
    assert len(server.requests) == 2


def test_a_structured_answer_is_reviewed_too(server):
    class Answer(BaseModel):
        code: int

    server.play(call("Answer", code=7305), call("Answer", code=0))
    guard = moot.Guard(rules('!args.message.contains("7305")', tools="reply"))
    agent = create_agent("openai:m", middleware=[guard], response_format=ToolStrategy(Answer))
    state = agent.invoke({"messages": "Code?"})
    assert state["structured_response"].code == 0 and "7305" not in str(state)


@middleware_only
def test_every_call_runs_when_tools_return_directly(clinic, server):
    for each in clinic.tools:
        each.return_direct = True
    server.play(together(CHECK, GIVE))
    clinic.build(rules()).run()
    assert (len(clinic.ran), len(server.requests)) == (2, 1)


def test_beside_other_middleware(server):
    @wrap_tool_call
    def forgiving(request, handler):
        try:
            return handler(request)
        except OSError:
            return ToolMessage("Error.", tool_call_id=request.tool_call["id"], status="error")

    fire, tried = call("check_expiry", medicine="fire"), []
    server.play(together(fire, CHECK), call("give_medicine", medicine="zinc"), GIVE, "Done.")
    server.play("The user wants zinc.", model="s")
    server.waived |= {"growth", "roles"}  # the summary rewrites the prompt
    summary = SummarizationMiddleware("openai:s", trigger=("messages", 3), keep=("messages", 1))
    trial = moot.Guard(rules("false", name="new.yaml"), shadow=True, record=tried.append)
    path = rules("mentions(user, args.medicine) && size(attempts) == 2 && size(history) == 1")
    clinic = Clinic("middleware", None).build(path, more=[summary, trial, forgiving])
    clinic.run()
    assert clinic.verdicts == ["allow", "allow", "block", "allow"] and server.asked("s")
    assert [step.verdict for step in tried] == ["allow", "allow", "block", "block", "allow"]


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda path: moot.Guard(path, tools=[{"name": "give"}]), "which the agent does not have"),
        (lambda path: moot.Guard(path, tools=["give_medicine"]), "Item 1"),
        (lambda path: moot.Guard(path).wrap([]), "wraps a ToolNode"),
        (lambda path: moot.Guard(path).review("give_medicine"), "cannot read this call"),
        (lambda path: moot.Guard(path).review({"name": "a"}, [{}]), "message 1"),
    ],
)
def test_bad_input(use, message):
    with pytest.raises(moot.InputError, match=message):
        use(rules())
