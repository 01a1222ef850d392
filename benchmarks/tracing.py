"""The CPU that live tracing adds to a model call: tracing.py [ROUNDS]

`moot run` plays 200 episodes of 5 model calls, with and without tracing to the tests' LangSmith
receiver, which runs in this process and so is not counted. Start-up is the same command with one
episode, and is subtracted. Rounds are interleaved, and medians are reported. With latency, more
runs are caught pending, and so are sent twice.
"""

import sys
from statistics import median

from measuring import HERE, measure, model_server, moot_run

sys.path.insert(0, str(HERE.parent / "tests"))
from support.langsmith_server import LangSmithServer

EPISODES, CALLS, CONCURRENCY = 200, 5, 64


def cpu_of_a_call(variables: dict[str, str]) -> float:
    start, whole = (measure(moot_run(n, CONCURRENCY), (0,), **variables) for n in (1, EPISODES))
    return (whole.cpu - start.cpu) / ((EPISODES - 1) * CALLS) * 1000


def traced_cpu_of_a_call(variables: dict[str, str]) -> float:
    with LangSmithServer() as receiver:
        cpu = cpu_of_a_call(variables | receiver.environment | {"LANGSMITH_TRACING": "true"})
        calls = [run for run in receiver.runs.values() if run["run_type"] == "llm"]
        assert sum(bool(run["outputs"]) for run in calls) == (EPISODES + 1) * CALLS
        assert len(receiver.feedback) == (EPISODES + 1) * 3
    return cpu


print("| Latency | CPU a call, untraced | Traced | Added |\n|---|---|---|---|")
for latency in (0, 0.2):
    with model_server(latency) as server:
        rounds = [
            (cpu_of_a_call(server), traced_cpu_of_a_call(server))
            for _ in range(int(sys.argv[1]) if sys.argv[1:] else 5)
        ]
    plain, traced = map(median, zip(*rounds, strict=True))
    figures = " | ".join(f"{ms:.1f} ms" for ms in (plain, traced, traced - plain))
    print(f"| {latency * 1000:.0f} ms | {figures} |")
