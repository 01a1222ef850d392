"""Who may call the server, and what it tells about itself."""

import pytest

from support.agents import LARGE, constitution, payment
from support.serving import AS_AGENT, AS_APPROVER, serving

pytest.importorskip("fastapi")

REVIEW = "/v1/conversations/t/review"


def test_every_route_but_healthz_needs_its_own_token():
    with serving(constitution(LARGE)) as client:
        paths = client.get("/openapi.json").json()["paths"]
        del client.headers["Authorization"]
        routes = [(m, path, about) for path in paths for m, about in paths[path].items()]
        for method, path, about in [
            *routes,
            ("get", "/openapi.json", {"security": [{"agent": []}]}),
        ]:
            tried = [{}, {"Authorization": "Bearer "}, AS_AGENT, AS_APPROVER]
            admitted = [
                client.request(method, path, headers=each).status_code not in (401, 403)
                for each in tried
            ]
            roles = [role for scheme in about["security"] for role in scheme]
            expected = [False, False, "agent" in roles, "approver" in roles]
            assert admitted == ([True] * 4 if path == "/healthz" else expected), path


@pytest.mark.parametrize("token", ["", "agent"])
def test_with_no_second_token_nobody_answers(token):
    with serving(constitution(LARGE), token=token, approver_token="") as client:
        id = client.post(REVIEW, json=payment(200)).json()["id"]
        for headers in ({}, {"Authorization": "Bearer "}):
            body = {"id": id, "approved": True, "by": "me"}
            answer = client.post("/v1/conversations/t/answer", json=body, headers=headers)
            assert answer.status_code == client.get("/v1/questions").status_code == 403


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://elsewhere.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Host": "elsewhere.example:8000"}, 403),
        ({"Host": "127.0.0.1.elsewhere.example"}, 403),
        ({"Content-Type": "text/plain; application/json"}, 415),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 415),
        ({"Host": "localhost:8000", "Sec-Fetch-Mode": "cors"}, 200),
        ({"Host": "[::1]:8000", "Content-Type": "Application/JSON; charset=utf-8"}, 200),
    ],
)
def test_a_web_page_cannot_call_it(headers, status):
    with serving(constitution(LARGE), token="") as client:
        answer = client.post(REVIEW, json=payment(1), headers=headers)
    assert (answer.status_code, answer.json()["allowed"]) == (status, status == 200)


def test_an_unknown_route_is_a_json_error_and_adds_no_label():
    with serving(constitution(LARGE)) as client:
        client.post(REVIEW, json=payment(200))
        for path in ("/docs", "/redoc", "/chosen-by-the-caller", REVIEW, f"{REVIEW}/"):
            assert client.get(path).json()["allowed"] is False
        metrics = client.get("/metrics").text
    assert 'moot_decisions_total{route="review",verdict="ask"} 1.0' in metrics
    assert 'moot_request_seconds_bucket{le="0.02",route="review"}' in metrics
    assert "chosen" not in metrics and "/v1" not in metrics
