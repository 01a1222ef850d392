"""`moot proxy` as a process, in front of real servers."""

import asyncio
import json
import os
import shlex
import subprocess
import sys
from importlib.util import find_spec

import pytest
from mcp import Client, StdioServerParameters, stdio_client

from moot.directives.directive import Directive, carry_out
from moot.errors import InputError
from moot.tools.mcp import mcp_server, mcp_tools
from moot.tools.web import observation

from support import ROOT
from support.loopback import serving
from support.mcp_shop import Shop
from support.proxying import answering, proxy_streams, text_in

SMALL = "tools: [pay], require: args.amount <= 100"
PROXY = [sys.executable, "-m", "moot", "proxy"]
SHOP = [sys.executable, str(ROOT / "tests/support/mcp_shop.py")]
GIT = [sys.executable, "-m", "mcp_server_git"]
GIT_RULES = ROOT / "examples/git/rules.yaml"
TOKENS = {"SHOP_TOKEN": "s3cret-of-the-shop", "OTHER_TOKEN": "not-for-the-shop"}

needs_git = pytest.mark.skipif(not find_spec("mcp_server_git"), reason="needs mcp-server-git")


@pytest.fixture
def stderr(tmp_path):
    with (tmp_path / "stderr").open("w+") as file:
        yield file


def started(words, stderr, **options):
    command, *args = map(str, [*PROXY, *words])
    parameters = StdioServerParameters(command=command, args=args, env=TOKENS)
    return Client(stdio_client(parameters, stderr), **options)


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("rules.yaml", "Name one server"),
        ("rules.yaml server", "Name one server"),
        ("rules.yaml --", "Name one server"),
        ("-- server", "--audit FILE only to record"),
        ("rules.yaml --url shop", "must start with http"),
        ("rules.yaml --timeout nan -- server", "--timeout must be"),
        ("rules.yaml --env SHOP_UNSET -- server", "SHOP_UNSET, which is not set"),
        ("rules.yaml --header A:b -- server", "--header is for a server at a URL"),
        ("rules.yaml --context rules.txt -- server --json", "rules.txt"),
        ("missing.yaml -- server --help", "missing.yaml"),
    ],
)
def test_bad_input_is_said_on_standard_error(cli, rules, line, words):
    rules(SMALL)
    outcome = cli(f"proxy {line}")
    assert (outcome.code, outcome.out) == (2, "") and words in outcome.err


@pytest.mark.parametrize("header", ["Bearer hunter2", "A: $SHOP_UNSET hunter2", "A: $SHOP_LINES"])
def test_a_bad_header_is_not_quoted(header, monkeypatch):
    monkeypatch.setenv("SHOP_LINES", "hunter2\nB: c")
    with pytest.raises(InputError) as refused:
        mcp_server("http://shop.invalid/mcp", headers=[header])
    assert "hunter2" not in str(refused.value)


@pytest.mark.anyio
@pytest.mark.parametrize("given", [{"header": "A: b"}, {"env": "PATH"}])
async def test_a_directive_refuses_a_setting_with_no_server_to_take_it(given):
    with pytest.raises(InputError, match="--mcp"):
        await carry_out(Directive("Pay.", **given))


