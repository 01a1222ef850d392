import json
from importlib.util import find_spec

import httpx
import pytest
from jsonschema import validate

from moot.errors import InputError
from moot.tools.browser import PAGE_CHARACTERS, browser, chromium
from moot.tools.tool import ToolError
from moot.tools.web import Hosts

from support.loopback import Reply, call, redirect

pytestmark = pytest.mark.slow


def page(html):
    return Reply(html, headers={"Content-Type": "text/html"})


def test_a_page_gives_its_readable_text_and_links(server):
    server.routes["/old"] = redirect("/dir/new")
    server.routes["/dir/new"] = page(
        b"""<meta charset="windows-1252"><title>Menu</title><style>p {}</style><script>x</script>
        <h1>Caf\xe9</h1><!-- note --><p>Tea   &amp;
        <b>cake</b>.<p hidden>Unseen</p><table><tr><td>Tea</td><td>2</td></tr></table>
        <pre>a\nb</pre><a href="more">More</a> <a href="javascript:go()">Go</a>"""
    )
    tool = browser([server.host])
    read = json.loads(call(tool, url=f"{server.url}/old"))
    validate(read, tool.returns)
    assert read == {
        "url": f"{server.url}/dir/new",
        "title": "Menu",
        "text": "Caf\u00e9\nTea & cake.\nTea | 2\na\nb\nMore Go",
        "links": [{"text": "More", "url": f"{server.url}/dir/more"}],
        "next_start": None,
    }


def test_a_long_and_deep_page_is_read_in_parts(server):
    server.routes["/"] = page("<div>" * 3000 + "a" * PAGE_CHARACTERS + "end")
    tool = browser([server.url])
    start = json.loads(call(tool, url=server.url))["next_start"]
    assert json.loads(call(tool, url=server.url, start=start))["text"] == "end"


def test_only_web_pages_on_allowed_hosts_are_read(server, other, tmp_path):
    server.routes["/away"], server.routes["/gone"] = redirect(other.url), Reply("", 404)
    refusals = {
        other.url: "not an allowed host",
        f"{server.url}/away": "not an allowed host",
        f"http://{server.host}@{other.host}": "no user or password",
        tmp_path.as_uri(): "http or https",
        f"{server.url}/gone": "HTTP 404",
    }
    for url, message in refusals.items():
        with pytest.raises(ToolError, match=message):
            call(browser([server.host]), url=url)
    assert not other.received


@pytest.mark.parametrize(
    ("allowed", "url", "expected"),
    [
        ("A.test", "https://a.test:81/", True),
        ("a.test", "https://b.a.test/", False),
        ("*.a.test", "https://b.a.test/", True),
        ("*.a.test", "https://ba.test/", False),
        ("a.test:443", "https://a.test/", True),
        ("https://a.test", "https://a.test:81/", False),
        ("[::1]:81", "http://[::1]:81/", True),
    ],
)
def test_host_patterns(allowed, url, expected):
    assert Hosts([allowed]).allows(httpx.URL(url)) is expected


@pytest.mark.parametrize("hosts", [[], ["*"], ["a.test/path"], ["a.test,b.test"]])
def test_hosts_must_be_named(hosts):
    with pytest.raises(InputError, match="host"):
        browser(hosts)


@pytest.mark.skipif(
    not (find_spec("playwright") and chromium()), reason="needs the browser extra and Chromium"
)
def test_scripts_run_and_only_read_from_allowed_hosts(server, other):
    server.routes["/data"], server.routes["/away"] = Reply("Rendered"), redirect(other.url)
    server.routes["/"] = page(
        f"""<noscript>Turn it on</noscript><p id=p></p><script src="{other.url}/a.js"></script>
        <link rel=prefetch href="{other.url}/b"><iframe src="{other.url}/c"></iframe>
        <script>
        new WebSocket("ws://{other.host}");
        const tries = [fetch("/away"), fetch("{other.url}"), fetch("/buy", {{method: "POST"}})];
        Promise.allSettled(tries).then(async () => p.append(await (await fetch("/data")).text()));
        </script>"""
    )
    connections = []
    other.verify_request = lambda request, address: connections.append(address)
    assert json.loads(call(browser([server.host]), url=server.url))["text"] == "Turn it on"
    rendered = call(browser([server.host], javascript=True, timeout=60), url=server.url)
    assert json.loads(rendered)["text"] == "Rendered"
    assert not connections
    assert {r.method for r in server.received} == {"GET"}
