"""Downloads from a Hub on loopback. Its client reads HF_ENDPOINT on import, hence subprocesses."""

import hashlib
import os
import shutil
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import numpy as np
import pytest

CLIENT = """
import logging, sys
from moot.errors import InputError
from moot.models.embedded.install import install

logging.getLogger("moot").addHandler(logging.StreamHandler(sys.stdout))
logging.getLogger("moot").setLevel(logging.INFO)
try:
    install(sys.argv[1])
    print("installed")
except InputError as error:
    print("refused:", error)
"""
CHAT = """
import sys
from moot.models.embedded.chat import EmbeddedChatModel

reply = EmbeddedChatModel(source=sys.argv[1], max_tokens=3).invoke("Go.")
print("tokens:", reply.usage_metadata["output_tokens"])
"""


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.command, self.path))
        name = self.path.removeprefix("/test/tiny/resolve/").partition("/")[2]
        file = self.server.folder / name
        known = self.path.startswith("/test/tiny/")
        body = file.read_bytes() if known and file.is_file() else b""
        self.send_response(200 if body else 404)
        if not body:
            self.send_header("X-Error-Code", "EntryNotFound" if known else "RepoNotFound")
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        body = self.do_HEAD()
        if self.server.stalls and self.path.endswith(".safetensors"):
            self.wfile.write(body[:-1000])
            self.server.stalled.set()
            self.server.closing.wait()
        else:
            self.wfile.write(body)

    def log_message(self, *args):
        pass


class Hub(ThreadingHTTPServer):
    """Serves a folder as the repo test/tiny."""

    def __init__(self, folder, home):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.home = folder, home
        self.requests = []
        self.stalls, self.stalled, self.closing = False, Event(), Event()

    def start_client(self, repo="test/tiny", script=CLIENT):
        env = {k: v for k, v in os.environ.items() if not k.startswith(("HF_", "HUGGING"))} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}",
            "HF_HOME": str(self.home),
            "no_proxy": "127.0.0.1",
        }
        command = [sys.executable, "-c", script, repo]
        return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True)

    def run_client(self, **options):
        return self.start_client(**options).communicate()[0]


@pytest.fixture
def hub(tiny, tmp_path):
    with Hub(tiny.folder, tmp_path / "huggingface") as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.mark.slow
def test_a_download_is_announced_survives_a_kill_and_happens_once(hub, tiny, cache):
    tiny.weights["unused"] = np.zeros(3_000_000)
    tiny.save_weights()
    hub.stalls = True
    client = hub.start_client()
    stalled = hub.stalled.wait(60)
    client.kill()
    assert stalled
    assert f"Downloading test/tiny (12 MB) to {hub.home}" in client.communicate()[0]
    assert not list(hub.home.rglob("model.safetensors"))
    assert not [path for path in cache.iterdir() if path.is_dir()]

    hub.stalls = False
    assert "installed" in hub.run_client()

    hub.requests.clear()
    assert hub.run_client(script=CHAT) == "tokens: 3\n"
    assert hub.requests == []


@pytest.mark.slow
def test_cached_shards_are_converted_again_without_a_request(hub, tiny, cache):
    (tiny.folder / "model.safetensors").unlink()
    tiny.save_weights(shards=2)
    assert "installed" in hub.run_client()
    shutil.rmtree(cache)
    hub.requests.clear()
    assert "installed" in hub.run_client()
    assert hub.requests == []


def test_an_unsupported_model_is_refused_before_its_weights_are_fetched(hub, tiny):
    tiny.write("config.json", tiny.config | {"model_type": "gpt2"})
    assert "refused: test/tiny: moot cannot run this model" in hub.run_client()
    assert not [path for _, path in hub.requests if "safetensors" in path]


def test_an_unknown_repo_is_explained(hub):
    output = hub.run_client(repo="test/typo")
    assert output.startswith("refused: test/typo: is not a folder, and could not be downloaded")
    assert "404" in output
    assert "Check the name" in output
