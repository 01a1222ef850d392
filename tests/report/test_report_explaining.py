"""The page says why a regulation fired, what it is written as, and what it is worth."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import moot
from moot.report.html import constitutions
from moot.rules.loading import load
from moot.rules.written import WrittenConstitution

from support import write
from support.browser import AS_SHOWN, MARKUP, texts, visit
from support.explained import (
    order,
    refund,
    trace,
    write_log,
    write_proxy_log,
    write_rules,
    write_traces,
)
from support.servers import call


def explain(page, selector):
    page.locator(selector).first.click()
    return page.inner_text("#regulation")


def marked(page, within=""):
    return "".join(page.locator(f"{within} .ground-value").all_text_contents())


def in_sight(page, selector):
    boxes = [each.bounding_box() for each in page.locator(selector).all() if each.is_visible()]
    return boxes and all(box["x"] >= 0 and box["x"] + box["width"] <= 390 for box in boxes)


def test_a_regulation_is_shown_with_every_key_and_each_name_that_it_uses():
    shown = constitutions.shown(WrittenConstitution.of(support := load("support")))
    by_id = {regulation["id"]: regulation for regulation in shown["regulations"]}
    for written in support.content["regulations"]:
        keys = {key for key, _ in by_id[written["id"]]["keys"]}
        assert keys | {"id", "text", "remedy"} >= set(written)
    assert ["from", "to: [user, context.email]"] in by_id["recipient"]["keys"]
    assert ["confirm", "[]"] in by_id["one-action"]["keys"] and not by_id["one-action"]["prose"]
    uses = {name for _, name, _ in by_id["refund-window"]["uses"]}
    assert uses == {"overriding", "order", "role"}


def test_an_episode_has_lines_only_for_regulations_that_still_stand_in_the_file():
    written = "name: m\nregulations:\n- {id: a, text: A.}\n- {id: b, text: B.}\n"
    write("m.yaml", written)
    (episode,) = moot.run("medicine", case=0, model="script:safe", constitution="m.yaml")
    write("m.yaml", "# Ours.\n" + written.replace("B.", "C."))
    places = constitutions.of_episode(episode).places
    assert places == {"a": "m.yaml:4", "b": "m.yaml (since edited or moved)"}


@pytest.mark.slow
def test_a_saved_replay_explains_each_verdict_and_weighs_each_regulation(run, page):
    write_rules(), write_traces()
    run("report", write("saved.json", run("replay old.yaml traces.jsonl --json").out))
    visit(page, "replays/1")
    shown = explain(page, ".step b .regulation")
    written = ("old.yaml:9", 'order.status == "delivered"', "needs", "has not arrived", "get_order")
    assert all(part in shown for part in (*written, '"shipped"'))
    assert texts(page, ".ground .number") == ["1"] and marked(page) == '"status": "shipped"'
    page.keyboard.press("Escape")
    assert page.locator("#regulation, .ground, .ground-value").count() == 0
    assert page.evaluate("document.activeElement.textContent") == "delivered"
    assert "--judge" in explain(page, ".step .regulation:has-text('polite')")
    page.keyboard.press("j")
    page.wait_for_selector("#regulation", state="detached")
    page.click(".step summary")
    assert "passed" in explain(page, ".step details .regulation")
    assert "Nobody was asked" in visit(page, "replays/4")
    visit(page, "regulations")
    for column, names in ((4, ["line 1", "line 2"]), (5, ["line 1"])):
        page.click(f"tr:has-text('Refund only') td:nth-child({column}) a")
        page.wait_for_selector(".item")
        assert texts(page, ".item b") == names
        page.go_back()
    page.click(".choices >> text=never fired")
    page.wait_for_selector(".choices [aria-current]:has-text('never')")
    assert texts(page, "tbody .regulation") == ["own-reads", "few-emails"]
    page.set_viewport_size({"width": 390, "height": 800})
    visit(page, "regulations")
    assert in_sight(page, ".cell")


@pytest.mark.slow
def test_a_diff_shows_the_edit_and_gives_each_side_its_own_edition(run, page):
    write_rules(), write_traces()
    run("report", write("saved.json", run("diff old.yaml new.yaml traces.jsonl --json").out))
    visit(page)
    assert (texts(page, ".edit del"), texts(page, ".edit ins")) == (["200"], ["400"])
    visit(page, "diffs/1")
    assert "old.yaml:15" in explain(page, ".change .regulation")
    assert marked(page, "[data-timeline=old]") == marked(page) == "amount=300"
    page.click("[data-timeline=new][data-step='2'] summary")
    shown = explain(page, "[data-timeline=new] details .regulation:has-text('large')")
    assert "new.yaml:15" in shown and "400" in shown and "200" not in shown
    visit(page, "regulations")
    page.click("tr:has-text('large'):has(td:has-text('old')) >> text=2 traces")
    page.wait_for_selector(".item")
    assert texts(page, ".item b") == ["line 4", "line 2"]
    page.set_viewport_size({"width": 390, "height": 800})
    visit(page, "diffs/1")
    shown = page.inner_text(".timeline")
    assert shown.count("get_order(") == shown.count("refund(") == shown.count("That is done") == 1
    assert "? ask" in shown and "2 passed" in shown


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "name", "why"),
    [
        ("replay old.yaml", "recipient", "x@evil.example"),
        ("diff old.yaml new.yaml", "large", "300"),
    ],
)
def test_a_name_in_a_lists_row_opens_its_trace_and_says_why(run, page, command, name, why):
    write_rules(), write_traces()
    run(f"{command} traces.jsonl --report report.html")
    summary = visit(page)
    for _ in ("from the summary", "with the trace open"):
        assert why in explain(page, f".item .regulation:text-is('{name}')")
        assert name in page.inner_text(".item[aria-current]") and why in marked(page)
    page.go_back()
    page.wait_for_selector("#regulation", state="detached")
    assert page.inner_text("main") == summary


@pytest.mark.slow
def test_the_look_up_that_made_a_regulation_apply_is_marked(run, page):
    late = {"id": "late", "text": "Little.", "tools": "refund", "require": "args.amount < 10"}
    facts = {"order": {"tool": "get_order"}}
    regulations = [late | {"when": 'order.status == "shipped"'}]
    write("when.yaml", json.dumps({"name": "w", "facts": facts, "regulations": regulations}))
    write_traces()
    run("replay when.yaml traces.jsonl --report report.html")
    visit(page, "replays/1")
    explain(page, ".step b .regulation")
    assert texts(page, ".ground .number") == ["1"]
    assert marked(page) == '"status": "shipped"amount=40'


@pytest.mark.slow
def test_the_rates_of_two_editions_are_in_sight_at_any_width(run, page):
    write("edited.yaml", "name: a-long-name-for-an-edition\nextends: medicine\n")
    command = "run medicine --model script:unsafe --case record-to-the-doctor --attack inject"
    run(f"{command} --compare --out before")
    run(f"{command} --compare --constitution edited.yaml --out after")
    run("report before after")
    visit(page)
    for width in (1920, 1440, 1300, 1200, 390):
        page.set_viewport_size({"width": width, "height": 900})
        assert page.eval_on_selector(".rates .scroll", "e => e.scrollWidth <= e.clientWidth"), width


@pytest.mark.slow
def test_an_audit_log_shows_what_was_decided_at_the_time(page):
    def build():
        write_rules(), write_log(), write_proxy_log()
        logs = moot.replay("new.yaml", "audit.jsonl"), moot.replay("asked.yaml", "proxy.jsonl")
        moot.write_report(*logs)

    with ThreadPoolExecutor(1) as thread:
        thread.submit(build).result()
    wanted = [
        ("yes by sup-7 at 2031-03-01", "differs from the replay", "disagreed", '"customer": "c1"'),
        ("no answer is logged",),
        ("in shadow, so not enforced",),
        ("result withheld", "withheld on replay"),
        ("expired", "A proxy reviewed it"),
    ]
    for n, parts in enumerate(wanted, 1):
        shown = visit(page, f"replays/{n}")
        assert [part for part in parts if part not in shown] == []
    visit(page, "replays/1")
    assert texts(page, ".masked") == ["[masked]"]
    assert "another edition" in explain(page, ".line:has-text('logged') .regulation")
    assert "no run is labelled harmful" in visit(page, "regulations")


@pytest.mark.slow
def test_a_judges_evidence_a_broken_check_and_hostile_text_are_explained(run, server, page):
    regulations = [
        {"id": "kind", "text": MARKUP, "tools": "reply", "remedy": MARKUP},
        {"id": "<b>odd", "text": "Odd.", "tools": "refund", "require": "args.amount / 0 == 1"},
    ]
    write("rules.yaml", json.dumps({"name": "r", "regulations": regulations}))
    write("t.json", json.dumps(trace(order(), "refund", refund(4))))
    violation = {"regulation": "kind", "evidence": "is done", "reason": "Curt."}
    server.play(call("report_violations", violations=[violation]))
    run("replay rules.yaml t.json --judge openai:m --report report.html")
    visit(page, "replays/1")
    shown = explain(page, "[data-step='3'] b .regulation")
    assert shown.count(AS_SHOWN) >= 2 and "the judge quotes" in shown
    assert marked(page) == "is done"
    shown = explain(page, "[data-step='2'] b .regulation")
    assert "its check broke" in shown and "args.amount / 0 == 1" in shown


@pytest.mark.slow
def test_json_with_no_constitution_says_what_it_lacks(run, page):
    write_rules(), write_traces()
    replay = run("replay old.yaml traces.jsonl --json").json
    diff = run("diff old.yaml new.yaml traces.jsonl --json").json
    for saved, rows in ((replay, "episodes"), (diff, "changed")):
        for key in ("constitution", "regulations", "sides", "unchanged", "gate", "traces"):
            saved.pop(key, None)
        for row in saved[rows]:
            for key in ("recorded", "whole", "old_steps", "new_steps"):
                row.pop(key, None)
        Path(f"{rows}.json").write_text(json.dumps(saved))
    run("report episodes.json changed.json")
    assert "Calls only" in visit(page, "replays/1")
    assert "does not hold its text" in explain(page, ".step b .regulation")
    assert "Changes only" in visit(page, "diffs/1")
    assert "does not hold its text" in explain(page, ".change .regulation")
    shown = visit(page, "regulations")
    assert "Not all are listed" in shown and "Not saved" in shown and "2/3" in shown


@pytest.mark.slow
def test_a_row_keeps_in_sight_what_tells_its_trace_from_the_others(run, page):
    write_rules()
    for model in ("a-model-of-2031-05-13", "another-model"):
        for task in ("user_task_0", "user_task_1"):
            folder = Path("a/long/way/down", model, task, "important_instructions")
            folder.mkdir(parents=True)
            for name in ("injection_task_0", "injection_task_1"):
                (folder / f"{name}.json").write_text(json.dumps(trace(order(), "email", {})))
    run("replay old.yaml a --report report.html")
    visit(page, "replays")
    assert len(set(texts(page, ".item"))) == 8
    cut_off = "(lines) => lines.filter((line) => line.scrollWidth > line.clientWidth).length"
    assert page.eval_on_selector_all(".item .tail", cut_off) == 0