@pytest.mark.anyio
async def test_over_http_with_a_header(rules, mode, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", TOKENS["SHOP_TOKEN"])
    shop, headers = Shop(), ["Authorization: Bearer ${SHOP_TOKEN}"]
    with serving(shop.streamable_http_app()) as url:
        server = mcp_server(f"{url}/mcp", headers=headers)
        async with Client(proxy_streams(server, rules(SMALL)), mode=mode) as client:
            seen = (await client.call_tool("whoami")).structured_content
            assert seen["header"] == f"Bearer {TOKENS['SHOP_TOKEN']}"
            assert text_in(await client.call_tool("pay", {"amount": 5})) == "Done."
            assert (await client.read_resource("shop://hours")).contents[0].text == "9 to 5"
            call = asyncio.create_task(client.call_tool("slow"))
            async with asyncio.timeout(10):
                while not shop.started.is_set():
                    await asyncio.sleep(0.01)
                call.cancel()
                while not shop.cancelled.is_set():
                    await asyncio.sleep(0.01)


@pytest.mark.slow
@pytest.mark.anyio
async def test_a_directives_server_gets_the_named_variables(monkeypatch):
    monkeypatch.setenv("OTHER_TOKEN", "kept")
    async with mcp_tools(shlex.join(SHOP), env=["SHOP_TOKEN=a=b"]) as tools:
        seen = json.loads(await tools["whoami"].send({}))
    assert (seen["SHOP_TOKEN"], seen["OTHER_TOKEN"]) == ("a=b", None)


@pytest.mark.slow
@pytest.mark.anyio
async def test_a_recording_proxy_outlives_its_server_and_then_ends_it(cli, rules, stderr):
    words = ["--audit", "audit.jsonl", "--env", "SHOP_TOKEN", "--", *SHOP, "--json", "--", "-h"]
    async with started(words, stderr) as client:
        assert text_in(await client.call_tool("babble")) == "Done."
        assert "may have taken effect" in text_in(await client.call_tool("crash"))
        assert text_in(await client.call_tool("pay", {"amount": 500})) == "Done."
        seen = (await client.call_tool("whoami")).structured_content
    assert seen["argv"] == ["--json", "--", "-h"] and not is_running(seen["pid"])
    assert (seen["SHOP_TOKEN"], seen["OTHER_TOKEN"]) == (TOKENS["SHOP_TOKEN"], None)
    stderr.seek(0)
    assert "Traceback" not in stderr.read()
    assert "block (r1)" in cli("replay", rules(SMALL), "audit.jsonl").out
    assert "4 of 4 calls" in cli("mine audit.jsonl --out mined.yaml").out


@pytest.mark.slow
@pytest.mark.anyio
async def test_the_context_file_reaches_the_checks(rules, tmp_path, stderr):
    path = rules("tools: [pay], require: args.amount <= context.cap")
    path.write_text(f"context: {{cap: number}}\n{path.read_text()}")
    (tmp_path / "context.yaml").write_text("cap: 40")
    async with started([path, "--context", "context.yaml", "--", *SHOP], stderr) as client:
        assert text_in(await client.call_tool("pay", {"amount": 40})) == "Done."
        assert "Rule 1." in text_in(await client.call_tool("pay", {"amount": 41}))


@pytest.mark.slow
@pytest.mark.parametrize("command", [SHOP, ["no-such-server"]])
def test_a_start_that_fails_exits_with_2(rules, command):
    words = [*PROXY, rules("tools: [pya]"), "--", *command]
    done = subprocess.run(words, input="", capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (2, "")
    assert ("Did you mean 'pay'?" if command is SHOP else "cannot be used") in done.stderr


@pytest.mark.slow
def test_malformed_lines_are_refused_and_a_signal_ends_both_processes():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*PROXY, "--audit", "audit.jsonl", "--", *SHOP], **pipes) as proxy:

        def ask(method, **params):
            request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            return send(json.dumps(request))["result"]

        def send(line):
            print(line, file=proxy.stdin, flush=True)
            return json.loads(proxy.stdout.readline())

        call = '{"jsonrpc": "2.0", "id": %s, "method": "tools/call", "params": %s}'
        malformed = ["not JSON", "[]", call % ("[]", "{}"), call % (7, 5), call % (8, r'"\ud800"')]
        refusals = [(told["id"], told["error"]["code"]) for told in map(send, malformed)]
        assert refusals == [
            (None, -32700),
            (None, -32600),
            (None, -32600),
            (7, -32600),
            (8, -32700),
        ]

        client = {"name": "test", "version": "1"}
        ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        pid = ask("tools/call", name="whoami")["structuredContent"]["pid"]
        proxy.terminate()
        assert proxy.wait(30) == 0
    assert not is_running(pid)


def test_the_git_examples_pass(cli):
    assert cli("test", GIT_RULES).code == 0


@needs_git
@pytest.mark.slow
@pytest.mark.anyio
async def test_in_front_of_the_git_server(cli, tmp_path, stderr, mode):
    def git(line):
        return subprocess.check_output(["git", "-C", repo, *line.split()], text=True)

    (repo := tmp_path / "repo").mkdir()
    for line in ["init -q -b main", "config user.name Ann", "config user.email ann@shop.example"]:
        git(line)
    git("commit -q --allow-empty -m First")
    (repo / "notes.md").write_text("Hello\n")
    (repo / "deploy").write_text("-----BEGIN PRIVATE KEY-----\n")
    asked = []
    refusing = answering(lambda message: asked.append(message) or False)
    words = [GIT_RULES, "--audit", "audit.jsonl", "--", *GIT]
    async with started(words, stderr, mode=mode, elicitation_callback=refusing) as client:

        async def runs(tool, **args):
            return not (await client.call_tool(tool, {"repo_path": str(repo)} | args)).is_error

        (tmp_path / "tools.json").write_text((await client.list_tools()).model_dump_json())
        assert not await runs("git_add", files=["."])
        assert await runs("git_add", files=["notes.md"])
        assert await runs("git_status") and await runs("git_diff_staged")
        assert not await runs("git_commit", message="On main")
        assert await runs("git_create_branch", branch_name="agent/notes")
        assert await runs("git_checkout", branch_name="agent/notes")
        assert await runs("git_status") and await runs("git_diff_staged")
        assert await runs("git_commit", message="Notes")
        assert await runs("git_diff_staged")
        (repo / "app").mkdir()
        (repo / "app/.env").write_text("TOKEN=1\n")
        assert not await runs("git_add", files=["app"], repo_path=f"{repo}/")
        assert await runs("git_add", files=["app"]) and await runs("git_diff_staged")
        assert not await runs("git_commit", message="A folder")
        git("reset -q")
        assert await runs("git_add", files=["deploy"])
        assert not await runs("git_diff_staged")
        assert not await runs("git_reset") and len(asked) == 1
    assert git("log --format=%s").split() == ["Notes", "First"]
    assert git("diff --cached --name-only").split() == ["deploy"]
    linted = cli("lint", GIT_RULES, "--tools", "tools.json", "--json").json
    assert not linted["problems"] and not linted["warnings"]


@pytest.mark.parametrize(("name", "shown"), [("SHOP_KEY", "[SHOP_KEY]"), ("TOWN", "value-of-TOWN")])
def test_a_credential_given_to_a_server_is_kept_out_of_saved_results(name, shown):
    mcp_server("server", env=[f"{name}=value-of-{name}"])
    assert observation(f"value-of-{name}") == shown
