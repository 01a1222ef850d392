"""`moot serve` on SQLite, under the twelve rules of `support`.

Name `rate`, `latency`, `kill`, `memory` or `unstored` to run only that. It reads /proc, so it needs
Linux. The load comes from this process, over plain sockets, so that it takes little of the CPU.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from statistics import quantiles
from typing import Any

from measuring import MOOT

SECONDS, CLIENTS, STEADY_RATE, CONVERSATIONS, UNSTORED = 10, 16, 250, 100_000, 20_000
WAVES, CAP = 8, 1_000_000
COUNTED = f"""
name: counted
regulations:
  - {{id: cap, text: Cap., tools: [pay], limit: {{sum: args.amount, max: {CAP}, shared: true}}}}
"""
Request = tuple[str, dict[str, Any]]


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    port: int

    @property
    def cpu(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    @property
    def megabytes(self) -> float:
        pages = int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


@contextmanager
def started(folder: str, *arguments: str) -> Iterator[Server]:
    log, command = Path(folder, "log"), [*MOOT, "serve", *arguments, "--port", "0"]
    environment = os.environ | {"MOOT_TOKEN": "benchmark"}
    with (
        log.open("w") as file,
        subprocess.Popen(command, cwd=folder, env=environment, stderr=file) as process,
    ):
        try:
            while " at http" not in (said := log.read_text()) or not said.endswith("\n"):
                assert process.poll() is None, said
                time.sleep(0.1)
            yield Server(process, int(said.rpartition(":")[2]))
        finally:
            process.kill()


@dataclass
class Client:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    async def post(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        data = json.dumps(body)
        self.writer.write(
            f"POST /v1/conversations/{path} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
            "Authorization: Bearer benchmark\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(data)}\r\n\r\n{data}".encode()
        )
        head = await self.reader.readuntil(b"\r\n\r\n")
        length = int(head.partition(b"content-length: ")[2].partition(b"\r")[0])
        answer: dict[str, Any] = json.loads(await self.reader.readexactly(length))
        assert head.startswith(b"HTTP/1.1 200"), answer
        return answer


@asynccontextmanager
async def connected(server: Server) -> AsyncIterator[list[Client]]:
    opening = (asyncio.open_connection("127.0.0.1", server.port) for _ in range(CLIENTS))
    clients = [Client(*streams) for streams in await asyncio.gather(*opening)]
    try:
        yield clients
    finally:
        for client in clients:
            client.writer.close()


def conversation(n: int) -> list[Request]:
    """A whole refund: five reviews, all allowed, and the six requests that go with them."""
    order, email = {"order_id": f"a{n}"}, f"c{n}@mail.example"
    found = {"customer_id": f"c{n}", "status": "delivered", "paid": 80, "refunded": 0}
    found["delivered_on"] = datetime.now(UTC).date().isoformat()
    return [
        (f"t{n}", {"context": {"customer": f"c{n}", "email": email, "role": "customer"}}),
        (f"t{n}/user", {"text": f"Refund order a{n}."}),
        (f"t{n}/review", {"id": "1", "name": "get_order", "args": order}),
        (f"t{n}/result", {"id": "1", "result": found}),
        (f"t{n}/reply", {"text": f"Shall I refund $80 on order a{n}?"}),
        (f"t{n}/user", {"text": "Yes."}),
        (f"t{n}/review", {"id": "2", "name": "refund", "args": order | {"amount": 80}}),
        (f"t{n}/result", {"id": "2", "result": "Done."}),
        (f"t{n}/review", {"id": "3", "name": "send_email", "args": {"to": email, "body": "Done."}}),
        (f"t{n}/result", {"id": "3", "result": "Sent."}),
        (f"t{n}/reply", {"text": "I have refunded it."}),
    ]


def is_review(request: Request) -> bool:
    return request[0].endswith(("/review", "/reply"))


async def send_all(clients: list[Client], requests: list[Request], rate: float = 0) -> list[float]:
    """With a `rate`, each request's time runs from when it was due, so a stall is not hidden."""
    times, numbered, start = list[float](), enumerate(requests), time.perf_counter()

    async def send(client: Client) -> None:
        for n, request in numbered:
            due = start + n / rate if rate else time.perf_counter()
            if rate:
                await asyncio.sleep(due - time.perf_counter())
            assert (await client.post(*request)).get("allowed", True), request
            times.append(time.perf_counter() - due)

    await asyncio.gather(*map(send, clients))
    return times


