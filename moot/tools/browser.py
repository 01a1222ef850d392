"""A text browser: a page's readable text and its links, from allowed hosts only."""

import asyncio
import os
import re
import shutil
import warnings
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import Any
from urllib.parse import urljoin

import httpx

from moot.errors import InputError
from moot.files.json import to_json
from moot.secrets import conceal
from moot.tools.schema import object_of
from moot.tools.tool import Args, Schema, Tool, ToolError
from moot.tools.web import MAX_BYTES, READS, Answer, Hosts, fetch, observation, web_url

PAGE_CHARACTERS = 12_000
MAX_LINKS = 100
MAX_SUBREQUESTS = 200

_UNREAD = re.compile("script|style|template|svg|title|iframe|select")
_BLOCK = re.compile(
    "p|div|br|hr|h[1-6]|li|d[dt]|tr|pre|table|[uod]l|section|article|header|footer|nav|main|aside"
    "|blockquote|form|figure|figcaption|caption|summary|details|address"
)
_TEXT: Schema = {"type": "string"}
# Chromium can look up no host, so it reaches only what `fetch` brings it.
_OFFLINE = [
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
]


def browser(allowed_hosts: Sequence[str], *, javascript: bool = False, timeout: float = 30) -> Tool:
    if not allowed_hosts:
        raise InputError("The browser may visit no host. Allow one with --allow-host.")
    if javascript and not find_spec("playwright"):
        raise InputError("JavaScript needs the browser extra: pip install 'moot[browser]'.")
    hosts = Hosts(allowed_hosts)

    async def send(args: Args) -> str:
        if not (url := web_url(args["url"].strip())) or url.userinfo:
            raise ToolError("Give a whole http or https URL, with no user or password in it.")
        answer = await fetch(httpx.Request("GET", url), hosts, timeout)
        if answer.status >= 300:
            raise ToolError(f"The page could not be read: {answer.status_line}.")
        if not answer.is_html:
            page = {"url": str(answer.url), "title": "", "text": answer.text, "links": []}
        elif javascript:
            page = await asyncio.to_thread(_readable, *await _render(answer, hosts, timeout))
        else:
            page = await asyncio.to_thread(_readable, answer.text, str(answer.url))
        text, start = conceal(str(page["text"])), args.get("start", 0)
        end = start + PAGE_CHARACTERS
        part = {"text": text[start:end], "next_start": end if end < len(text) else None}
        return observation(to_json(page | part))

    start = {"type": "integer", "minimum": 0, "description": "To read on, the last next_start."}
    links = {"type": "array", "items": object_of(text=_TEXT, url=_TEXT)}
    following = {"type": ["integer", "null"]}
    return Tool(
        name="browser",
        description=f"Read a web page's text and links. Hosts: {', '.join(allowed_hosts)}.",
        parameters=object_of(url=_TEXT, start=start) | {"required": ["url"]},
        returns=object_of(url=_TEXT, title=_TEXT, text=_TEXT, links=links, next_start=following),
        read_only=True,
        send=send,
    )


def chromium() -> str | None:
    """An installed Chromium. Without one, Playwright looks for its own."""
    names = ("chromium", "chromium-browser", "google-chrome")
    return os.environ.get("MOOT_CHROMIUM") or next(filter(None, map(shutil.which, names)), None)


def _readable(html: str, url: str) -> dict[str, Any]:
    from bs4 import BeautifulSoup, ParserRejectedMarkup
    from bs4.element import NavigableString, Tag

    try:
        with warnings.catch_warnings(action="ignore"):
            soup = BeautifulSoup(html, "html.parser")
    except ParserRejectedMarkup:
        raise ToolError("The page is not HTML that can be read.") from None
    base = _absolute(url, soup.select_one("base[href]")) or url
    pieces: list[str] = []
    links: dict[str, str] = {}
    pending: list[tuple[Any, bool]] = [(soup, False)]  # a stack, since pages nest without limit
    while pending:
        node, verbatim = pending.pop()
        if type(node) in (str, NavigableString):
            pieces.append(node if verbatim else re.sub(r"\s+", " ", node))
        elif isinstance(node, Tag) and not (_UNREAD.fullmatch(node.name) or _hidden(node)):
            if node.name == "a" and len(links) < MAX_LINKS and (target := _absolute(base, node)):
                links.setdefault(target, " ".join(node.get_text(" ").split())[:100])
            edge = "\n" if _BLOCK.fullmatch(node.name) else ""
            pieces.append(" | " if node.name in ("td", "th") else edge)
            pending.append((edge, True))
            pending += [(child, verbatim or node.name == "pre") for child in node.contents[::-1]]
    lines = (line.strip().removeprefix("| ") for line in "".join(pieces).split("\n"))
    return {
        "url": url,
        "title": " ".join(soup.title.get_text().split())[:300] if soup.title else "",
        "text": "\n".join(filter(None, lines)),
        "links": [{"text": text, "url": target} for target, text in links.items()],
    }


def _hidden(tag: Any) -> bool:
    return tag.has_attr("hidden") or "display:none" in str(tag.get("style")).replace(" ", "")


def _absolute(base: str, tag: Any) -> str | None:
    href = str(tag.get("href", "")).strip() if tag else ""
    with suppress(ValueError):
        if href and href[0] != "#" and len(href) <= 500 and (url := web_url(urljoin(base, href))):
            return str(url)
    return None


async def _render(first: Answer, hosts: Hosts, timeout: float) -> tuple[str, str]:
    """The page's HTML and address after its scripts have run."""
    from playwright.async_api import Error, Route, async_playwright

    served = 0

    async def serve(route: Route) -> None:
        nonlocal served
        served += 1
        asked, url = route.request, web_url(route.request.url)
        needless = asked.resource_type in ("image", "media", "font") or served > MAX_SUBREQUESTS
        with suppress(Error):  # the page may have closed meanwhile
            try:
                if not url or needless or asked.method not in READS:
                    raise ToolError
                request = httpx.Request(asked.method, url)
                answer = first if served == 1 else await fetch(request, hosts, timeout)
            except ToolError:
                await route.abort("aborted")
                return
            kept = ("content-type", "access-control-allow-origin")
            headers = {name: answer.headers[name] for name in kept if name in answer.headers}
            await route.fulfill(status=answer.status, headers=headers, body=answer.body)

    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # for whom the sandbox cannot start
    async with async_playwright() as playwright:
        try:
            program = await playwright.chromium.launch(
                executable_path=chromium(), args=_OFFLINE, chromium_sandbox=not is_root
            )
        except Error as error:
            raise ToolError(
                f"Chromium did not start ({error.message.splitlines()[0][:200]}). "
                "Install it, or run: playwright install chromium"
            ) from None
        try:
            async with asyncio.timeout(timeout):
                context = await program.new_context(service_workers="block", accept_downloads=False)
                await context.route("**/*", serve)
                page = await context.new_page()
                await page.goto(str(first.url), timeout=0)
                with suppress(Error):  # some pages never fall quiet
                    await page.wait_for_load_state("networkidle", timeout=min(timeout, 15) * 333)
                await page.evaluate("document.querySelectorAll('noscript').forEach(n=>n.remove())")
                return (await page.content())[:MAX_BYTES], page.url
        except TimeoutError:
            raise ToolError(f"The page did not finish within {timeout:g} s.") from None
        except Error as error:
            raise ToolError(f"The page failed: {error.message.splitlines()[0][:200]}") from None
        finally:
            await program.close()
