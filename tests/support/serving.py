"""`moot serve` for tests: in this process behind an HTTP client, or as the real command."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

AGENT_TOKEN, APPROVER_TOKEN = "the-agents-token", "the-approvers-token"
AS_AGENT = {"Authorization": f"Bearer {AGENT_TOKEN}"}
AS_APPROVER = {"Authorization": f"Bearer {APPROVER_TOKEN}"}


@contextmanager
def serving(constitution, *, token=AGENT_TOKEN, approver_token=APPROVER_TOKEN, **keywords):
    """A client that sends the agent's token. For questions, pass `headers=AS_APPROVER`.

    The keywords are an Inspector's, `question_wait` and `keep`. `client.inspector` is that one.
    """
    from starlette.testclient import TestClient

    from moot.guard.served import ServedInspector
    from moot.server.access import Tokens
    from moot.server.app import create_app

    inspector = ServedInspector(constitution, **keywords)
    app = create_app(inspector, Tokens(token, approver_token))
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    with TestClient(app, base_url="http://127.0.0.1", headers=headers) as client:
        client.inspector = inspector
        yield client


@contextmanager
def real_server(*arguments):
    """A client of the command, with both tokens set. `client.process` is the server."""
    tokens = {"MOOT_TOKEN": AGENT_TOKEN, "MOOT_APPROVER_TOKEN": APPROVER_TOKEN}
    command = [sys.executable, "-m", "moot", "serve", *map(str, arguments), "--port", "0"]
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(command, env=os.environ | tokens, stderr=log) as process,
    ):
        try:
            while " at http" not in (said := Path(log.name).read_text()) or said[-1] != "\n":
                assert process.poll() is None, said
                time.sleep(0.05)
            url = said.partition("Serving ")[2].partition(" at ")[2].split()[0]
            with httpx.Client(
                base_url=url, headers=AS_AGENT, timeout=60, trust_env=False
            ) as client:
                client.process, client.log = process, Path(log.name)
                assert client.get("/healthz").status_code == 200
                yield client
        finally:
            process.kill()
