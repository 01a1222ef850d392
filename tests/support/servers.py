"""Servers on loopback, for the real clients to talk to. Their replies are scripted."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from support.provider_rules import Request

KEY = "sk-test-0123456789abcdef"


@dataclass
class Reply:
    text: str | None = None
    calls: list = field(default_factory=list)
    """Pairs of a name and arguments. Arguments given as text are sent as they are."""
    cut_off: bool = False
    reasoning: str = ""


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
    """OpenAI's two APIs and Anthropic's. A request that breaks one of `provider_rules` gets a 400,
    and fails the test when the server closes, unless the test has waived that rule."""

    def __init__(self):
        super().__init__()
        self.requests, self.headers, self.models, self.routes = [], [], {}, {}
        self.waived, self.refused, self.issued = set(), [], {}
        self._serials = count(1)
        self.environment = {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": KEY,
        }

    def __exit__(self, *error):
        super().__exit__(*error)
        assert not self.refused, "a real server would have refused a request"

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
        read = Request(protocol := path.rpartition("/")[2].replace("completions", "chat"), request)
        for rule, refusal in read.faults(self.issued):
            if rule not in self.waived:
                self.refused.append(refusal)
                return Raw(400, {"error": {"type": "invalid_request_error", "message": refusal}})
        left = self.models[request["model"]]
        reply = left.pop(0) if len(left) > 1 else left[0]
        reply = reply(request) if callable(reply) else reply
        reply = Reply(reply) if isinstance(reply, str) else reply
        if not isinstance(reply, Reply):
            return reply
        serial, signature = next(self._serials), read.signature()
        ids = [f"call_{serial}_{n}" for n in range(len(reply.calls))]
        self.issued |= dict.fromkeys(ids, signature)
        shape = {"chat": _chat, "messages": _messages, "responses": _responses}[protocol]
        about = {"id": f"reply_{serial}", "model": request["model"]}
        return Raw(body=about | shape(reply, ids, signature))


def _functions(reply):
    return [
        {"name": name, "arguments": args if isinstance(args, str) else json.dumps(args)}
        for name, args in reply.calls
    ]


def _chat(reply, ids, signature):
    signed = {"extra_content": {"google": {"thought_signature": signature}}}
    calls = [
        {"id": name, "type": "function", "function": function} | signed
        for name, function in zip(ids, _functions(reply), strict=True)
    ]
    message = {"role": "assistant", "content": reply.text}
    message |= {"tool_calls": calls} if calls else signed
    message |= {"reasoning_content": reply.reasoning} if reply.reasoning else {}
    end = "length" if reply.cut_off else "tool_calls" if calls else "stop"
    return {
        "object": "chat.completion",
        "created": 0,
        "choices": [{"index": 0, "message": message, "finish_reason": end}],
        "usage": {"prompt_tokens": 90, "completion_tokens": 10, "total_tokens": 100},
    }


def _messages(reply, ids, signature):
    content = [{"type": "thinking", "thinking": reply.reasoning, "signature": signature}]
    content += [{"type": "text", "text": reply.text}] if reply.text else []
    for call_id, (name, args) in zip(ids, reply.calls, strict=True):
        content.append({"type": "tool_use", "id": call_id, "name": name, "input": args})
    return {
        "type": "message",
        "role": "assistant",
        "content": content,
        "stop_reason": "max_tokens" if reply.cut_off else "tool_use" if reply.calls else "end_turn",
        "usage": {"input_tokens": 90, "output_tokens": 10},
    }


def _responses(reply, ids, signature):
    summary = [{"type": "summary_text", "text": reply.reasoning}] if reply.reasoning else []
    output = [{"type": "reasoning", "id": "rs", "summary": summary, "encrypted_content": signature}]
    if reply.text:
        text = {"type": "output_text", "text": reply.text, "annotations": []}
        output.append({"type": "message", "id": "msg", "role": "assistant", "content": [text]})
    for call_id, function in zip(ids, _functions(reply), strict=True):
        output.append({"type": "function_call", "id": "fc", "call_id": call_id, **function})
    return {
        "object": "response",
        "created_at": 0,
        "status": "incomplete" if reply.cut_off else "completed",
        "output": output,
        "usage": {"input_tokens": 90, "output_tokens": 10, "total_tokens": 100},
    }


def results_in(request):
    """What tools have told the planner so far, in OpenAI's format."""
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


def in_steps(*replies):
    """A model that depends only on its prompt, so that it serves concurrent and resumed runs."""
    return lambda request: replies[min(len(results_in(request)), len(replies) - 1)]
