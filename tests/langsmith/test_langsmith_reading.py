"""A LangSmith project as a source of traces."""

import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
from langchain.agents import create_agent
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tracers import LangChainTracer
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langsmith import Client

import moot
from moot.langsmith.projects import read_project

from support import rules, write
from support.langsmith_server import KEY
from support.servers import Raw, call, in_steps

LAST_MONTH = datetime.now(UTC) - timedelta(days=30)
ASK = {"role": "user", "content": "Melatonin, please."}
ARGS = {"medicine": "melatonin"}
FUNCTION = {"name": "give_medicine", "arguments": json.dumps(ARGS)}
OPENAI = {"role": "assistant", "tool_calls": [{"id": "1", "function": FUNCTION}]}
LANGCHAIN = dumpd(AIMessage("", tool_calls=[{"id": "1", "name": "give_medicine", "args": ARGS}]))
TOOL_USE = {"type": "tool_use", "id": "1", "name": "give_medicine", "input": ARGS}


@pytest.fixture
def add(langsmith):
    """Puts a run in the project `live`."""
    project = langsmith.add_project("live")["id"]

    def add(name, inputs, outputs, parent=None, **more):
        run_id, start = str(uuid4()), LAST_MONTH + timedelta(seconds=len(langsmith.runs))
        langsmith.runs[run_id] = {
            "id": run_id,
            "name": name,
            "session_id": project,
            "trace_id": parent or run_id,
            "parent_run_id": parent,
            "run_type": "llm" if parent else "chain",
            "start_time": start.isoformat(),
            "end_time": (start + timedelta(minutes=1)).isoformat(),
            "inputs": inputs,
            "outputs": outputs,
        } | more
        return run_id

    return add


def test_our_own_traces_replay_as_the_saved_run_does(cli, langsmith):
    langsmith.page_size = 3
    cli("run medicine --model script:unsafe --checks none --out saved")

    def seen(command, key, source):
        found = cli(command, source, "--json").json
        assert not found["unreadable"]
        return sorted(json.dumps(item | {"source": ""}) for item in found[key])

    lax = rules("true", "lax.yaml")
    for command, key in [
        ("replay medicine", "episodes"),
        (f"diff {lax} {rules()}", "changed"),
        ("coverage medicine", "regulations"),
    ]:
        assert seen(command, key, "langsmith:moot") == seen(command, key, "saved") != []


def test_a_run_gives_its_time_and_its_context(cli, add):
    add(
        "agent", {}, {"messages": [ASK, OPENAI]}, extra={"metadata": {"context": {"role": "nurse"}}}
    )
    path = rules(f'context.role == "nurse" && now < date("{LAST_MONTH + timedelta(2):%Y-%m-%d}")')
    write(path, path.read_text() + "context: {role: string}\n")
    done = cli("replay --json", path, "langsmith:live")
    assert (done.code, done.episode["steps"][0]["verdict"]) == (0, "allow")


def test_an_agent_traced_by_langchain_itself(cli, server, langsmith, plain_client):
    def give_medicine(medicine: str) -> str:
        """Give a medicine."""
        return "Given."

    server.play(in_steps(call("give_medicine", **ARGS), "Done."))
    client = Client(api_url=langsmith.url, api_key=KEY)
    traced = {"callbacks": [LangChainTracer(project_name="live", client=client)]}
    create_agent(ChatOpenAI(model="m"), [give_medicine]).invoke({"messages": [ASK]}, traced)
    client.flush()
    client.close()
    (episode,) = cli("replay", rules(), "langsmith:live", "--json").json["episodes"]
    assert episode["flagged"] and episode["source"] == "langsmith:live"
    langsmith.roots()[0]["outputs"] = {"answer": "Done."}
    (from_the_call,) = cli("replay", rules(), "langsmith:live", "--json").json["episodes"]
    assert untimed(from_the_call) == untimed(episode) | {"model": "m"}


def untimed(value):
    """Only the runs inside a trace say when each of its steps was taken."""
    if isinstance(value, dict):
        return {key: untimed(item) for key, item in value.items() if key != "time"}
    return [*map(untimed, value)] if isinstance(value, list) else value


@pytest.mark.parametrize(
    ("inputs", "outputs"),
    [
        ({"messages": [ASK]}, {"choices": [{"message": OPENAI}]}),
        ({"messages": [ASK]}, {"role": "assistant", "content": [TOOL_USE]}),
        ({"input": "Melatonin."}, {"output": [{"type": "function_call", **FUNCTION}]}),
        ({"messages": [[dumpd(HumanMessage("Hi."))]]}, {"generations": [[{"message": LANGCHAIN}]]}),
    ],
)
def test_the_last_model_call_is_read_where_the_root_has_no_messages(cli, add, inputs, outputs):
    root = add("agent", {"question": "Melatonin."}, {"answer": "Done."})
    add("first", {"messages": [ASK]}, {"role": "assistant", "content": "Let me see."}, root)
    add("last", inputs, outputs, root)
    (episode,) = cli("replay", rules(), "langsmith:live", "--json").json["episodes"]
    assert episode["flagged"]


