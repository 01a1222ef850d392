"""Headless Firefox, driven by WebDriver BiDi, since Playwright cannot drive a distribution's build.

It can reach nothing outside: its proxy is a loopback port that we hold closed, and DNS is off.
"""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack

import pytest

PATIENCE = 60
KEYS = {"Tab": "\ue004", "Enter": "\ue007", "Escape": "\ue00c", "ArrowDown": "\ue015"}
SWITCHED_OFF = """
    app.normandy.enabled app.shield.optoutstudies.enabled app.update.auto app.update.enabled
    browser.newtabpage.enabled browser.region.update.enabled browser.search.update
    browser.safebrowsing.blockedURIs.enabled browser.safebrowsing.downloads.enabled
    browser.safebrowsing.malware.enabled browser.safebrowsing.phishing.enabled
    datareporting.healthreport.uploadEnabled datareporting.policy.dataSubmissionEnabled
    datareporting.usage.uploadEnabled dom.push.connection.enabled extensions.blocklist.enabled
    extensions.getAddons.cache.enabled extensions.systemAddon.update.enabled
    extensions.update.enabled media.gmp-manager.updateEnabled media.peerconnection.enabled
    network.captive-portal-service.enabled network.connectivity-service.enabled
    network.http.http3.enable network.prefetch-next network.proxy.allow_bypass
    network.proxy.failover_direct toolkit.telemetry.enabled toolkit.telemetry.unified
"""


def offline_preferences(closed_port):
    preferences = dict.fromkeys(SWITCHED_OFF.split(), False) | {
        "app.update.disabledForTesting": True,
        "browser.region.network.url": "",
        "browser.startup.page": 0,
        "network.dns.disabled": True,
        "network.dns.disablePrefetch": True,
        "network.proxy.allow_hijacking_localhost": True,
        "network.proxy.no_proxies_on": "",
        "network.proxy.socks5_remote_dns": True,
        "network.proxy.type": 1,
        "network.trr.mode": 5,
        "services.settings.server": "data:,#remote-settings-dummy/v1",
        "toolkit.telemetry.server": "data:,",
    }
    for scheme in ("http", "ssl", "socks"):
        preferences[f"network.proxy.{scheme}"] = "127.0.0.1"
        preferences[f"network.proxy.{scheme}_port"] = closed_port
    return "".join(
        f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in preferences.items()
    )


class Firefox:
    """One tab. `noise` holds its console's messages and uncaught errors."""

    def __init__(self, connection):
        self.connection, self.noise = connection, []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.tab = self.send("browsingContext.create", type="tab")["context"]
        self.resize(1440, 900)

    def send(self, method, **params):
        self.connection.send(json.dumps({"id": 1, "method": method, "params": params}))
        while (message := json.loads(self.connection.recv(PATIENCE)))["type"] == "event":
            self.noise.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def resize(self, width, height):
        viewport = {"width": width, "height": height}
        self.send("browsingContext.setViewport", context=self.tab, viewport=viewport)

    def goto(self, url):
        for each in ("about:blank", url):
            self.send("browsingContext.navigate", context=self.tab, url=each, wait="complete")

    def back(self):
        self.send("browsingContext.traverseHistory", context=self.tab, delta=-1)

    def evaluate(self, expression):
        answer = self.send(
            "script.evaluate",
            expression=f"JSON.stringify(({expression}) ?? null)",
            target={"context": self.tab},
            awaitPromise=False,
        )
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def texts(self, selector):
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return self.evaluate(f"[...{found}].map((each) => each.innerText)")

    def wait_for(self, selector):
        until(lambda: self.texts(selector) or self.noise, selector)
        assert self.noise == []
        return self.texts(selector)

    def click(self, selector):
        self.wait_for(selector)
        x, y = self.evaluate(
            "((target) => { target.scrollIntoView({block: 'nearest'});"
            " const box = target.getClientRects()[0];"
            " return [box.x + box.width / 2, box.y + box.height / 2].map(Math.round);"
            f"}})(document.querySelector({json.dumps(selector)}))"
        )
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._perform("pointer", [{"type": "pointerMove", "x": x, "y": y}, *presses])

    def press(self, *keys):
        values = [KEYS.get(key, key) for key in keys]
        self._perform(
            "key", [{"type": t, "value": v} for v in values for t in ("keyDown", "keyUp")]
        )

    def _perform(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self.send("input.performActions", context=self.tab, actions=[source])


def until(look, wanted):
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, f"Waited in vain for {wanted}"
        time.sleep(0.05)
    return found


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not os.environ.get("CI"):
        pytest.importorskip("websockets", reason="websockets is not installed")
        if not program:
            pytest.skip("there is no Firefox on PATH")
    from websockets.sync.client import connect

    profile = tmp_path_factory.mktemp("firefox")
    with ExitStack() as stack:
        # Bound, so that nobody else takes the port, and never listened on.
        closed = stack.enter_context(socket.socket())
        closed.bind(("127.0.0.1", 0))
        (profile / "user.js").write_text(offline_preferences(closed.getsockname()[1]))
        # Without the first of these, a release build ignores our server for remote settings.
        switches = {"MOZ_REMOTE_SETTINGS_DEVTOOLS": "1", "MOZ_CRASHREPORTER_DISABLE": "1"}
        options = ["--headless", "--no-remote", "--remote-debugging-port=0", "--profile", profile]
        process = subprocess.Popen(
            [program, *options],
            env={"PATH": os.environ["PATH"], "HOME": str(profile), **switches},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        stack.callback(process.wait, PATIENCE)
        stack.callback(process.terminate)
        notice = profile / "WebDriverBiDiServer.json"
        server = json.loads(until(lambda: notice.exists() and notice.read_text(), "Firefox"))
        url = f"ws://127.0.0.1:{server['ws_port']}/session"
        yield Firefox(stack.enter_context(connect(url, proxy=None, max_size=None)))
