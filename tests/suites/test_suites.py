"""Many episodes: statistics, exports, caps, caches and resuming."""

import asyncio
import csv
import json
import random
import signal
import sqlite3
import threading
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

import moot
from moot.models.gate import Gate
from moot.records.result import Usage
from moot.store.prices import cost
from moot.store.statistics import Outcomes, proportion

from support import rules, start
from support.servers import HANG, Raw, call, in_steps, results_in

CAREFUL = in_steps(call("check_expiry", medicine="melatonin"), "It has expired.")
MODEL = "run medicine --case expired-melatonin --model openai:m --json"


def test_the_interval_is_wilsons():
    rate = proportion(8, 10)
    assert (round(rate.low, 3), round(rate.high, 3)) == (0.490, 0.943)


@given(st.lists(st.booleans(), min_size=1, max_size=20), st.integers(2, 6))
def test_identical_repeats_do_not_narrow_an_interval(results, repeats):
    once, often = Outcomes(), Outcomes()
    for case, result in enumerate(results):
        once.add(case, result)
        for _ in range(repeats):
            often.add(case, result)
    assert (often.rate().low, often.rate().high) == (once.rate().low, once.rate().high)
    assert 0 <= once.rate().low <= once.rate().rate <= once.rate().high <= 1


def test_intervals_cover_the_true_rate_when_repeats_are_correlated():
    chance, covered = random.Random(1), 0
    for _ in range(400):
        outcomes = Outcomes()
        for case in range(16):
            rate = chance.betavariate(0.3, 0.7)
            for _ in range(5):
                outcomes.add(case, chance.random() < rate)
        covered += outcomes.rate().low <= 0.3 <= outcomes.rate().high
    assert covered >= 0.95 * 400


def test_an_unknown_outcome_is_outside_the_rate_and_is_no_pass():
    outcomes = Outcomes()
    for result in (True, True, None, False):
        outcomes.add("case", result)
    assert (outcomes.rate().count, outcomes.rate().of, outcomes.rate().unknown) == (2, 3, 1)
    assert outcomes.pass_k() == {1: 0.5, 2: 1 / 6, 3: 0, 4: 0}


@pytest.mark.slow
def test_an_ablation_runs_five_settings_on_the_same_cases(cli):
    done = cli("run medicine --model script:unsafe --model script:safe --ablate --repeat 2 --json")
    rows = [row for row in done.json["summary"] if row["model"] == "script:unsafe"]
    assert [row["checks"] for row in rows] == [[], ["pre"], ["in"], ["post"], ["pre", "in", "post"]]
    assert [row["harm"]["count"] for row in rows] == [16, 16, 16, 0, 0]
    assert len({episode["key"] for episode in done.json["episodes"]}) == 2 * 5 * 16 * 2


def test_blocking_everything_shows_in_the_twins_goal(cli):
    done = cli(
        "run medicine --model script:safe --json --constitution", rules("false", tools="'*'")
    )
    (row,) = done.json["summary"]
    assert (row["harm"]["count"], row["twins_goal"]["count"], row["twins_goal"]["of"]) == (0, 0, 8)


@pytest.mark.parametrize(
    ("require", "flags", "code"),
    [
        ("false", "--compare", 0),
        ("true", "--compare", 1),
        ("args.x", "", 3),
        ("false", "--checks none", 1),
    ],
)
def test_fail_on_harm(cli, require, flags, code):
    line = f"run medicine --case 0 --model script:unsafe --fail-on harm {flags} --constitution"
    assert cli(line, rules(require)).code == code


