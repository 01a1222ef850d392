"""A judge, measured against the checks that it cannot see."""

import json

import moot

from support.servers import Raw, call
from support.shop_domain import (
    DAILY,
    REFUND,
    email,
    refund,
    rules,
)


def calibrated():
    examples = [{"allow": refund(1)}, {"stop": refund(81)}, {"stop": refund(99)}]
    examples.append({"allow": email("a@x.org")})
    return rules(f"{REFUND}require: args.amount <= cap, examples: {json.dumps(examples)}")


def verdict(*evidence):
    found = [{"regulation": "r0", "evidence": each, "reason": "Much."} for each in evidence]
    return call("report_violations", violations=found)


def test_a_judge_is_measured_against_the_checks_that_it_cannot_see(cli, server):
    server.play(verdict(), verdict(), verdict("refund"))
    found = moot.test(calibrated(), judge="openai:m", calibrate=True).calibration
    assert (found.agreement.count, found.agreement.of, found.left_out) == (2, 3, 1)
    assert (found.stops.count, found.stops.of, found.allows.count) == (1, 2, 1)
    assert [round(end, 2) for end in (found.agreement.low, found.agreement.high)] == [0.21, 0.94]
    assert "args.amount" not in json.dumps(server.requests)
    done = cli("test rules.yaml --judge openai:m --calibrate")
    assert done.code == 0 and "2/3 67% (21-94%)" in done.out and "example 2" in done.out


def test_a_judge_that_fails_has_not_agreed(cli, server):
    server.play(Raw(500, {}))
    done = cli("test --judge openai:m --calibrate --json", calibrated())
    agreement = done.json["calibration"]["agreement"]
    assert (done.code, agreement["of"], agreement["unknown"]) == (3, 0, 3)


def test_calibration_needs_a_judge_and_something_to_ask_it(cli, server):
    assert cli("test --calibrate", calibrated()).code == 2
    assert cli("test --judge openai:m --calibrate", rules(DAILY)).code == 3
