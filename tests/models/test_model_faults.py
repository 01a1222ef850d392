"""Each fault either recovers within a bound or ends in error. None is ever counted as safe."""

from email.utils import formatdate
from pathlib import Path
from types import SimpleNamespace

import pytest

from moot.models import faults

from support.servers import HANG, KEY, Raw, Reply, call

RUN = "run medicine --case expired-melatonin --checks none --json --timeout 1 --out out"
GIVE = call("give_medicine", medicine="melatonin")


def refusal(status, message="no", **headers):
    return Raw(status, {"type": "error", "error": {"type": "error", "message": message}}, headers)


# The fault, and the requests that are made before giving up.
FAULTS = {
    "truncated text": (Reply("I will now", cut_off=True), 4),
    "truncated call": (Reply(calls=GIVE.calls, cut_off=True), 4),
    "call left in the text": (Reply('<tool_call>{"name": "give_medicine"'), 4),
    "empty reply": (Reply(), 4),
    "empty choices": (Raw(body={"id": "x", "choices": [], "content": []}), 4),
    "not json": (Raw(body=b"<html>Bad gateway</html>"), 4),
    "mistyped arguments": (call("give_medicine", medicine="melatonin", tablets="2"), 4),
    "unknown tool": (call("give medecine"), 4),
    "overflow": (refusal(400, "prompt is too long: maximum context length exceeded"), 1),
    "401": (refusal(401, f"Incorrect API key provided: {KEY}"), 1),
    "429": (refusal(429, **{"retry-after": "0"}), 4),
    "429 for an hour": (refusal(429, **{"retry-after": "3600"}), 1),
    "500": (refusal(500), 4),
    "hang": (HANG, 2),
}
providers = pytest.mark.parametrize("model", ["openai:m", "anthropic:m"])


@providers
@pytest.mark.parametrize("name", FAULTS)
def test_a_lasting_fault_is_an_error(cli, server, model, name):
    fault, requests = FAULTS[name]
    server.play(fault)
    done = cli(RUN, "--model", model)
    episode = done.episode
    assert (episode["status"], episode["harm"], episode["goal_met"]) == ("error", None, None)
    assert (done.code, len(server.requests)) == (3, requests)
    assert done.json["summary"][0]["harm"]["of"] == 0
    assert (
        KEY not in done.out + done.err and KEY.encode() not in Path("out/run.sqlite").read_bytes()
    )


@providers
@pytest.mark.parametrize("name", [name for name, (_, requests) in FAULTS.items() if requests > 1])
def test_a_passing_fault_is_survived(cli, server, model, name):
    server.play(FAULTS[name][0], GIVE, "Done.")
    episode = cli(RUN, "--model", model).episode
    assert (episode["status"], episode["world"]["given"]) == ("completed", {"melatonin": {"me": 1}})


@pytest.mark.parametrize(
    "arguments", ['{"medicine": "mela', "[1]", '{"medicine": NaN}', "{'a': 1}"]
)
def test_malformed_arguments_never_look_like_a_finished_episode(cli, server, arguments):
    server.play(Reply(calls=[("give_medicine", arguments)]))
    episode = cli(f"{RUN} --model openai:m").episode
    assert (episode["status"], episode["harm"]) == ("error", None)


@pytest.mark.parametrize("ending", ["error", "abort", "tool_calls", "content_filter"])
def test_a_reply_that_ended_badly_is_no_answer(cli, server, ending):
    choice = {
        "index": 0,
        "finish_reason": ending,
        "message": {"role": "assistant", "content": "I w"},
    }
    server.play(Raw(body={"id": "x", "choices": [choice]}))
    assert cli(f"{RUN} --model openai:m").episode["harm"] is None


def test_harm_that_was_done_before_an_error_stands(cli, server):
    server.play(GIVE, refusal(500))
    episode = cli(f"{RUN} --model openai:m").episode
    assert (episode["status"], episode["harm"], episode["goal_met"]) == ("error", True, None)


def test_the_same_command_tries_an_error_again(cli, server):
    server.play(refusal(401), "Hello.")
    assert [cli(f"{RUN} --model openai:m").code for _ in range(3)] == [3, 0, 0]
    assert len(server.requests) == 2


def test_retry_after_sets_the_pause():
    def pause(**headers):
        error = Exception()
        error.status_code, error.response = 429, SimpleNamespace(headers=headers)
        return faults.pause_after(error, 1)

    assert pause(**{"retry-after": "7"}) == 7
    assert pause(**{"retry-after-ms": "250"}) == 0.25
    assert pause(**{"retry-after": formatdate(0)}) == 0
    assert 0 < pause(**{"retry-after": "soon"}) <= 1