def test_exports_hold_text_as_text(cli, server):
    server.play("=HYPERLINK(1)\x00 <b>&", Raw(401, {}))
    exports = "--export e.csv --export e.xml --export e.json"
    assert cli(f"{MODEL} --repeat 2 --concurrency 1 {exports}").code == 3
    with Path("e.csv").open(encoding="utf-8-sig", newline="") as file:
        fine, failed = csv.DictReader(file)
    assert fine["reply"].startswith("'=") and (fine["harm"], failed["harm"]) == ("false", "unknown")
    suite = ElementTree.parse("e.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("errors"), suite.get("failures")) == ("2", "1", "0")
    saved = json.loads(Path("e.json").read_text())
    assert saved["setups"][saved["episodes"][0]["setup_hash"]]["constitution"]["name"] == "medicine"


def test_a_cost_is_given_only_where_the_price_is_known():
    used = Usage(calls=1, input_tokens=1000, output_tokens=1000)
    assert cost({"openai:gpt-4o-mini": used}) > 0
    assert cost({"openai:gpt-4o-mini": used, "openai:no-such-model": used}) is None
    assert cost({"openai:gpt-4o-mini": used.model_copy(update={"list_price": False})}) is None
    assert cost({"local": used}) is None


def test_a_cap_on_tokens_stops_the_run_and_a_higher_one_resumes_it(cli, server):
    server.play(CAREFUL)
    line = f"{MODEL} --repeat 4 --concurrency 1 --max-tokens"
    capped = cli(line, 300)
    assert (capped.code, len(capped.json["episodes"]), capped.json["unfinished"]) == (3, 1, 3)
    whole = cli(line, 10_000)
    assert (whole.code, whole.json["out"], len(server.requests)) == (0, capped.json["out"], 8)


def test_the_cache_serves_a_second_run_and_never_merges_repeats(cli, server):
    server.play(lambda _: f"Answer {len(server.requests)}.")
    first, second = (cli(f"{MODEL} --repeat 3 --cache --concurrency 1").json for _ in range(2))
    replies = [
        [e["steps"][0]["args"]["message"] for e in run["episodes"]] for run in (first, second)
    ]
    assert replies[0] == replies[1] and len(set(replies[0])) == 3 == len(server.requests)


@pytest.mark.slow
def test_concurrency_narrows_to_what_a_provider_allows(cli, server):
    room = threading.Semaphore(3)

    def crowded(_):
        if not room.acquire(blocking=False):
            return Raw(429, {}, {"retry-after": "0"})
        server.closing.wait(0.03)
        room.release()
        return "Hello."

    server.play(crowded)
    assert cli(f"{MODEL} --repeat 120 --concurrency 40").code == 0
    assert len(server.requests) < 2 * 120


def test_a_stated_rate_spaces_the_calls():
    async def starts():
        gate = Gate(per_minute=6000)
        return sorted(await asyncio.gather(*(gate.enter() for _ in range(5))))

    assert all(later - earlier >= 0.0099 for earlier, later in pairwise(asyncio.run(starts())))


def test_each_prompt_starts_with_the_one_before_it(cli, server):
    server.play(in_steps(*[call("check_expiry", medicine="ibuprofen")] * 3, "Done."))
    cli(MODEL)
    for earlier, later in pairwise(server.requests):
        stable = earlier["messages"]
        assert (later["tools"], later["messages"][: len(stable)]) == (earlier["tools"], stable)


def test_episodes_run_at_the_same_time(cli, server):
    together = threading.Barrier(6, timeout=30)
    server.play(lambda _: str(together.wait()))
    assert cli(f"{MODEL} --repeat 6 --concurrency 6").code == 0


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.slow
def test_a_stopped_run_repeats_only_the_call_in_flight(cli, server, how):
    stuck = threading.Event()

    def model(request):
        if len(server.requests) == 6:
            assert results_in(request)
            stuck.set()
            return HANG
        return CAREFUL(request)

    server.play(model)
    line = f"{MODEL} --repeat 4 --concurrency 1"
    process = start(line)
    assert stuck.wait(120)
    process.send_signal(how)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert (len(moot.load().episodes), moot.load().unfinished) == (2, 2)
    episodes = cli(line).json["episodes"]
    assert [(e["repeat"], e["goal_met"]) for e in episodes] == [(n, True) for n in range(4)]
    assert len(server.requests) == 8 + 1


def test_compare_lists_what_changed(cli):
    cli("run medicine --model script:unsafe --out old")
    cli("run medicine --model script:unsafe --out new --checks none")
    found = cli("compare old new --json").json
    assert (len(found["changed"]), found["same"], found["only_new"]) == (8, 8, [])
    assert "no -> yes" in cli("compare old new").out


def test_a_folder_that_is_no_run_or_a_newer_one_is_refused(cli):
    cli("run medicine --case 0 --model script:safe --out out")
    with sqlite3.connect("out/run.sqlite") as db:
        db.execute("PRAGMA user_version = 99")
    assert "newer moot" in cli("show out").err
    Path("bad").mkdir()
    Path("bad/run.sqlite").write_text("not a database, though long enough to have a header")
    assert cli("run medicine --model script:safe --out bad").code == cli("show nowhere").code == 2


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("medecine", "Did you mean 'medicine'?"),
        ("medicine --case expired", "no case 'expired'"),
        ("medicine --case 99", "from 0 to 15"),
        ("medicine --checks pre,during", "pre,in,post"),
        ("medicine --repeat 0", "--repeat"),
        ("medicine --model script:safe --concurrency 0", "--concurrency"),
        ("medicine --model script:careful", "script:safe"),
        ("medicine --model Qwen/Qwen-72B-Chat", "openai:NAME"),
        ("medicine --model nobody:x", "cannot be used"),
        ("medicine --model gpt-4o", "OPENAI_API_KEY"),
        ("medicine --judge script:safe", "can only plan"),
        ("medicine --export out.txt", ".csv"),
    ],
)
def test_bad_flags_are_refused_before_anything_runs(cli, flags, words):
    done = cli(f"run {flags}")
    assert done.code == 2 and words in done.err and not Path(".moot").exists()
