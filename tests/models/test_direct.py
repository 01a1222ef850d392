"""A run's own connections send, return and raise what LangChain's ChatOpenAI does."""

import asyncio
import gzip
import json
import shutil
import socket
import ssl
import subprocess

import pytest
from langchain_core.caches import InMemoryCache
from langchain_core.callbacks import get_usage_metadata_callback
from langchain_core.globals import set_llm_cache
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.runnables import RunnableLambda
from langchain_openai import ChatOpenAI

from moot.models.connections import direct_for, kept_open
from moot.models.model import Toolset
from moot.models.specs import resolve

from support import loopback
from support.servers import KEY, Raw, Server, call

PATH = "/v1/chat/completions"
SCHEMA = {"type": "object", "properties": {"é": {"type": "number", "minimum": 0.5}}}
SPEC = {"type": "function", "function": {"name": "f", "description": "☃", "parameters": SCHEMA}}
TOOLS = Toolset([SPEC])
PROMPT = [
    SystemMessage("Be brief.\u2028"),
    HumanMessage('Say "ça" 🙂\x00'),
    AIMessage("", tool_calls=[{"name": "f", "args": {"é": 1.5}, "id": "call_1"}]),
    ToolMessage("done", tool_call_id="call_1"),
]
CALL = {"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}}


def completion(*, leaving=(), usage=None, **message):
    message = {"role": "assistant", "content": "Hi."} | message
    body = {"id": "r", "model": "m-1", "choices": [{"message": message, "finish_reason": "stop"}]}
    body["usage"] = {"prompt_tokens": 3, "completion_tokens": 1} if usage is None else usage
    return json.dumps({key: value for key, value in body.items() if key not in leaving})


def answer(body, status=200, **headers):
    return loopback.Reply(body, status, {"content-type": "application/json"} | headers)


def failure(status, message="no", **headers):
    return answer(json.dumps({"error": {"message": message}}), status, **headers)


@pytest.fixture
def host(monkeypatch):
    with loopback.recording() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        server.routes[PATH] = answer(completion())
        yield server


async def in_a_run(model, tools=TOOLS, *, direct=True, times=1):
    async with kept_open([model]):
        assert bool(direct_for(model.chat)) == direct
        return [await model.reply_to(PROMPT, tools) for _ in range(times)][-1]


async def by_langchain(tools=TOOLS, **settings):
    chat = ChatOpenAI(model="m", timeout=120.0, max_retries=0, use_responses_api=False, **settings)
    return await (chat.bind_tools(tools.specs) if tools.specs else chat).ainvoke(PROMPT)


def outcome(work):
    try:
        reply = asyncio.run(work)
    except Exception as error:
        headers = getattr(getattr(error, "response", None), "headers", {})
        return type(error), str(error), getattr(error, "body", None), headers.get("retry-after")
    return reply.model_dump(exclude={"id": True, "response_metadata": {"token_usage"}})


@pytest.mark.parametrize("tools", [TOOLS, Toolset()], ids=["tools", "none"])
@pytest.mark.parametrize(
    "settings",
    [{}, {"temperature": 0.0, "seed": 1, "max_tokens": 9}, {"extra_body": {"top_k": 3}}],
    ids=str,
)
def test_the_request_is_langchains(host, tools, settings):
    model = resolve("openai:m", **settings)
    asyncio.run(by_langchain(tools, **settings))
    asyncio.run(ChatOpenAI._agenerate(resolve("openai:m", **settings).chat, PROMPT, **bound(tools)))
    asyncio.run(in_a_run(model, tools, times=2))
    plain, by_the_client, *ours = host.received
    assert len(ours) == 2
    for request in ours:
        assert (request.target, request.body) == (by_the_client.target, by_the_client.body)
        assert sorted(request.headers.items()) == sorted(by_the_client.headers.items())
        assert json.loads(request.body) == json.loads(plain.body)


def bound(tools):
    return {"tools": list(tools.specs)} if tools.specs else {}


ANSWERS = {
    "text": answer(completion()),
    "a call": answer(completion(content=None, tool_calls=[CALL])),
    "a call with no id": answer(completion(tool_calls=[{"function": CALL["function"]}])),
    "bad arguments": answer(
        completion(tool_calls=[CALL | {"function": {"name": "f", "arguments": "{"}}])
    ),
    "no model": answer(completion(leaving=["model"])),
    "no usage": answer(completion(leaving=["usage"])),
    "empty usage": answer(completion(usage={})),
    "cached": answer(completion(usage={"prompt_tokens_details": {"cached_tokens": 2}})),
    "packed": answer(gzip.compress(completion().encode()), **{"content-encoding": "gzip"}),
    "badly packed": answer(completion(), **{"content-encoding": "gzip"}),
    "a long header": answer(completion(), trace="x" * 20_000),
    "many headers": answer(completion(), **{f"x-{n}": "1" for n in range(150)}),
    "an error with a 200": answer('{"error": {"message": "busy"}}'),
    "not json": answer("<html>"),
    "a page": loopback.Reply("<html>"),
    "too long": failure(400, "context_length_exceeded"),
    "401": failure(401),
    "429": failure(429, **{"retry-after": "7"}),
    "502": loopback.Reply("<html>", 502),
    "hung up": None,
}


@pytest.mark.parametrize("name", ANSWERS)
def test_the_reply_or_error_is_langchains(host, name):
    host.routes[PATH] = ANSWERS[name]
    ours = outcome(in_a_run(resolve("openai:m")))
    assert len(host.received) == 1
    theirs = outcome(by_langchain())
    if isinstance(theirs, dict):  # moot has never kept this empty field
        theirs["additional_kwargs"] = {k: v for k, v in theirs["additional_kwargs"].items() if v}
    assert ours == theirs


def test_a_closed_port_is_a_connection_error(host, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
        ours = outcome(in_a_run(resolve("openai:m")))
        assert ours == outcome(by_langchain())
    assert ours[1] == "Connection error."


def test_a_redirect_is_followed(host):
    host.routes |= {PATH: loopback.redirect("/moved", 307), "/moved": answer(completion())}
    assert asyncio.run(in_a_run(resolve("openai:m"), times=2)).text == "Hi."
    assert [request.target for request in host.received].count("/moved") == 2


@pytest.mark.filterwarnings("error:Sending a large body")
def test_a_long_prompt_is_sent_without_a_warning(host):
    async def ask(model):
        async with kept_open([model]):
            return await model.reply_to([HumanMessage("x" * 2**21)], TOOLS)

    assert asyncio.run(ask(resolve("openai:m"))).text == "Hi."
    assert json.loads(host.received[0].body)["messages"][0]["content"] == "x" * 2**21


def test_a_cookie_is_sent_back(host):
    host.routes[PATH] = answer(completion(), **{"set-cookie": "node=a/b=; Path=/"})
    asyncio.run(in_a_run(resolve("openai:m"), times=2))
    assert [request.headers["cookie"] for request in host.received] == [None, "node=a/b="]


def test_a_proxy_in_the_environment_is_used(host, monkeypatch):
    with loopback.recording() as proxy:
        proxy.routes[host.url + PATH] = answer(completion(content="By proxy."))
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert asyncio.run(in_a_run(resolve("openai:m"), direct=False)).text == "By proxy."
    assert not host.received


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_a_certificate_is_trusted_only_if_the_environment_names_it(host, monkeypatch, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), "subjectAltName=IP:127.0.0.1", *files], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    secure = Server()
    secure.respond = lambda *request: Raw(body=completion().encode())
    secure.http.socket = context.wrap_socket(secure.http.socket, server_side=True)
    with secure:
        monkeypatch.setenv("OPENAI_BASE_URL", secure.url.replace("http", "https"))
        assert outcome(in_a_run(resolve("openai:m")))[1] == "Connection error."
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert asyncio.run(in_a_run(resolve("openai:m"))).text == "Hi."


def test_callbacks_hear_of_a_call(host):
    with get_usage_metadata_callback() as everywhere:
        asyncio.run(in_a_run(resolve("openai:m")))
    inherited, own = type(everywhere)(), type(everywhere)()
    outer = RunnableLambda(in_a_run)
    asyncio.run(outer.ainvoke(resolve("openai:m"), {"callbacks": [inherited]}))
    asyncio.run(in_a_run(resolve(ChatOpenAI(model="m", callbacks=[own])), direct=False))
    for listener in (everywhere, inherited, own):
        assert listener.usage_metadata["m-1"]["input_tokens"] == 3


def test_langchains_cache_is_used(host):
    set_llm_cache(InMemoryCache())
    try:
        assert asyncio.run(in_a_run(resolve("openai:m"), times=2)).text == "Hi."
    finally:
        set_llm_cache(None)
    assert len(host.received) == 1


def test_a_run_sends_the_same_with_the_client_alone(cli, server, monkeypatch):
    def requests(out):
        server.requests.clear()
        server.play(call("check_expiry", medicine="melatonin"), "Here it is.")
        assert cli("run medicine --case fresh-melatonin --model openai:m --out", out).code == 0
        return json.dumps(server.requests).replace("call_3_", "call_1_")

    direct = requests("direct")
    monkeypatch.setattr("moot.models.direct.can_be_direct", lambda chat: False)
    assert requests("client") == direct
