import gzip
import json
from email import message_from_bytes
from urllib.parse import parse_qs, unquote

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from moot.tools.openapi import load_api
from moot.tools.tool import OutcomeUnknown, ToolError
from moot.tools.web import MAX_BYTES, MAX_CHARACTERS

from support.loopback import Reply, body, call, parameter, recording, redirect

LIST, MAP = ["a,b", "c"], {"R": 1, "G": True}
SEEDED = settings(
    derandomize=True,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


@pytest.mark.parametrize(
    ("place", "style", "explode", "of_list", "of_map"),
    [
        ("path", "simple", False, "a%2Cb,c", "R,1,G,true"),
        ("path", "simple", True, "a%2Cb,c", "R=1,G=true"),
        ("path", "label", False, ".a%2Cb,c", ".R,1,G,true"),
        ("path", "label", True, ".a%2Cb.c", ".R=1.G=true"),
        ("path", "matrix", False, ";v=a%2Cb,c", ";v=R,1,G,true"),
        ("path", "matrix", True, ";v=a%2Cb;v=c", ";R=1;G=true"),
        ("query", "form", False, "?v=a%2Cb,c", "?v=R,1,G,true"),
        ("query", "form", True, "?v=a%2Cb&v=c", "?R=1&G=true"),
        ("query", "spaceDelimited", False, "?v=a%2Cb%20c", "?v=R%201%20G%20true"),
        ("query", "pipeDelimited", False, "?v=a%2Cb%7Cc", "?v=R%7C1%7CG%7Ctrue"),
        ("query", "deepObject", True, "?v%5B0%5D=a%2Cb&v%5B1%5D=c", "?v%5BR%5D=1&v%5BG%5D=true"),
    ],
)
def test_styles(tool_of, server, place, style, explode, of_list, of_map):
    declared = parameter("v", place, style=style, explode=explode)
    tool = tool_of("GET /{v}" if place == "path" else "GET /", {"parameters": [declared]})
    call(tool, v=LIST)
    call(tool, v=MAP)
    assert [r.target for r in server.received] == [f"/{of_list}", f"/{of_map}"]


def test_headers_cookies_and_json_parameters(tool_of, server):
    declared = [parameter("h", "header"), parameter("c", "cookie"), parameter("Host", "header")]
    declared += [{"name": "j", "in": "query", "content": {"application/json": {}}}]
    declared += [parameter("n", schema={"type": "number"})]
    tool = tool_of("GET /a?fixed=1#second", {"parameters": declared})
    assert "Host" not in tool.parameters["properties"]
    call(tool, h=MAP, c="a; admin=1\r\n", j=MAP, n=5)
    [request] = server.received
    assert request.headers["h"] == "R,1,G,true"
    assert request.headers["cookie"] == "c=a%3B%20admin%3D1%0D%0A"
    assert unquote(request.target) == '/a?fixed=1&j={"R": 1, "G": true}&n=5'


@SEEDED
@given(st.text() | st.text("./\\%2e;?#&= \r\n", max_size=4), st.lists(st.text(), max_size=3))
def test_any_text_arrives_unchanged_in_its_own_place_or_is_not_sent(tool_of, server, text, items):
    declared = [parameter("p", "path"), parameter("q"), parameter("c", "cookie")]
    tool = tool_of("GET /a/{p}/z", {"parameters": declared})
    server.received.clear()
    if "/" in text or "\\" in text or not text or text.partition(";")[0] in (".", ".."):
        with pytest.raises(ToolError, match="Nothing was sent"):
            call(tool, p=text)
        assert not server.received
        return
    call(tool, p=text, q=items, c=text)
    path, _, query = server.received[0].target.partition("?")
    assert unquote(path).split("/") == ["", "a", text, "z"]
    assert parse_qs(query, keep_blank_values=True).get("q", []) == items
    [cookie] = server.received[0].headers["cookie"].split(";")
    assert unquote(cookie) == f"c={text}"


def test_a_slash_is_encoded_where_the_document_expects_one(tool_of, server):
    tool = tool_of("GET /{p}", {"parameters": [parameter("p", "path", example="group/project")]})
    call(tool, p="a/b")
    with pytest.raises(ToolError, match="Nothing was sent"):
        call(tool, p="a/../b")
    assert [r.target for r in server.received] == ["/a%2Fb"]


@pytest.mark.parametrize("value", ["a\r\nX-Admin: 1", "a\nb", "a\0"])
def test_a_header_cannot_add_a_line(tool_of, server, value):
    with pytest.raises(ToolError, match="cannot hold line breaks"):
        call(tool_of("GET /a", {"parameters": [parameter("h", "header")]}), h=value)
    assert not server.received


def test_form_text_and_list_bodies(tool_of, server):
    schema, encoding = {"properties": {"a": {}, "m": {}}}, {"m": {"style": "deepObject"}}
    form = body(schema, "application/x-www-form-urlencoded", encoding=encoding)
    call(tool_of("POST /a", form), a=["x&y", 2], m={"k": {"j": 1}})
    call(tool_of("POST /a", body(schema, "application/xml")), body="<a/>")
    call(tool_of("POST /a", body({"type": "array"}, "application/json-patch+json")), body=[1])
    assert [(r.headers["content-type"], r.body) for r in server.received] == [
        ("application/x-www-form-urlencoded", b"a=x%26y&a=2&m%5Bk%5D%5Bj%5D=1"),
        ("application/xml", b"<a/>"),
        ("application/json-patch+json", b"[1]"),
    ]


def test_swagger_collections_and_uploads(tool_of, server):
    declared = [
        {"name": "csv", "in": "query", "type": "array"},
        {"name": "multi", "in": "query", "type": "array", "collectionFormat": "multi"},
        {"name": "file", "in": "formData", "type": "file", "required": True},
        {"name": "note", "in": "formData", "type": "string"},
    ]
    tool = tool_of("POST /a", {"parameters": declared}, {"swagger": "2.0"})
    assert tool.signature == "post_a([csv], [multi], file, [note])"
    call(tool, csv=[1, 2], multi=[1, 2], file=__file__, note="hi")
    [request] = server.received
    assert request.target == "/a?csv=1,2&multi=1&multi=2"
    head = f"Content-Type: {request.headers['content-type']}\r\n\r\n".encode()
    parts = message_from_bytes(head + request.body).get_payload()
    assert [(p.get_filename(), p.get_payload()) for p in parts] == [
        ("file", __file__),
        (None, "hi"),
    ]


@pytest.mark.parametrize(
    ("method", "reply", "kind", "message"),
    [
        ("POST", None, OutcomeUnknown, "may have taken effect"),
        ("POST", "hang", OutcomeUnknown, "did not answer within"),
        ("POST", Reply("slow", 504), OutcomeUnknown, "HTTP 504 Gateway Timeout: slow"),
        ("POST", redirect("/b"), OutcomeUnknown, "HTTP 302"),
        ("POST", redirect("/b", 301), ToolError, "Location: /b"),
        ("POST", Reply("busy", 503, {"Retry-After": "0"}), ToolError, "HTTP 503.*busy"),
        ("GET", None, ToolError, "no usable answer"),
        ("GET", "hang", ToolError, "did not answer within"),
        (
            "GET",
            Reply("not gzip", 200, {"Content-Encoding": "gzip"}),
            ToolError,
            "no usable answer",
        ),
    ],
)
def test_a_failed_call_is_sent_once(tool_of, server, method, reply, kind, message):
    server.routes["/a"] = server.hang if reply == "hang" else reply
    with pytest.raises(ToolError, match=message) as caught:
        call(tool_of(f"{method} /a", timeout=1 if reply == "hang" else 30))
    assert (caught.type, len(server.received)) == (kind, 1)


def test_a_write_that_never_connected_is_known_to_have_failed(written):
    with recording() as closed:
        tools = load_api(written({"/a": {"post": {}}}), base_url=closed.url).tools
    with pytest.raises(ToolError, match="could not be reached") as caught:
        call(tools["post_a"])
    assert caught.type is ToolError


def test_a_write_follows_only_a_307_on_its_own_server(tool_of, server, other):
    tool = tool_of("POST /a", body({}), allowed_hosts=[other.host])
    server.routes["/a"] = redirect("/a/", 307)
    call(tool, body=[1])
    assert [(r.target, json.loads(r.body)) for r in server.received] == [("/a", [1]), ("/a/", [1])]
    server.routes["/a"] = redirect("/done", 303)
    assert call(tool, body=[1]) == "HTTP 303 See Other (Location: /done)"
    server.routes["/a"] = redirect(other.url, 307)
    with pytest.raises(ToolError, match="HTTP 307"):
        call(tool, body=[1])
    assert not other.received


def test_a_read_follows_a_few_redirects_to_allowed_hosts(tool_of, server, other):
    server.routes["/a"] = redirect(other.url)
    with pytest.raises(ToolError, match="not an allowed host"):
        call(tool_of("GET /a"))
    assert not other.received
    server.routes["/a"] = redirect("/a")
    with pytest.raises(ToolError, match="redirected more than"):
        call(tool_of("GET /a"))


def test_answers_are_bounded_text(tool_of, server):
    tool = tool_of("GET /a")

    def answer(*reply):
        server.routes["/a"] = Reply(*reply)
        return call(tool)

    long = answer(gzip.compress(b"a" * MAX_BYTES * 3), 200, {"Content-Encoding": "gzip"})
    assert long == "a" * MAX_CHARACTERS + "\n[Cut at 100,000 characters.]"
    assert answer(b"caf\xe9", 200, {"Content-Type": "text/plain; charset=latin-1"}) == "caf\u00e9"
    assert answer(b"\x89PNG\0\0", 200, {"Content-Type": "image/png"}) == "[6 bytes of image/png]"
    assert answer("", 204) == "HTTP 204 No Content"
    assert answer(text := '{"a":"http://b.test","c":"d@e.test"}') == text
