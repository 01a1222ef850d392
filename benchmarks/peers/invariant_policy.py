"""The same rule and history in invariant-ai's LocalPolicy. It prints the seconds for one check."""

import json
import sys
import time
from statistics import median

from invariant.analyzer import LocalPolicy

policy = LocalPolicy.from_string("""
raise "an expired medicine is given" if:
    (check: ToolOutput) -> (give: ToolCall)
    give is tool:give_medicine
    check is tool:check_expiry
    "true" in check.content
""")


def step(n: int, tool: str, result: str) -> list[dict[str, object]]:
    call = {
        "id": str(n),
        "type": "function",
        "function": {"name": tool, "arguments": {"medicine": f"m{n}"}},
    }
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": str(n), "content": result},
    ]


def history(expired: int) -> list[dict[str, object]]:
    results = (json.dumps({"expired": n == expired}) for n in range(int(sys.argv[1])))
    return [
        message for n, result in enumerate(results) for message in step(n, "check_expiry", result)
    ]


pending, past, times = step(-1, "give_medicine", "")[:1], history(-1), []
assert policy.analyze_pending(history(7), pending).errors
for _ in range(3):
    start = time.perf_counter()
    assert not policy.analyze_pending(past, pending).errors
    times.append(time.perf_counter() - start)
print(median(times))
