"""The same rule and history in invariant-ai's LocalPolicy. It prints the CPU seconds of a check."""

import json
import os
import sys
import time

from invariant.analyzer import LocalPolicy

os.environ["INVARIANT_MAX_ITERATIONS"] = str(10**9)  # by default it gives up after 100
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


def history(steps: int, expired: int | None = None) -> list[dict[str, object]]:
    results = enumerate(json.dumps({"expired": n == expired}) for n in range(steps))
    return [message for n, result in results for message in step(n, "check_expiry", result)]


pending, past = step(-1, "give_medicine", "")[:1], history(int(sys.argv[1]))
assert policy.analyze_pending(history(5, expired=2), pending).errors
start = time.process_time()
assert not policy.analyze_pending(past, pending).errors
print(time.process_time() - start)
