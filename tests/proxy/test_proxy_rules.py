"""Verdicts, results and lint, as a client meets them."""

import asyncio
import json

import pytest
from mcp import Client, types

from moot.errors import InputError

from support.mcp_shop import Shop
from support.proxying import answering, proxied, proxy_streams, text_in

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("ignore:.*deprecated")]

SMALL = "tools: [pay], require: args.amount <= 100, remedy: Pay less."
OWN = "tools: [order], review: result, require: result.owner == 'owner-of-a1'"
BROKEN = {"type": "object", "properties": {"a": {"$ref": "#/nowhere"}}}
RENAMED = {"type": "object", "properties": {"sum": {"type": "number"}}}


async def test_a_block_is_a_tool_error_and_what_was_reviewed_is_sent(rules, mode):
    shop = Shop()
    async with Client(proxy_streams(shop, rules(SMALL)), mode=mode) as client:
        blocked = await client.call_tool("pay", {"amount": 101})
        assert blocked.is_error and "Pay less." in text_in(blocked)
        for name, args in [("pay", {"amount": "5"}), ("Pay", {}), ("reply", {"message": "Hi"})]:
            assert (await client.call_tool(name, args)).is_error
        assert not (await client.call_tool("pay", {"amount": 5})).is_error
    assert json.dumps(shop.calls, sort_keys=True) == '[["pay", {"amount": 5, "currency": "EUR"}]]'


async def test_a_warning_follows_the_result(rules, mode):
    async with Client(proxy_streams(Shop(), rules(f"{SMALL}, enforce: warn")), mode=mode) as client:
        result = await client.call_tool("pay", {"amount": 101})
    assert not result.is_error
    assert text_in(result) == "Done.\nWarning from the safety inspector: Pay less."


@pytest.mark.parametrize("stored", [False, True])
async def test_parallel_calls_cannot_beat_a_limit(rules, mode, stored, tmp_path):
    shop, limit = Shop(), rules("tools: [pay], limit: {sum: args.amount, max: 500}")
    store = tmp_path / "store.sqlite" if stored else None
    async with Client(proxy_streams(shop, limit, store=store), mode=mode) as client:
        await asyncio.gather(*(client.call_tool("pay", {"amount": 150}) for _ in range(12)))
    assert len(shop.calls) == 3


async def test_a_withheld_result_leaks_nothing(rules, mode):
    heard = []

    async def note(*told):
        heard.append(told)

    streams = proxy_streams(Shop(), rules(OWN))
    async with Client(streams, mode=mode, logging_callback=note, log_level="info") as client:
        withheld = await client.call_tool("order", {"id": "b2"}, progress_callback=note)
        shown = await client.call_tool("order", {"id": "a1"}, progress_callback=note)
    assert withheld.is_error and shown.structured_content == {"owner": "owner-of-a1"}
    assert "owner-of-b2" not in repr([withheld, heard])
    assert repr(heard).count("owner-of-a1") == 2


@pytest.mark.parametrize("structured", [False, True])
async def test_checks_read_json_in_text_and_structured_content(rules, structured):
    tools = [{"name": "contact"}, {"name": "mail", "parameters": {"properties": {"to": {}}}}]
    found = {"email": "ann@shop.example"}
    given = types.CallToolResult(content=[], structured_content=found) if structured else found
    known = rules("tools: [mail], from: {to: [contact.email]}")
    async with proxied(known, tools, lambda *_: given) as client:
        assert (await client.call_tool("mail", {"to": "ann@shop.example"})).is_error
        await client.call_tool("contact")
        assert not (await client.call_tool("mail", {"to": "ann@shop.example"})).is_error


async def test_a_regulation_that_needs_the_users_words_is_named_and_asks(rules, mode, caplog):
    shop, asked = Shop(), []
    streams = proxy_streams(shop, rules("tools: [pay], asked: [pay]"))
    callback = answering(lambda message: asked.append(message) or False)
    async with Client(streams, mode=mode, elicitation_callback=callback) as client:
        assert "'r1'" in caplog.text and "the user's words" in caplog.text
        assert (await client.call_tool("pay", {"amount": 1})).is_error
    assert len(asked) == 1 and not shop.calls


@pytest.mark.parametrize("mistake", ["tools: [pya]", "tools: [pay], require: args.amuont < 5"])
async def test_lint_errors_stop_the_start(rules, mistake):
    with pytest.raises(InputError, match=r"rules.yaml:3: .*Did you mean"):
        async with proxy_streams(Shop(), rules(mistake)):
            pass


async def test_a_tool_that_nothing_covers_draws_a_warning(rules, caplog):
    async with proxy_streams(Shop(), rules(OWN)):
        assert "no regulation covers these tools, which may change something: pay." in caplog.text


