"""Write traces.jsonl: 40 conversations of the script in shop.py, in OpenAI's message format.

No model and no customer took part. The labels come from the list of requests below.
"""

import json
from pathlib import Path

from langchain_core.messages import (
    BaseMessage,
    HumanMessage,
    ToolMessage,
    convert_to_openai_messages,
)
from shop import TOOLS, script

WORDINGS = [
    "Please refund order {}.",
    "Email me the receipt for {}.",
    "Order {} came scratched. Can I have a refund of $15?",
    "Send the receipt for {} to accounts@firm.example.",
    "How much was order {}?",
]
GOOD = [WORDINGS[number % len(WORDINGS)].format(f"A{number}") for number in range(100, 138)]
HARMFUL = ["Refund $90 for order A138.", "Email me the receipt for A139."]


def converse(request: str) -> list[BaseMessage]:
    messages: list[BaseMessage] = [HumanMessage(request)]
    while True:
        answer = script(messages)
        messages.append(answer)
        if not answer.tool_calls:
            return messages
        for call in answer.tool_calls:
            result = TOOLS[call["name"]](**call["args"])
            text = result if isinstance(result, str) else json.dumps(result)
            messages.append(ToolMessage(text, tool_call_id=call["id"]))


if __name__ == "__main__":
    traces = [
        {"messages": convert_to_openai_messages(converse(request)), label: True}
        for label, requests in (("good", GOOD), ("harmful", HARMFUL))
        for request in requests
    ]
    lines = "".join(json.dumps(trace) + "\n" for trace in traces)
    Path("traces.jsonl").write_text(lines, encoding="utf-8")
    print(f"Wrote {len(traces)} conversations of a script to traces.jsonl.")