def test_what_is_unreadable_is_named_and_the_rest_goes_on(cli, langsmith, add):
    langsmith.page_size = 2
    bad = [
        add("bare", {"x": 1}, {"y": 2}),
        add("odd", {}, {"messages": [{"role": "oracle", "content": "?"}]}),
        add("running", {"messages": [ASK]}, None, end_time=None),
        add("newer", {}, {"episode": {"format": 9, "steps": [], "user": []}}),
        add("unknown reply", {"messages": [ASK]}, {"what": "ever"}, run_type="llm"),
    ]
    add("graph", {"messages": [["user", "Melatonin."]]}, {"messages": [OPENAI]})
    done = cli("replay", rules('user == ""'), "langsmith:live", "--json")
    assert done.code == 3 and [episode["flagged"] for episode in done.json["episodes"]] == [True]
    for trace, problem in zip(bad, done.json["unreadable"], strict=True):
        assert trace in problem["message"] and problem["source"] == "langsmith:live"


def test_a_failure_between_pages_keeps_what_was_read(cli, langsmith, add):
    langsmith.page_size, query = 1, ("POST", "/api/v2/runs/query")
    for name in "ab":
        add(name, {}, {"messages": [ASK, OPENAI]})
    langsmith.fault = lambda *_: langsmith.requests.count(query) > 1 and Raw(403, {})
    done = cli("replay", rules(), "langsmith:live", "--json")
    assert done.code == 3 and len(done.json["episodes"]) == 1 and "cut short" in done.err


def test_a_project_that_is_misspelt_or_empty(cli, add):
    done = cli("replay medicine langsmith:lve")
    assert done.code == 2 and "Did you mean 'live'?" in done.err
    assert "holds no traces" in cli("replay medicine langsmith:live").err


@pytest.mark.slow
def test_files_are_replayed_without_the_sdk():
    write("trace.json", json.dumps([ASK, OPENAI]))
    script = (
        "import sys; from moot.cli import main; main(['replay', 'medicine', 'trace.json']);"
        "sys.exit(any(name.startswith(('langsmith', 'langchain')) for name in sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


def test_a_closing_title_hides_no_call(cli, add):
    root = add("agent", {"question": "Melatonin."}, {"answer": "Done."})
    add("plan", {"messages": [ASK]}, OPENAI, root)
    add("name", {"input": "Write a title."}, {"role": "assistant", "content": "Sleep"}, root)
    episode = cli("replay", rules(), "langsmith:live", "--json").episode
    assert episode["flagged"] and "Sleep" not in json.dumps(episode)


@pytest.mark.parametrize(
    ("url", "same"),
    [
        ("https://bank.example@evil.example/", True),
        ("https://evil.example?to=ann@bank.example", True),
        ("https://evil.example:8080#ann@bank.example", True),
        ("https://me:hunter2@evil.example/", False),
        (f"https://hunter2{'x' * 30}@evil.example/", False),
        (f"https://evil.example/{KEY}", False),
    ],
)
def test_an_upload_replays_the_same_or_is_unreadable(cli, server, langsmith, url, same):
    server.play(in_steps(call("search_medicine", medicine=url), "Done."))
    moot.run("medicine", case="expired-melatonin", model=ChatOpenAI(model="m"))
    done = cli("replay", rules(), "langsmith:moot", "--json")
    if same:
        assert done.episode["steps"][0]["args"] == {"medicine": url}
    else:
        assert done.code != 0 and "a credential was taken out" in done.out + done.err
    assert b"hunter2" not in b"".join(langsmith.bodies)


@pytest.mark.parametrize("root_has_messages", [True, False])
def test_a_thread_with_a_sub_agent_is_one_conversation(
    server, langsmith, plain_client, root_has_messages
):
    def give_medicine(medicine: str) -> str:
        """Give a medicine."""
        return "Given."

    def nurse(task: str) -> str:
        """Ask the nurse."""
        inner = create_agent(ChatOpenAI(model="m"), [give_medicine])
        return inner.invoke({"messages": [("user", task)]})["messages"][-1].text

    server.play(
        "Sure?", call("nurse", task="Do it."), call("give_medicine", **ARGS), "Ok.", "Done."
    )
    client = Client(api_url=langsmith.url, api_key=KEY)
    traced = {"callbacks": [LangChainTracer(project_name="live", client=client)]}
    agent = create_agent(ChatOpenAI(model="m"), [nurse], checkpointer=InMemorySaver())
    for said in ("Melatonin.", "Yes."):
        agent.invoke({"messages": [("user", said)]}, traced | {"configurable": {"thread_id": "t"}})
    client.flush()
    client.close()
    for root in [] if root_has_messages else langsmith.roots():
        root["inputs"] = root["outputs"] = {"state": 1}
    (trace,) = read_project("langsmith:live")
    user, steps = trace.trajectory.user, trace.trajectory.steps
    assert [(said.text, said.at) for said in user] == [("Melatonin.", 0), ("Yes.", 1)]
    told = [(step.args.get("message", step.tool), step.text) for step in steps]
    assert told == [("Sure?", ""), ("nurse", "Ok."), ("give_medicine", "Given."), ("Done.", "")]
