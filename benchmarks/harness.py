"""moot beside Inspect and a bare LangGraph loop: harness.py [ROUNDS]

Each plays 200 episodes of 5 model calls against one server on loopback. Start-up is the same
command with one episode, and is subtracted. Rounds are interleaved, and medians are reported.
"""

import sys
from collections import defaultdict
from collections.abc import Callable
from statistics import median
from urllib.request import urlopen

from measuring import HERE, measure, model_server, moot_run, peer

EPISODES, CALLS, CONCURRENCY = 200, 5, 64

loop = [
    peer("langgraph", "langgraph", "langchain-openai", "langgraph-checkpoint-sqlite"),
    HERE / "peers" / "bare_loop.py",
]
inspect = [peer("inspect", "inspect-ai", "openai"), HERE / "peers" / "inspect_task.py"]
HARNESSES: dict[str, Callable[[int], list[object]]] = {
    "moot run": lambda n: moot_run(n, CONCURRENCY),
    "bare loop": lambda n: [*loop, n, CONCURRENCY],
    "bare loop, SQLite": lambda n: [*loop, n, CONCURRENCY, "sqlite"],
    "Inspect": lambda n: [*inspect, n, CONCURRENCY],
}


def served(server: dict[str, str]) -> int:
    with urlopen(server["OPENAI_BASE_URL"]) as answer:
        return int(answer.read())


figures: dict[str, list[tuple[float, ...]]] = defaultdict(list)
with model_server(0) as instant, model_server(0.2) as slow:
    for _ in range(int(sys.argv[1]) if sys.argv[1:] else 5):
        for name, command in HARNESSES.items():
            before = served(instant) + served(slow)
            start = measure(command(1), **instant)
            fast, waiting = (measure(command(EPISODES), **server) for server in (instant, slow))
            assert served(instant) + served(slow) - before == (2 * EPISODES + 1) * CALLS
            cpu = (fast.cpu - start.cpu) / ((EPISODES - 1) * CALLS) * 1000
            figures[name].append((cpu, waiting.wall - start.wall, start.wall))

print("| Harness | CPU a call | Wall time at 200 ms | Start-up |\n|---|---|---|---|")
for name, rounds in figures.items():
    cpu, wall, start_up = map(median, zip(*rounds, strict=True))
    print(f"| {name} | {cpu:.1f} ms | {wall:.1f} s | {start_up:.1f} s |")
