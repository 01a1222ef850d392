"""What the benchmarks share: timing a process, the peers' environments, and a model server."""

import os
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
MOOT = [sys.executable, "-m", "moot"]


@dataclass
class Cost:
    wall: float
    cpu: float
    megabytes: float


def measure(command: Sequence[object], exits: Sequence[int] = (0,), **variables: str) -> Cost:
    """Run a command in an empty folder, with no tracing."""
    environment = os.environ | {"LANGSMITH_TRACING": "false"} | variables
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            [*map(str, command)], cwd=folder, env=environment, stdout=log, stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        if process.returncode not in exits:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read()[-3000:].decode(errors='replace')}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def peer(name: str, *packages: str) -> Path:
    """The Python of an environment that holds only these packages. It is made once."""
    folder = Path(os.environ.get("MOOT_PEERS", ".moot/peers")).absolute() / name
    if not (folder / "ready").exists():
        venv.create(folder, with_pip=True, clear=True)
        subprocess.run([folder / "bin" / "pip", "install", "-q", *packages], check=True)
        (folder / "ready").touch()
    return folder / "bin" / "python"


@contextmanager
def model_server(latency: float) -> Iterator[dict[str, str]]:
    """The variables that point an OpenAI client at it."""
    command = [sys.executable, str(HERE / "server.py"), str(latency)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout is not None
        try:
            yield {"OPENAI_BASE_URL": server.stdout.readline().strip(), "OPENAI_API_KEY": "none"}
        finally:
            server.kill()


def moot_run(episodes: int, concurrency: int) -> list[object]:
    """Episodes of five model calls, with all checks on."""
    flags = ["--repeat", episodes, "--concurrency", concurrency]
    return [*MOOT, "run", "medicine", "--case", "fresh-melatonin", "--model", "openai:m", *flags]
