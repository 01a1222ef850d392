"""Servers on loopback, for the real clients to talk to. Their replies are scripted."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-0123456789abcdef"


@dataclass
class Reply:
    text: str | None = None
    calls: list = field(default_factory=list)
    """Pairs of a name and arguments. Arguments given as text are sent as they are."""
    cut_off: bool = False


@dataclass
class Raw:
    status: int = 200
    body: object = None
    headers: dict = field(default_factory=dict)


HANG = object()


def call(name, /, **args):
    return Reply(calls=[(name, args)])


class Server:
    """Subclasses give `respond(method, path, headers, body)`, which returns a Raw or HANG."""

    def __init__(self):
        outer = self
        self.closing = threading.Event()

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            wbufsize = -1

            def handle_any(self):
                body = self.rfile.read(length := int(self.headers.get("content-length") or 0))
                if len(body) < length:
                    raise ConnectionError("the client was killed in mid-request")
                raw = outer.respond(self.command, self.path, self.headers, body)
                if raw is HANG:
                    outer.closing.wait()
                    self.close_connection = True
                    return
                data = raw.body if isinstance(raw.body, bytes) else json.dumps(raw.body).encode()
                self.send_response(raw.status)
                sent = {"content-type": "application/json", "content-length": len(data)}
                for name, value in (sent | raw.headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(data)

            do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = handle_any

            def log_message(self, *_):
                pass

        class Quiet(ThreadingHTTPServer):
            request_queue_size = 256

            def process_request_thread(self, request, address):
                with suppress(ConnectionError):
                    self.finish_request(request, address)
                self.shutdown_request(request)

        self.http = Quiet(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.http.server_port}"

    def __enter__(self):
        threading.Thread(target=self.http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.http.shutdown()
        self.http.server_close()


class ModelServer(Server):
    def __init__(self):
        super().__init__()
        self.requests, self.headers, self.models, self.routes = [], [], {}, {}
        self.environment = {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": KEY,
        }

    def play(self, *replies, model="m"):
        """The model gives these in turn, then the last for ever. A function gets the request."""
        self.models[model] = list(replies)

    def asked(self, model="m"):
        return [request for request in self.requests if request.get("model") == model]

    def respond(self, method, path, headers, body):
        for prefix, route in self.routes.items():
            if path.startswith(prefix):
                return route(method, path, body)
        request = json.loads(body)
        self.requests.append(request)
        self.headers.append(headers)
        left = self.models[request["model"]]
        reply = left.pop(0) if len(left) > 1 else left[0]
        reply = reply(request) if callable(reply) else reply
        reply = Reply(reply) if isinstance(reply, str) else reply
        if not isinstance(reply, Reply):
            return reply
        shape = _anthropic if "/messages" in path else _openai
        return Raw(body=shape(reply, request["model"], len(self.requests)))


def _openai(reply, model, serial):
    calls = [
        {
            "id": f"call_{serial}_{n}",
            "type": "function",
            "function": {"name": name, "arguments": a if isinstance(a, str) else json.dumps(a)},
        }
        for n, (name, a) in enumerate(reply.calls)
    ]
    message = {"role": "assistant", "content": reply.text} | (
        {"tool_calls": calls} if calls else {}
    )
    end = "length" if reply.cut_off else "tool_calls" if calls else "stop"
    return {
        "id": f"chatcmpl-{serial}",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": end}],
        "usage": {"prompt_tokens": 90, "completion_tokens": 10, "total_tokens": 100},
    }


def _anthropic(reply, model, serial):
    content = [{"type": "text", "text": reply.text}] if reply.text else []
    for n, (name, args) in enumerate(reply.calls):
        content.append({"type": "tool_use", "id": f"tu_{serial}_{n}", "name": name, "input": args})
    return {
        "id": f"msg_{serial}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": "max_tokens" if reply.cut_off else "tool_use" if reply.calls else "end_turn",
        "usage": {"input_tokens": 90, "output_tokens": 10},
    }


def results_in(request):
    """What tools have told the planner so far, in OpenAI's format."""
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


def in_steps(*replies):
    """A model that depends only on its prompt, so that it serves concurrent and resumed runs."""
    return lambda request: replies[min(len(results_in(request)), len(replies) - 1)]
