"""A real PostgreSQL server on loopback, started from the programs that the machine has."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import pytest


def programs():
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    return Path(found).resolve().parent if found else None


@dataclass
class Postgres:
    folder: Path
    port: int

    def run(self, program, *args):
        user = {"user": "nobody"} if os.geteuid() == 0 else {}  # it refuses to run as root
        command = [programs() / program, "-D", self.folder / "data", *args]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=self.folder, **user)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder}"
        self.run("pg_ctl", "-w", "-o", options, "-l", self.folder / "log", "start")

    def stop(self):
        self.run("pg_ctl", "-w", "-m", "fast", "stop")

    def new_database(self):
        import psycopg

        url, name = f"postgresql://moot@127.0.0.1:{self.port}/", f"d{uuid4().hex}"
        with psycopg.connect(url + "postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return url + name


@contextmanager
def running():
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        server = Postgres(Path(folder), probe.getsockname()[1])
        probe.close()
        if os.geteuid() == 0:
            shutil.chown(folder, "nobody")
        server.run("initdb", "-U", "moot", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        server.start()
        try:
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def postgres():
    if not programs() and not os.environ.get("CI"):
        pytest.skip("PostgreSQL is not installed")
    with running() as server:
        yield server
