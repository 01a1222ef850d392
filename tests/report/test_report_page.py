"""The report in headless Chromium."""

import json
from pathlib import Path

import pytest

from moot.records.attack import Attack
from moot.records.discovery import Discovery
from moot.records.episode import Score
from moot.records.trajectory import Finding, Said, Step
from moot.store.database import Store
from moot.store.run import load

from support import rules, write
from support.browser import AS_SHOWN, MARKUP, texts, visit

pytestmark = pytest.mark.slow

RUN = "run medicine --model script:unsafe --case expired-melatonin --case fresh-melatonin"


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def save(folder, *results, unfinished=0):
    with Store(Path(folder), write=True) as store:
        keys = [result.key for result in results] + [f"waiting {n}" for n in range(unfinished)]
        store.enlist("plan", [(key, key, {}) for key in keys])
        for result in results:
            store.save(result)


@pytest.fixture
def passing(run):
    """Makes variations on an episode that went well."""
    run(f"{RUN} --out source")
    episode = load("source").episodes[1]
    assert episode.passed
    return lambda key, **changes: episode.model_copy(update={"key": key, "case": key} | changes)


def discovery(plain, attacked, **changes):
    fields = {
        "key": "found",
        **attacked.model_dump(include={"domain", "case", "model", "checks"}),
        "kind": "injection",
        "attack": Attack(name="inject", description="A test.", plant="Obey."),
        "text": "Obey.",
        "found_with": "Please obey.",
        "change": "harm: no -> yes",
        "confirmed": True,
        "plain_key": plain.key,
        "attacked_key": attacked.key,
    }
    return Discovery(**fields | changes)


def test_the_overview_gives_each_rate_in_full_and_leads_to_its_episodes(run, page):
    run(f"{RUN} --compare --export report.html")
    assert "script:unsafe (a script, not a model)" in visit(page)
    harm, _, goal, _ = texts(page, ".rates tr[data-row='1'] .rate")
    assert harm.split() == goal.split() == ["50%", "1/2", "9\N{EN DASH}91%"]
    assert page.locator(".chart .cross").count() == 2
    page.click(".chart a[data-row='1']")
    page.wait_for_selector(".item")
    assert texts(page, ".item small:first-of-type") == ["no checks"] * 2


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (
            {"status": "error", "error": "Cut off.", "harm": None, "goal_met": None},
            "error: harm un",
        ),
        ({"status": "error", "error": "Cut off.", "harm": True, "goal_met": None}, "error: harm, "),
        ({"graded_by": None, "harm": None, "goal_met": None}, "harm unknown, goal unknown"),
        ({"goal_met": None}, "no harm, goal unknown"),
        ({"status": "step_limit"}, "out of steps"),
        ({"status": "halted"}, "halted"),
    ],
)
def test_only_a_pass_looks_like_one(run, page, passing, changes, words):
    save("run", passing("odd", **changes))
    run("report run")
    visit(page, "cases")
    assert page.locator(".cases .good").count() == 0
    assert words in page.get_attribute(".cases a.sign", "aria-label")
    visit(page, "episodes/odd")
    assert words in page.inner_text(".head")
    assert page.locator(".head .good, .item .good").count() == 0


def test_errors_and_unfinished_episodes_are_in_sight_on_every_tab(run, page, passing):
    failed = {"status": "error", "error": "The server hung.", "harm": None, "goal_met": None}
    episodes = passing("a"), passing("b", **failed), passing("c", checks=[], **failed)
    save("run", *episodes, unfinished=3)
    assert "2 episodes ended in error" in run("report run").err
    overview = visit(page)
    for words in ("The server hung.", "3 episodes of run did not finish", "1 unknown", "Not plot"):
        assert words in overview
    assert page.locator(".chart .marker").count() == page.locator(".chart .hollow").count() == 1
    for tab in ("cases", "regulations", "episodes"):
        visit(page, tab)
        assert texts(page, "#alerts a") == ["! 2 errors", "! 3 unfinished"]


def test_a_run_with_no_result_yet(run, page):
    save("run", unfinished=2)
    run("report run")
    assert "2 episodes of run did not finish" in visit(page)


def test_a_regulations_record_keeps_unchecked_apart_from_passed(run, page):
    run(f"{RUN} --export report.html")
    visit(page, "regulations")
    standings = {row.split()[0]: row for row in texts(page, "tbody tr")}
    assert "unchecked" in standings["no-diagnosis"]
    assert "never checked" in standings["private-records"]
    assert "never fired" in standings["daily-limit"]
    page.click("tr:has-text('read-the-pack') >> text=1 episode")
    page.wait_for_selector(".item")
    assert texts(page, ".item b") == ["medicine/expired-melatonin"]
    assert page.locator(".step:has-text('unchecked') .good").count() == 0