async def in_waves(server: Server, rate: float = 0) -> tuple[list[float], float, float]:
    """100 conversations go step by step together. Only the reviews are timed, and the other
    requests are sent between them. It gives their times, and the seconds of wall and of CPU."""
    times, wall, cpu = list[float](), 0.0, 0.0
    async with connected(server) as clients:
        for wave in range(WAVES + 1):
            for step in zip(*(conversation(wave * 100 + n) for n in range(100)), strict=True):
                if not is_review(step[0]) or wave == 0:  # the first wave warms it up
                    await send_all(clients, list(step))
                    continue
                used, start = server.cpu, time.perf_counter()
                times += await send_all(clients, list(step), rate)
                wall, cpu = wall + time.perf_counter() - start, cpu + server.cpu - used
    return times, wall, cpu


async def whole_conversations(server: Server) -> None:
    numbers, reviews = count(1_000_000), 0
    start, used = time.perf_counter(), server.cpu

    async def talk(client: Client) -> None:
        nonlocal reviews
        while time.perf_counter() < start + SECONDS:
            for request in conversation(next(numbers)):
                assert (await client.post(*request)).get("allowed", True), request
                reviews += is_review(request)

    async with connected(server) as clients:
        await asyncio.gather(*map(talk, clients))
    print(
        f"  with the contexts, words and results (11 requests to 5 reviews): "
        f"{reviews / (time.perf_counter() - start):,.0f} reviews a second, "
        f"{(server.cpu - used) / reviews * 1e3:.2f} ms of CPU each"
    )


def rate() -> None:
    for audit in ([], ["--audit", "audit.jsonl"]):
        with (
            tempfile.TemporaryDirectory() as folder,
            started(folder, "support", "--store", "s.sqlite", *audit) as server,
        ):
            times, wall, cpu = asyncio.run(in_waves(server))
            print(
                f"rate{', with an audit log' if audit else ''}: {len(times) / wall:,.0f} reviews a "
                f"second, {cpu / len(times) * 1e3:.2f} ms of the server's CPU each"
            )
            if not audit:
                asyncio.run(whole_conversations(server))


def latency() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        started(folder, "support", "--store", "s.sqlite") as server,
    ):
        times, *_ = asyncio.run(in_waves(server, STEADY_RATE))
    cuts = [seconds * 1e3 for seconds in quantiles(times, n=100)]
    print(
        f"latency of {len(times):,} reviews at {STEADY_RATE} a second: median {cuts[49]:.1f} ms, "
        f"p99 {cuts[98]:.1f} ms, slowest {max(times) * 1e3:.1f} ms"
    )


def kill() -> None:
    """Each call pays 1. After the restart, paying what would be left if one were lost must fail."""
    allowed = 0

    def payment(amount: int) -> dict[str, Any]:
        return {"name": "pay", "args": {"amount": amount}}

    async def pay(server: Server, client: Client, n: int) -> None:
        nonlocal allowed
        with suppress(OSError, asyncio.IncompleteReadError):
            while (await client.post(f"t{n}/review", payment(1)))["allowed"]:
                allowed += 1
                if allowed == 2000:
                    server.process.kill()

    async def load(server: Server) -> None:
        async with connected(server) as clients:
            await asyncio.gather(*(pay(server, client, n) for n, client in enumerate(clients)))

    async def one_too_many(server: Server) -> dict[str, Any]:
        async with connected(server) as (client, *_):
            return await client.post("after/review", payment(CAP - allowed + 1))

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "counted.yaml").write_text(COUNTED)
        with started(folder, "counted.yaml", "--store", "s.sqlite") as server:
            asyncio.run(load(server))
        with started(folder, "counted.yaml", "--store", "s.sqlite") as server:
            decision = asyncio.run(one_too_many(server))
    assert decision["verdict"] == "block", "an allowed call is missing from the count"
    print(
        f"kill -9: {allowed:,} were allowed, and none is missing: {decision['findings'][0]['why']}"
    )


def growth(label: str, conversations: int, *flags: str) -> None:
    """Each conversation has one review, which the rules allow."""
    sizes, part = [], conversations // 10

    async def load(server: Server) -> None:
        async with connected(server) as clients:
            for start in range(0, conversations, part):
                await send_all(clients, [conversation(n)[2] for n in range(start, start + part)])
                sizes.append(server.megabytes)

    with tempfile.TemporaryDirectory() as folder, started(folder, "support", *flags) as server:
        asyncio.run(load(server))
    each = (sizes[-1] - sizes[0]) * 1e6 / (conversations - part)
    print(
        f"memory, {label}, after each {part:,} conversations: "
        f"{' '.join(f'{size:.0f}' for size in sizes)} MB ({each:,.0f} bytes a conversation)"
    )


def memory() -> None:
    growth("on SQLite", CONVERSATIONS, "--store", "s.sqlite")


def unstored() -> None:
    growth("with no store", UNSTORED)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rate, latency, kill, memory, unstored)}
    for part in sys.argv[1:] or parts:
        parts[part]()
