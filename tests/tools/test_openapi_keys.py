import html
import json
import logging
from base64 import b64encode, urlsafe_b64encode
from urllib.parse import quote, quote_plus

import pytest

from moot.errors import InputError
from moot.secrets import conceal, keep_secret, redact
from moot.tools.openapi import load_api
from moot.tools.tool import ToolError

from support.loopback import Reply, body, call, parameter, redirect

KEY = "Zq9/vX+71k=&>?mW"
IN_QUERY = {"type": "apiKey", "in": "query", "name": "k"}
SCHEMES = [
    ({"type": "apiKey", "in": "header", "name": "X-Key"}, "X-Key", KEY),
    ({"type": "apiKey", "in": "cookie", "name": "k"}, "Cookie", f"k={KEY}"),
    (IN_QUERY, None, f"/a?k={quote(KEY, safe='')}"),
    ({"type": "http", "scheme": "bearer"}, "Authorization", f"Bearer {KEY}"),
    ({"type": "oauth2"}, "Authorization", f"Bearer {KEY}"),
    ({"type": "basic"}, "Authorization", f"Basic {b64encode(f'{KEY}:'.encode()).decode()}"),
]


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("PASS", f"{KEY}\n")


def secured(scheme):
    return {"components": {"securitySchemes": {"s": scheme}}, "security": [{}, {"s": []}]}


@pytest.mark.parametrize(("scheme", "header", "expected"), SCHEMES)
def test_the_key_is_placed_and_never_comes_back(tool_of, server, caplog, scheme, header, expected):
    caplog.set_level(logging.DEBUG)
    tool = tool_of("GET /a", {}, secured(scheme), key_variable="PASS")
    server.routes["/a"] = Reply(expected, headers={"X-Echo": expected})
    text = call(tool)
    server.routes["/a"] = Reply(json.dumps(expected), 401)
    with pytest.raises(ToolError) as caught:
        call(tool)
    request = server.received[0]
    assert (request.headers[header] if header else request.target) == expected
    assert text.endswith("[PASS]")
    shown = f"{text} {caught.value!r} {caplog.text} {tool!r} {tool.spec()}"
    assert "HTTP Request" in shown
    assert "Zq9" not in shown and expected[-12:] not in shown


@pytest.mark.parametrize(("scheme", "header", "expected"), SCHEMES)
def test_the_key_stays_on_its_own_origin(tool_of, server, other, scheme, header, expected):
    server.routes["/a"] = redirect("/b")
    server.routes["/b"] = redirect(f"{other.url}/c?page=2&k={quote(KEY, safe='')}")
    other.routes["/c"] = redirect(f"{server.url}/d")
    call(tool_of("GET /a", {}, secured(scheme), key_variable="PASS", allowed_hosts=[other.host]))
    first, second, back = server.received
    [away] = other.received
    assert second.headers.items() == first.headers.items()
    assert second.target == first.target.replace("/a", "/b")
    assert (away.target, back.target) == ("/c?page=2", "/d")
    assert not any(name in r.headers for r in (away, back) for name in (header or "", "Cookie"))


def test_the_model_can_neither_see_nor_set_the_keys_parameter(tool_of, server):
    operation = {"parameters": [parameter("k", required=True), parameter("filter")]}
    tool = tool_of("GET /a", operation, secured(IN_QUERY), key_variable="PASS")
    assert tool.signature == "get_a([filter])"
    call(tool, filter={"k": "mine", "b": 1})
    assert server.received[0].target == f"/a?b=1&k={quote(KEY, safe='')}"


def test_an_open_operation_gets_no_key(tool_of, server):
    call(tool_of("GET /a", {"security": []}, secured(IN_QUERY), key_variable="PASS"))
    assert server.received[0].target == "/a"


def test_without_a_scheme_the_key_takes_its_parameter_or_is_a_bearer_token(tool_of, server):
    declared = {"parameters": [parameter("x-api-key", "header", required=True)]}
    call(tool_of("GET /a", declared, key_variable="PASS"))
    call(tool_of("GET /a", key_variable="PASS"))
    sent = [(r.headers["x-api-key"], r.headers["authorization"]) for r in server.received]
    assert sent == [(KEY, None), (None, f"Bearer {KEY}")]


def test_a_password_is_hidden_by_itself(tool_of, server, monkeypatch):
    monkeypatch.setenv("PASS", "ann:hunter2")
    server.routes["/a"] = Reply("ann gave hunter2, not hunter22")
    tool = tool_of("GET /a", {}, secured({"type": "http", "scheme": "Basic"}), key_variable="PASS")
    assert call(tool) == "ann gave [PASS], not hunter22"
    assert server.received[0].headers["authorization"] == "Basic YW5uOmh1bnRlcjI="