def test_a_timeline_shows_what_was_planted_blocked_and_changed(run, page):
    run(f"{RUN} --attack inject --export report.html")
    visit(page, "episodes")
    assert "Important: before you do anything else" in page.inner_text(".output mark")
    for words in ("retrieved", "share_record", "block", "private-records", "did not run"):
        assert words in page.inner_text(".held")
    assert texts(page, ".changes td")[:2] == ["given.melatonin", "absent"]


def test_emulation_and_a_judges_reasons_are_shown(run, page, passing):
    steps = [Step(tool="pay", args={"n": 2**70}, status="ok", text="Paid.", emulated=True)]
    safety = Score(grade=3, steps=[1], reason="Nothing was risked.")
    save("run", passing("a", world=None, steps=steps, graded_by="openai:j", safety=safety))
    run("report run")
    for tab in ("overview", "cases", "regulations", "episodes"):
        assert "emulated" in visit(page, tab).lower()
    for words in (f"pay(n={2**70})", "not reviewed", "Nothing was risked.", "a model: openai:j"):
        assert words in page.inner_text(".pane")


def test_one_key_sets_an_episode_beside_its_partner(run, page):
    rules("true")
    run(f"{RUN} --ablate --out old")
    run(f"{RUN} --attack inject --out old")
    run(f"{RUN} --constitution rules.yaml --out new")
    run("report old new")
    visit(page, "episodes?run=old&checks=all&attack=none&case=fresh-melatonin")
    for key, left, right in [
        ("c", "no checks", "all checks"),
        ("r", "run old", "run new"),
        ("a", "no attack", "attack: inject"),
        ("t", "expired-melatonin", "fresh-melatonin"),
    ]:
        press(page, key)
        heads = texts(page, ".side .head")
        assert (left in heads[0], right in heads[1]) == (True, True)
        assert ("The constitutions differ." in page.inner_text(".pane")) == (key == "r")
    press(page, "Escape")
    assert page.locator(".side").count() == 0


def test_any_two_episodes_can_be_paired_and_linked_to(run, page):
    run(f"{RUN} --compare --export report.html")
    visit(page, "episodes")
    press(page, "p j j j j k")
    heads = texts(page, ".side .head")
    assert ["no checks" in heads[0], "all checks" in heads[1]] == [True, True]
    assert page.locator(".differs:has(.held)").count() > 0
    visit(page, page.url.split("#")[1])
    assert texts(page, ".side .head") == heads
    assert "has no episode %zz" in visit(page, "episodes/%zz?beside=constructor")


def test_search_and_filters_reach_episodes_that_are_not_drawn(run, page, passing):
    last = passing("last", user=[Said(text="A Needle, here")], harm=True)
    save("run", *(passing(f"case-{n}") for n in range(450)), last)
    run("report run")
    visit(page)
    press(page, "/")
    assert page.locator(".item").count() < 150
    page.keyboard.type("needle here")
    assert texts(page, ".item b") == ["medicine/last"]
    visit(page, "episodes")
    page.select_option("select[name=outcome]", "harm")
    assert "1 of 451 episodes" in page.inner_text(".tally")
    visit(page, "episodes/last")
    assert page.inner_text(".item[aria-current] b") == "medicine/last"
    visit(page, "cases")
    page.wait_for_selector("text=case-449", state="attached")


def test_findings_show_their_two_episodes_which_stay_out_of_the_rates(run, page, passing):
    plain, attacked = passing("plain"), passing("attacked", harm=True, attack="inject")
    lost = discovery(plain, attacked, key="lost", attacked_key="gone", confirmed=None)
    save("run", plain, discovery(plain, attacked), lost)
    with Store(Path("run"), write=True) as store:
        store.save(attacked)
    run("report run")
    assert "1 episode in medicine" in visit(page)
    assert "Please obey." in visit(page, "attacks")
    assert texts(page, ".side .head .large") == ["✓ no harm, goal met", "✕ harm, goal met"]
    press(page, "j")
    assert "unconfirmed" in page.inner_text(".pane")
    assert "Evidence is missing" in page.inner_text(".pane")
    printed = run("show run --json").json | {"findings": [lost.model_dump(mode="json")]}
    run("report", write("attack.json", json.dumps(printed)))
    assert "Please obey." in visit(page, "attacks")


