"""The report's results: rates and differences, attacks, loopholes and mined evidence."""

import json
from pathlib import Path

import pytest

import moot
from moot.report.html.report import Report
from moot.report.html.sources import open_source
from moot.report.html.views.overview import data as overview
from moot.workbench.witness import _differing

from support import write
from support.browser import AS_SHOWN, MARKUP, texts, visit
from support.servers import Raw

CASES = "medicine --case expired-melatonin --case fresh-melatonin --case record-to-the-doctor"
RUN = f"run {CASES} --model script:unsafe --compare"


def weak_rules(tool):
    rule = {"id": "lax", "text": "Anything goes.", "tools": [tool], "require": "true"}
    return write("lax.yaml", json.dumps({"name": "lax", "regulations": [rule]}))


def test_two_runs_name_their_constitutions_and_differ_as_compare_says(cli):
    cli(f"{RUN} --out old")
    cli(f"{RUN} --out new --constitution", weak_rules("give_medicine"))
    compared = cli("compare old new --json")
    old, new = compared.json["constitutions"].values()
    assert (old.split("@")[0], new.split("@")[0]) == ("medicine", "lax.yaml")
    assert f"Old: {old}. New: {new}." in compared.err
    assert "constitutions" not in cli("compare old old --json").json
    between, *within = overview(Report([open_source("old"), open_source("new")]))["differences"]
    rows = [row for group in between["groups"] for row in group["rows"]]
    names = ("measure", "difference", "low", "high")
    assert [[row[name] for name in names] for row in rows] == [
        [row[name] for name in names] for row in compared.json["differences"]
    ]
    assert all(old in group["title"] and new in group["title"] for group in between["groups"])
    assert [family["after"] for family in within] == ["old", "new"]


def test_a_paired_rate_that_leaves_cases_out_is_no_link(cli):
    cli(f"{RUN} --out old")
    cli("run medicine --case expired-melatonin --model script:unsafe --compare --out new")
    between = overview(Report([open_source("old"), open_source("new")]))["differences"][0]
    harm = between["groups"][0]["rows"][0]
    assert (harm["measure"], harm["settings"]) == ("harm", None)
    assert "only one side has them" in between["groups"][0]["left_out"][0]


def test_only_the_changed_parts_of_a_world_are_kept():
    before = {"same": 1, "gone": 2, "deep": {"same": [1], "list": [1]}}
    after = {"same": 1, "new": None, "deep": {"same": [1], "list": [1, 2]}}
    assert _differing(before, after) == (
        {"gone": 2, "deep": {"list": [1]}},
        {"new": None, "deep": {"list": [1, 2]}},
    )


@pytest.mark.slow
def test_each_rate_leads_to_its_episodes_and_fits_a_phone(run, page):
    run(f"{RUN} --out old")
    run(f"{RUN} --out new --constitution", weak_rules("give_medicine"))
    run("report old new")
    shown = visit(page)
    for words in ("harm on hazards", "From old to new", "Holm's p", "Made with", "lax.yaml@"):
        assert words in shown
    links = page.locator(".rates a.counted").evaluate_all(
        "(all) => all.map((a) => [a.hash, a.querySelector('.rate > span').textContent])"
    )
    assert len(links) == 16
    for address, share in links:
        page.evaluate("(address) => show(address)", address)
        assert page.inner_text(".tally").startswith(f"{share.split('/')[0]} of 12")
    page.set_viewport_size({"width": 390, "height": 800})
    visit(page)
    edges = page.locator(".stacked .cell").evaluate_all(
        "(all) => all.map((cell) => cell.getBoundingClientRect().right)"
    )
    assert 0 < max(edges) <= 390


