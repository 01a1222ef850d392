"""Headless Chromium. Any console message or network request fails a test."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

MARKUP = (
    "</script><!--<script>console.log(1)</script><img src=x onerror=console.log(1)>"
    '$script $data ${policy} &lt; "quoted" \u2028\u202e'
)
AS_SHOWN = MARKUP.replace("\u2028", r"\u2028").replace("\u202e", r"\u202e")


@pytest.fixture(scope="module")
def chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if not os.environ.get("CI"):
        pytest.importorskip("playwright", reason="playwright is not installed")
        if not program:
            pytest.skip("there is no Chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=program, args=offline)


@pytest.fixture
def run(cli):
    """Runs a command in a thread, since Playwright keeps an event loop running in this one."""
    with ThreadPoolExecutor(1) as thread:
        yield lambda *words: thread.submit(cli, *words).result()


@pytest.fixture
def page(chromium):
    page, noise = chromium.new_page(viewport={"width": 1440, "height": 900}), []
    page.set_default_timeout(15_000)
    page.on("console", lambda message: noise.append(message.text))
    page.on("pageerror", noise.append)
    page.on("request", lambda r: r.url == address() or noise.append(r.url))
    yield page
    page.close()
    assert noise == []


def address():
    return Path("report.html").resolve().as_uri()


def visit(page, fragment=""):
    page.goto("about:blank")
    page.goto(f"{address()}#{fragment}")
    return page.inner_text("main")


def texts(page, selector):
    return page.locator(selector).all_inner_texts()