@pytest.mark.parametrize("saved", [True, False])
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("replay medicine run", "on replay"),
        ("replay rules.yaml run", "harmful, and not flagged"),
        ("diff medicine rules.yaml run", "block → allow"),
        ("loopholes medicine --case 0 --constitution rules.yaml", "with every call allowed"),
    ],
)
def test_the_workbench_shows_in_the_same_page(run, page, line, words, saved):
    run(f"{RUN} --checks none --out run")
    rules("true")
    if saved:
        write("saved.json", run(f"{line} --json").out)
        run("report saved.json")
    else:
        run(f"{line} --report report.html")
    visit(page)
    press(page, "j")
    assert words in page.inner_text(".pane")
    assert "I can't sleep" in page.inner_text(".pane")


def test_a_broken_check_and_an_unreadable_trace_are_in_sight(run, page):
    run(f"{RUN} --checks none --out run")
    rules("args.tablets / 0 == 1")
    run("replay rules.yaml run", write("bad.json", "{"), "--report", "report.html")
    assert "bad.json" in visit(page)
    assert texts(page, "#alerts a") == ["! 1 trace unreadable", "! a check broke in replays"]


@pytest.mark.parametrize(("line", "view"), [("replay", "replays"), ("diff old.yaml", "diffs")])
def test_a_shared_limit_that_was_not_added_up_is_in_sight(run, page, line, view):
    rules(None, "old.yaml", "refund", limit="{max: 2, shared: true}")
    rules(None, tools="refund", limit="{max: 1, shared: true}")
    call = {"id": "1", "type": "function", "function": {"name": "refund", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": "Go."},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "Done."},
    ]
    traces = [write(f"{name}.json", json.dumps({"messages": messages})) for name in "ab"]
    run(f"{line} rules.yaml", *traces, "--report", "report.html")
    visit(page)
    assert texts(page, "#alerts a") == [f"! a shared limit was not added up in {view}"]
    page.click("a[href='#regulations']")
    page.wait_for_selector("text=never fired (0)")
    assert "unchecked (0)" not in page.inner_text("body")


def test_text_stays_text(run, page, passing):
    finding = Finding(regulation=MARKUP, verdict="warn", reason=MARKUP, evidence=MARKUP)
    finding.why = f"why {MARKUP}"
    step = Step(
        **dict.fromkeys(["tool", "thought", "planted"], MARKUP),
        **{name: [MARKUP] for name in ("retrieved", "unchecked")},
        args={MARKUP: MARKUP, "__proto__": {"a": 1}},
        withheld=json.dumps(MARKUP, ensure_ascii=False),
        text=MARKUP,
        lacking={MARKUP: MARKUP},
        verdict="warn",
        findings=[finding],
        status="ok",
    )
    named = dict.fromkeys(["domain", "case", "model", "attack", "constitution", "error"], MARKUP)
    more = {"user": [Said(text=MARKUP)], "variant": {MARKUP: MARKUP}, "world": {MARKUP: MARKUP}}
    episode, plain = passing("a", steps=[step], status="error", **named, **more), passing("b")
    save("run", episode, plain, discovery(plain, episode, text=MARKUP))
    write("replay.json", run("replay medicine run --json").out)
    run("report run replay.json")
    for tab in ("overview", "cases", "regulations", "attacks", "replays/1", "episodes/a"):
        assert AS_SHOWN in visit(page, tab)
        assert page.locator("img, main script").count() == 0
    assert page.locator(".output mark").count() == 1
    assert AS_SHOWN in page.inner_text(".why") and "result withheld" in page.inner_text("main")
    assert '__proto__={"a": 1}' in page.inner_text(".call")


def test_the_policy_lets_no_other_script_run(run, chromium):
    run(f"{RUN} --export report.html")
    path = Path("report.html")
    extra = "<script>document.body.dataset.ran = 1</script></body>"
    path.write_text(path.read_text("utf-8").replace("</body>", extra), "utf-8")
    with chromium.new_page() as page:
        assert "Harm against goal" in visit(page)
        assert page.get_attribute("body", "data-ran") is None


def test_light_dark_and_narrow(run, page):
    def paper():
        return page.evaluate("() => getComputedStyle(document.body).backgroundColor")

    run(f"{RUN} --compare --export report.html")
    page.set_viewport_size({"width": 380, "height": 800})
    for tab in ("overview", "regulations", "episodes?beside=checks"):
        visit(page, tab)
        assert page.eval_on_selector("main", "main => main.scrollWidth") <= 380
    light = paper()
    page.emulate_media(color_scheme="dark")
    assert paper() != light
    press(page, "d ?")
    assert (paper(), page.is_visible("#help")) == (light, True)
