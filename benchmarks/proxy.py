"""What `moot proxy` adds to a call: python benchmarks/proxy.py [CALLS]

A real client calls the same server bare and through the proxy, in turn, over standard input and
output. The proxy's CPU is read from /proc, so that figure needs Linux.
"""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.server.mcpserver import MCPServer
from measuring import MOOT

SERVER = [sys.executable, __file__, "--serve"]
WARM_UP = 50
RULES = """\
name: payments
regulations:
  - {id: small, text: Pay at most 100 at once., tools: [pay], require: args.amount <= 100}
  - {id: total, text: Pay at most a million., tools: [pay], limit: {sum: args.amount, max: 1000000}}
"""


def serve() -> None:
    server = MCPServer("payments", log_level="CRITICAL")

    @server.tool()
    async def pay(to: str, amount: int) -> dict[str, int]:
        return {"paid": amount}

    server.run()


def client(command: list[str], mode: str) -> Client:
    return Client(StdioServerParameters(command=command[0], args=command[1:]), mode=mode)


def cpu_of_proxy() -> float:
    """In seconds, with all its threads and without its server."""
    for child in Path(f"/proc/self/task/{os.getpid()}/children").read_text().split():
        if b"\0proxy\0" in Path(f"/proc/{child}/cmdline").read_bytes():
            fields = Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()
            return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    raise RuntimeError("the proxy is not running")


async def milliseconds(through: Client) -> float:
    start = time.perf_counter()
    result = await through.call_tool("pay", {"to": "ann", "amount": 1})
    took = time.perf_counter() - start
    assert result.structured_content == {"paid": 1}, result
    return took * 1000


async def compare(label: str, flags: list[str], mode: str, calls: int) -> None:
    command = [*MOOT, "proxy", *flags, "--", *SERVER]
    async with client(SERVER, mode) as bare, client(command, mode) as proxied:
        for _ in range(WARM_UP):
            await milliseconds(bare), await milliseconds(proxied)
        before = cpu_of_proxy()
        pairs = [(await milliseconds(bare), await milliseconds(proxied)) for _ in range(calls)]
        cpu = (cpu_of_proxy() - before) / calls * 1000
        version = proxied.protocol_version
    alone, guarded = (statistics.median(times) for times in zip(*pairs, strict=True))
    print(
        f"{label:<16} {version}: bare {alone:.2f} ms, proxied {guarded:.2f} ms, "
        f"added {guarded - alone:.2f} ms; the proxy's CPU {cpu:.2f} ms a call"
    )


async def main(calls: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(rules := f"{folder}/rules.yaml").write_text(RULES)
        await compare("In memory", [rules], "legacy", calls)
        await compare("In memory", [rules], "auto", calls)
        await compare("An audit log", [rules, "--audit", f"{folder}/audit.jsonl"], "auto", calls)
        await compare("SQLite", [rules, "--store", f"{folder}/store.sqlite"], "auto", calls)


if __name__ == "__main__":
    if sys.argv[1:] == ["--serve"]:
        serve()
    else:
        asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 1000))