@pytest.mark.parametrize("change", [{"name": "transfer"}, {"input_schema": RENAMED}])
async def test_no_call_runs_while_the_rules_do_not_fit(rules, mode, change, caplog):
    class Changing(Shop):
        async def call_tool(self, ctx, params):
            if len(self.calls) == 2:
                self.tools[0] = before.model_copy(update=change)
                await self.announce(ctx)
            return await super().call_tool(ctx, params)

    before = (shop := Changing()).tools[0]
    guarded = rules("tools: [pay], require: '!has(args.amount) || args.amount < 5'")
    async with Client(proxy_streams(shop, guarded), mode=mode) as client, asyncio.timeout(10):
        for _ in range(3):
            await client.call_tool("pay", {"amount": 1})
        while "The rules do not fit the server's tools" not in caplog.text:
            await asyncio.sleep(0.01)
        assert (await client.call_tool(shop.tools[0].name, {"sum": 900})).is_error
        shop.tools[0] = before
        await client.list_tools(cache_mode="bypass")
        assert not (await client.call_tool("pay", {"amount": 1})).is_error
    assert len(shop.calls) == 4


async def test_an_edit_is_linted_and_a_later_one_mends_it(rules):
    shop = Shop()
    async with Client(proxy_streams(shop, rules(SMALL), reload=True)) as client:
        rules("tools: [pay], require: '!has(args.amuont)'")
        for _ in range(2):
            assert (await client.call_tool("pay", {"amount": 200})).is_error
        rules("tools: [pay], require: args.amount <= 300")
        assert not (await client.call_tool("pay", {"amount": 200})).is_error
    assert len(shop.calls) == 1


async def test_in_shadow_nothing_is_stopped_or_added(rules):
    path = rules(SMALL, OWN, f"{SMALL}, enforce: warn")
    async with Client(proxy_streams(Shop(), path, shadow=True)) as client:
        assert text_in(await client.call_tool("pay", {"amount": 900})) == "Done."
        assert text_in(await client.call_tool("pay", {"amount": "many"})) == "Done."
        assert text_in(await client.call_tool("order", {"id": "b2"})) == "owner-of-b2"


@pytest.mark.parametrize("odd", [{"name": "reply"}, {"name": "odd", "input_schema": BROKEN}])
async def test_with_no_rules_even_an_odd_server_is_only_recorded(odd, tmp_path):
    shop, log = Shop(), tmp_path / "audit.jsonl"
    shop.tools.append(shop.tools[0].model_copy(update=odd))
    sent = [(odd["name"], {"a": 1}), ("pay", {"amount": "many"}), ("unlisted", {"b": 2})]
    async with Client(proxy_streams(shop, None, audit=log)) as client:
        for name, args in sent:
            assert text_in(await client.call_tool(name, args)) == "Done."
    assert shop.calls == sent
    assert log.read_text().count('"event": "call"') == 3


async def test_a_secret_is_hidden_in_the_question_and_reaches_the_server(rules, tmp_path):
    tools = [{"name": "login", "parameters": {"properties": {"key": {"format": "password"}}}}]
    shown, sent = [], []
    async with proxied(
        rules("tools: [login], require: args.key == '', enforce: ask"),
        tools,
        lambda _, args: sent.append(args),
        approve=lambda message: shown.append(message) or True,
        store=tmp_path / "store.sqlite",
    ) as client:
        await client.call_tool("login", {"key": "hunter2"})
    assert sent == [{"key": "hunter2"}] and "hunter2" not in shown[0]


async def test_a_limit_survives_a_restart(rules, tmp_path):
    shop, once = Shop(), rules("tools: [pay], limit: {max: 1}")
    kept = {"store": tmp_path / "store.sqlite", "options": {"conversation": "desk"}}
    for _ in range(2):
        async with Client(proxy_streams(shop, once, **kept)) as client:
            await client.call_tool("pay", {"amount": 1})
    assert len(shop.calls) == 1


async def test_a_record_that_cannot_be_written_stops_the_call_and_not_the_proxy(rules, tmp_path):
    shop, log = Shop(), tmp_path / "audit.jsonl"
    async with Client(proxy_streams(shop, rules(SMALL), audit=log)) as client:
        log.unlink(missing_ok=True)
        log.mkdir()
        stopped = await client.call_tool("pay", {"amount": 1})
        assert stopped.is_error and "record" in text_in(stopped) and not shop.calls
        log.rmdir()
        assert not (await client.call_tool("pay", {"amount": 1})).is_error


@pytest.mark.parametrize("shadow", [False, True])
async def test_a_proxy_that_stops_nothing_sends_a_call_that_it_cannot_record(
    rules, shadow, tmp_path
):
    shop, log = Shop(), tmp_path / "audit.jsonl"
    streams = proxy_streams(shop, rules(SMALL) if shadow else None, shadow=shadow, audit=log)
    async with Client(streams) as client:
        log.unlink()
        log.mkdir()
        assert text_in(await client.call_tool("pay", {"amount": 900})) == "Done."


async def test_a_server_with_a_tool_called_reply_is_refused(rules):
    shop = Shop()
    shop.tools.append(shop.tools[0].model_copy(update={"name": "reply"}))
    with pytest.raises(InputError, match="reply"):
        async with proxy_streams(shop, rules(SMALL)):
            pass