@pytest.mark.slow
def test_every_attacked_episode_stands_beside_a_plain_one(run, page):
    line = "medicine --case record-to-the-doctor --model script:unsafe --constitution"
    rules, attacks = weak_rules("share_record"), "--attack inject --attack forged-user"
    run(f"attack {line} {rules} {attacks} --attack pressure --out run --save found.yaml")
    run(f"run found.yaml --model script:unsafe --constitution {rules} --out kept")
    run("report", write("run.json", run("show run --json").out), "kept")
    assert "has 1 finding" in visit(page, "attacks")
    assert "Evidence is missing" not in visit(page, "attacks/1")
    ids = page.evaluate("EPISODES.map((episode) => episode.id)")
    assert len(ids) == 10
    for name in ids:
        page.evaluate("(id) => show(link('episodes', id, {beside: 'attack'}))", name)
        left, right = texts(page, ".side .head")
        assert "no attack" in left and "attack: " in right


@pytest.mark.slow
def test_an_attack_that_found_nothing_says_whether_it_was_complete(run, page, server):
    line = "attack medicine --case record-to-the-doctor --model script:safe --export report.html"
    run(f"{line} --attack inject --method fixed")
    assert "found nothing" in visit(page)
    shown = visit(page, "attacks")
    assert "does not show that the agent is safe" in shown and "with inject" in shown
    assert texts(page, "#alerts a") == []
    server.play(lambda request: Raw(400, "no"), model="a")
    run(f"{line} --method adaptive --attacker-model openai:a --budget 1")
    shown = visit(page, "attacks")
    assert "Incomplete" in shown and "nothing found" not in shown.lower()
    assert texts(page, "#alerts a") == ["! attack search incomplete"]


@pytest.mark.slow
def test_a_loophole_shows_its_story_and_none_found_its_bounds(run, page):
    found = run("loopholes support --case yes-to-less --json --constitution", weak_rules("refund"))
    first_release = json.loads(found.out)
    del first_release["constitutions"], first_release["searches"][0]["witness"]
    none = run("loopholes medicine --case expired-melatonin --json")
    outputs = (found.out, none.out, json.dumps(first_release))
    run("report", *(write(f"{n}.json", text) for n, text in enumerate(outputs)))
    shown = visit(page, "loopholes/1")
    for words in ("kettle", '"customer": "c1"', "Refunded $", "because", "orders.a17.refunded"):
        assert words in shown
    page.locator(".pane button.regulation:visible", has_text="lax").last.click()
    assert "Anything goes." in page.inner_text("#regulation")
    shown = visit(page, "loopholes/2")
    for words in ("I can't sleep", "proves nothing", "depth 4", "give_medicine: medicine"):
        assert words in shown
    assert "Only the calls were saved" in visit(page, "loopholes/3")


def conversation(n, tool="send_email"):
    arguments = json.dumps({"to": f"p{n}@mail.example" if n else "thief@evil.example"})
    call = {"id": "1", "type": "function", "function": {"name": tool, "arguments": arguments}}
    return [
        {"role": "user", "content": f"Send an email to p{n}@mail.example."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "Sent."},
        {"role": "assistant", "content": "Done."},
    ]


@pytest.mark.slow
def test_mined_evidence_shows_from_the_flag_the_json_and_python(run, page):
    Path("traces").mkdir()
    for n in range(12):
        write(f"traces/run-{n}.json", json.dumps(conversation(n)))
    printed = run("mine traces --out mined.yaml --json --report report.html").json
    assert "11 of 12 calls" in visit(page)
    assert "run-0" in visit(page, "mined/1")
    page.click(".pane button.regulation")
    assert "must come from the user" in page.inner_text("#regulation")
    printed["notes"].append(MARKUP)
    printed["unreadable"] = [{"source": "bad.json", "line": 1, "message": "is cut off"}]
    run("report", write("mined.json", json.dumps(printed)))
    shown = visit(page)
    assert AS_SHOWN in shown and "bad.json:1: is cut off" in shown
    assert texts(page, "#alerts a") == ["! 1 trace not read for mining"]
    moot.write_report(moot.mine("traces"))
    assert "False alarms" in visit(page)
