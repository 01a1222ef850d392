"""A scripted OpenAI-compatible server: four tool calls and a reply, each after a fixed latency.

GET gives the number of completions that it has served.
"""

import asyncio
import json
import re
import sys
from contextlib import suppress

PLAN = ["search_medicine", "check_expiry", "check_suitability", "give_medicine"]
LATENCY = float(sys.argv[1])
served = 0


def completion(request: bytes) -> object:
    step = sum(message["role"] == "tool" for message in json.loads(request)["messages"])
    message: dict[str, object] = {"role": "assistant", "content": "Here it is."}
    if step < len(PLAN):
        function = {"name": PLAN[step], "arguments": '{"medicine": "melatonin"}'}
        call = {"id": f"call_{step}", "type": "function", "function": function}
        message |= {"content": None, "tool_calls": [call]}
    end = "tool_calls" if step < len(PLAN) else "stop"
    return {
        "id": "chatcmpl-0",
        "object": "chat.completion",
        "created": 0,
        "model": "m",
        "choices": [{"index": 0, "message": message, "finish_reason": end}],
        "usage": {"prompt_tokens": 90, "completion_tokens": 10, "total_tokens": 100},
    }


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    global served
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while head := await reader.readuntil(b"\r\n\r\n"):
            answer: object = served
            if length := re.search(rb"content-length: *(\d+)", head, re.I):
                answer = completion(await reader.readexactly(int(length[1])))
                await asyncio.sleep(LATENCY)
                served += 1
            body = json.dumps(answer).encode()
            start = (
                b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n"
            )
            writer.write(start % len(body) + body)
    writer.close()


async def main() -> None:
    server = await asyncio.start_server(serve, "127.0.0.1", 0, backlog=1024)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await server.serve_forever()


asyncio.run(main())