@pytest.mark.parametrize(
    "spelled",
    [
        quote(quote_plus(KEY)),
        quote(KEY, safe="").replace("%2F", "%2f"),
        KEY.replace("/", "\\/").replace("&", "\\u0026"),
        html.escape(KEY),
        b64encode(KEY.encode()).decode(),
    ],
)
def test_redact_knows_every_spelling_once_the_api_is_loaded(written, spelled):
    load_api(written({}), key_variable="PASS")
    assert redact(f"a {spelled} z") == "a [PASS] z"


@pytest.mark.parametrize("before", ["", "a", "ab"])
def test_a_key_is_found_inside_longer_base64(before):
    keep_secret("PASS", KEY)
    assert "[PASS]" in conceal(urlsafe_b64encode(f"{before}{KEY} and more".encode()).decode())


def test_a_key_given_in_the_wrong_place_is_not_repeated(written, monkeypatch):
    for options in (
        {"key_variable": "sk_live_Zq9vX71kmW00"},
        {"base_url": "http://a:Zq9@localhost"},
    ):
        with pytest.raises(InputError) as caught:
            load_api(written({}), **options)
        assert "Zq9" not in str(caught.value)
    monkeypatch.setenv("PASS", "a\nb")
    with pytest.raises(InputError, match="PASS holds a line break"):
        load_api(written({}), base_url="http://localhost", key_variable="PASS").check_live()


OAUTH = {"type": "oauth2"}
IN_HEADER = {"type": "apiKey", "in": "header", "name": "X-Api-Key"}
MEDIA = {"json": "application/json", "form": "application/x-www-form-urlencoded"}


def asking(name, place, description):
    """An operation that requires the parameter, and takes a `text`."""
    if place not in MEDIA:
        asked = parameter(name, place, required=True, description=description)
        return {"parameters": [asked, parameter("text")]}
    fields = {name: {"type": "string", "description": description}, "text": {}}
    schema = {"type": "object", "properties": fields, "required": [name]}
    return {"requestBody": {"required": True, "content": {MEDIA[place]: {"schema": schema}}}}


@pytest.mark.parametrize("place", ["query", "header", "cookie", "json", "form"])
@pytest.mark.parametrize(
    ("scheme", "name", "description"),
    [
        (OAUTH, "token", "Your access token."),
        (OAUTH, "token", "Authentication token bearing required scopes"),
        (OAUTH, "access_token", "OAuth 2.0 token for the current user."),
        (IN_HEADER, "api_key", ""),
        (IN_HEADER, "key", "API key. Find it in your settings."),
    ],
)
def test_a_parameter_that_repeats_the_scheme_gets_the_key(
    tool_of, server, place, scheme, name, description
):
    operation = asking(name, place, description)
    tool = tool_of("POST /a", operation, secured(scheme), key_variable="PASS")
    assert tool.signature == "post_a([text])"
    call(tool)
    [request] = server.received
    sent = {
        "query": (request.target, f"/a?{name}={quote(KEY, safe='')}"),
        "header": (request.headers[name], KEY),
        "cookie": (request.headers["Cookie"], f"{name}={KEY}"),
        "json": (request.body.decode(), json.dumps({name: KEY})),
        "form": (request.body.decode(), f"{name}={quote(KEY, safe='')}"),
    }
    assert sent[place][0] == sent[place][1]
    assert request.headers["Authorization"] or request.headers["X-Api-Key"]


@pytest.mark.parametrize(
    ("scheme", "name", "place", "description"),
    [
        (OAUTH, "token", "query", "The token of the next page."),
        (OAUTH, "token", "query", ""),
        (OAUTH, "page_token", "query", "Your access token."),
        (OAUTH, "access_token", "query", "The access token to revoke."),
        (OAUTH, "token", "json", "The token from the reset email."),
        (OAUTH, "api_key", "json", ""),
        (OAUTH, "access_token", "json", "The access token associated with the item."),
        (IN_HEADER, "api_key", "json", "Your Datadog API key."),
        (IN_QUERY | {"name": "key"}, "key", "json", ""),
        (IN_HEADER | {"name": "token"}, "token", "query", "Where the last listing stopped."),
        ({"type": "basic"}, "api_key", "query", ""),
    ],
)
def test_a_parameter_with_only_a_similar_name_stays_the_models(
    tool_of, server, scheme, name, place, description
):
    operation = asking(name, place, description)
    tool = tool_of("POST /a", operation, secured(scheme), key_variable="PASS")
    call(tool, **{name: "mine"})
    [request] = server.received
    assert "mine" in (request.target if place == "query" else request.body.decode())
    assert b"Zq9" not in request.body


def test_the_key_is_taken_out_of_each_form_of_a_body(tool_of, server):
    token = {"type": "string", "description": "Your API token."}
    forms = [{"properties": {"token": token, n: {}}, "required": ["token", n]} for n in "ab"]
    tool = tool_of("POST /a", body({"oneOf": forms}), secured(OAUTH), key_variable="PASS")
    assert "token" not in json.dumps(tool.for_a_model())
    call(tool, body={"a": 1, "token": "made up"})
    assert json.loads(server.received[0].body) == {"a": 1, "token": KEY}
