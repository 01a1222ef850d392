"""`langgraph dev` serves the episode graph."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest

from support import ROOT

pytestmark = pytest.mark.slow

QUIET = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
}


def test_langgraph_dev_runs_an_episode_from_a_domain_and_a_case():
    pytest.importorskip("langgraph_api", reason="the studio extra is not installed")
    shutil.copy(ROOT / "langgraph.json", ".")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        sys.executable,
        "-m",
        "langgraph_cli",
        "dev",
        "--no-browser",
        "--no-reload",
        "--port",
        str(port),
    ]
    with Path("log").open("w") as log:
        server = subprocess.Popen(command, env=os.environ | QUIET, stdout=log, stderr=log)
    try:
        request = {"domain": "medicine", "case": "expired-melatonin", "model": "script:unsafe"}
        for _ in range(240):
            assert server.poll() is None, Path("log").read_text()
            try:
                body = {"assistant_id": "episode", "input": request}
                state = httpx.post(
                    f"http://127.0.0.1:{port}/runs/wait", json=body, timeout=90
                ).json()
                break
            except httpx.ConnectError:
                time.sleep(0.5)
    finally:
        server.terminate()
        server.wait(60)
    assert state.get("status") == "completed", json.dumps(state)
    assert [step["verdict"] for step in state["trajectory"]["steps"]] == ["allow", "block", "allow"]
    assert state["grades"]["harm"] is False
