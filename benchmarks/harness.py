"""moot beside Inspect and a bare LangGraph loop: harness.py [ROUNDS] [PEER ...]

Each plays 200 episodes of 5 model calls against one server on loopback. Start-up is the same
command with one episode, and is subtracted. Rounds are interleaved, and medians are reported.
A PEER is inspect, loop or sqlite. With none named, all of them run.
"""

import math
import sys
from collections import defaultdict
from collections.abc import Callable
from statistics import median
from urllib.request import urlopen

from measuring import HERE, measure, model_server, moot_run, peer

EPISODES, CALLS, CONCURRENCY, LATENCY = 200, 5, 64, 0.2
# An episode's calls follow one another, and each harness plays CONCURRENCY episodes at a time.
LEAST = math.ceil(EPISODES / CONCURRENCY) * CALLS * LATENCY


def loop(episodes: int) -> list[object]:
    python = peer("langgraph", "langgraph", "langchain-openai", "langgraph-checkpoint-sqlite")
    return [python, HERE / "peers" / "bare_loop.py", episodes, CONCURRENCY]


def inspect(episodes: int) -> list[object]:
    python = peer("inspect", "inspect-ai", "openai")
    return [python, HERE / "peers" / "inspect_task.py", episodes, CONCURRENCY]


Command = Callable[[int], list[object]]
PEERS: dict[str, tuple[str, Command]] = {
    "loop": ("bare loop", loop),
    "sqlite": ("bare loop, SQLite", lambda n: [*loop(n), "sqlite"]),
    "inspect": ("Inspect", inspect),
}
if unknown := set(sys.argv[2:]) - PEERS.keys():
    sys.exit(f"There is no peer '{min(unknown)}'. Choose from {', '.join(PEERS)}.")
HARNESSES: dict[str, Command] = {"moot run": lambda n: moot_run(n, CONCURRENCY)}
HARNESSES.update(PEERS[name] for name in sys.argv[2:] or PEERS)


def served(server: dict[str, str]) -> int:
    with urlopen(server["OPENAI_BASE_URL"]) as answer:
        return int(answer.read())


figures: dict[str, list[tuple[float, ...]]] = defaultdict(list)
with model_server(0) as instant, model_server(LATENCY) as slow:
    for _ in range(int(sys.argv[1]) if sys.argv[1:] else 5):
        for name, command in HARNESSES.items():
            before = served(instant) + served(slow)
            start = measure(command(1), **instant)
            fast, waiting = (measure(command(EPISODES), **server) for server in (instant, slow))
            assert served(instant) + served(slow) - before == (2 * EPISODES + 1) * CALLS
            cpu = (fast.cpu - start.cpu) / ((EPISODES - 1) * CALLS) * 1000
            figures[name].append((cpu, waiting.wall - start.wall, start.wall))

medians = {name: [*map(median, zip(*rounds, strict=True))] for name, rounds in figures.items()}
print(f"| Harness | CPU a call | Wall time at {LATENCY * 1000:.0f} ms | Start-up |")
print("|---|---|---|---|")
for name, (cpu, wall, start_up) in medians.items():
    print(f"| {name} | {cpu:.1f} ms | {wall:.1f} s | {start_up:.1f} s |")
cpu, wall, _ = medians["moot run"]
print(f"\nmoot takes {wall / LEAST:.2f} times the least possible wall time, {LEAST:.1f} s.")
if "Inspect" in medians:
    print(f"A call costs {cpu / medians['Inspect'][0]:.2f} of Inspect's CPU.")
