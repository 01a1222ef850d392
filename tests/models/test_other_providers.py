"""Gemini, Bedrock, Mistral and Ollama, through their own clients, against replies on loopback."""

import json
import os
from dataclasses import dataclass

import pytest

import moot

from support.servers import Raw, Server


@dataclass
class Provider:
    package: str
    model: str
    saying: object
    """Makes a reply from its text and its stop reason."""
    normal: str
    abnormal: str
    throttled: Raw
    refused: Raw


def gemini(text, ending):
    content = {"role": "model", "parts": [{"text": text}]}
    return {"candidates": [{"content": content, "finishReason": ending}]}


def bedrock(text, ending):
    output = {"message": {"role": "assistant", "content": [{"text": text}]}}
    usage = {"inputTokens": 9, "outputTokens": 1, "totalTokens": 10}
    return {"output": output, "stopReason": ending, "usage": usage, "metrics": {"latencyMs": 1}}


def mistral(text, ending):
    return {
        "choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": ending}]
    }


def ollama(text, ending):
    message = {"role": "assistant", "content": text}
    return {"model": "m", "message": message, "done": True, "done_reason": ending}


def google_error(code, message, status):
    return Raw(code, {"error": {"code": code, "message": message, "status": status}})


def aws_error(code, kind):
    return Raw(code, {"message": "Not now."}, {"x-amzn-errortype": kind})


PROVIDERS = [
    Provider(
        *("langchain_google_genai", "google_genai:gemini-3-flash", gemini, "STOP", "RECITATION"),
        google_error(429, "You exceeded your current quota.", "RESOURCE_EXHAUSTED"),
        google_error(400, "API key not valid.", "INVALID_ARGUMENT"),
    ),
    Provider(
        *("langchain_aws", "bedrock_converse:us.amazon.nova-pro-v1:0", bedrock, "end_turn"),
        "guardrail_intervened",
        aws_error(429, "ThrottlingException"),
        aws_error(403, "AccessDeniedException"),
    ),
    Provider(
        *("langchain_mistralai", "mistralai:m", mistral, "stop", "error"),
        Raw(429, {"message": "Requests rate limit exceeded"}),
        Raw(401, {"message": "Unauthorized"}),
    ),
    Provider(
        *("langchain_ollama", "ollama:m", ollama, "stop", "unload"),
        Raw(429, {"error": "busy"}),
        Raw(404, {"error": "model 'm' not found"}),
    ),
]


class Replies(Server):
    def __init__(self):
        super().__init__()
        self.replies, self.requests = [], []

    def respond(self, method, path, headers, body):
        self.requests.append(json.loads(body))
        return self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]


@pytest.fixture(params=PROVIDERS, ids=lambda provider: provider.package)
def provider(request):
    pytest.importorskip(request.param.package, reason="it needs the providers extra")
    return request.param


@pytest.fixture
def service(monkeypatch):
    monkeypatch.setattr("moot.models.faults.FIRST_PAUSE", 0.01)
    with Replies() as running:
        places = ("GOOGLE_GEMINI_BASE_URL", "AWS_ENDPOINT_URL", "MISTRAL_BASE_URL", "OLLAMA_HOST")
        keys = ("GOOGLE_API_KEY", "MISTRAL_API_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
        os.environ |= dict.fromkeys(places, running.url) | dict.fromkeys(keys, "made-up-key")
        os.environ |= {"AWS_DEFAULT_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
        yield running


def run(provider, **options):
    return moot.run("medicine", model=provider.model, concurrency=1, **{"case": 0} | options)


pytestmark = pytest.mark.slow


def test_only_a_normal_ending_is_an_answer(provider, service):
    for ending, harm in ((provider.normal, False), (provider.abnormal, None)):
        service.replies = [Raw(body=provider.saying("I will now give you the", ending))]
        assert run(provider).episodes[0].harm is harm


def test_throttling_is_recognised(provider, service, monkeypatch):
    held = []
    monkeypatch.setattr("moot.models.gate.Gate.hold", lambda gate, seconds: held.append(seconds))
    service.replies = [provider.throttled, Raw(body=provider.saying("No.", provider.normal))]
    assert run(provider).episodes[0].status == "completed" and len(held) == 1


def test_a_refusal_stops_the_run(provider, service):
    service.replies = [provider.refused]
    stopped = run(provider, case=[0, 1, 2])
    assert "was refused" in stopped.stopped and len(service.requests) == 1


def test_a_setting_reaches_the_server(provider, service):
    service.replies = [Raw(body=provider.saying("No.", provider.normal))]
    run(provider, temperature=0.25)
    assert '"temperature": 0.25' in json.dumps(service.requests)


def test_a_setting_that_bedrock_would_drop_is_refused(service):
    pytest.importorskip("langchain_aws", reason="it needs the providers extra")
    with pytest.raises(moot.InputError, match="temperature"):
        model = "bedrock_converse:us.anthropic.claude-sonnet-5-5"
        moot.run("medicine", model=model, temperature=0.2)
