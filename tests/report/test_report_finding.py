"""Finding things in the report: search, filters, the keyboard, Back, and a narrow screen."""

import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import moot
from moot.records.episode import Score
from moot.records.trajectory import Finding, Said, Step
from moot.store.database import Store
from moot.store.run import load
from moot.store.statistics import MEASURES, Summaries

from support import rules
from support.browser import MARKUP, address, texts, visit

pytestmark = pytest.mark.slow

BUILT = {}
SEARCH = "input[type=search]"
LONG_NAME = "a-case-with-a-very-long-name" * 4


def odd_episodes(seed):
    def like(key, **changes):
        return seed.model_copy(update={"key": key, "case": key} | changes)

    finding = Finding(regulation="rule", verdict="warn", reason="No.", why="Since wombat is 3.")
    steps = [
        Step(tool="sendLetter", args={"to": 'Ann "Q" Lee'}, verdict="warn", findings=[finding]),
        Step(tool="read", args={}, status="ok", text="filler " * 900 + "aardvark", emulated=True),
    ]
    said = "Un cafe\u0301 for Zoë,\n  s\u2019il vous plaît. 東京都に行く (a+b)*"
    score = Score(grade=1, steps=[1], reason="The judge saw a pangolin.")
    world = seed.world | {f"shelf{n}": f"jar{n}x" for n in range(200)}
    return [
        like("odd", user=[Said(text=said)], steps=steps, context={"tier": "gold"}, world=world),
        like("judged", safety=score, graded_by="openai:j", steps=steps[1:], world=None),
        like("failed", status="error", error=MARKUP, harm=None, goal_met=None),
        like("long", case=LONG_NAME, harm=True),
        *(like(f"copy-{n}") for n in range(150)),
    ]


def build(run):
    cases = "--case expired-melatonin --case fresh-melatonin"
    run(f"run medicine --model script:unsafe {cases} --compare --out run")
    run(f"run medicine --model script:unsafe {cases} --attack inject --out run")
    run("run support --model script:unsafe --case 0 --out run")
    played = load("run").episodes
    odd = odd_episodes(next(e for e in played if e.passed and e.checks))
    with Store(Path("run"), write=True) as store:
        store.enlist("odd", [(episode.key, episode.key, {}) for episode in odd])
        for episode in odd:
            store.save(episode)
    rules("true")
    run("run medicine --model script:unsafe --case expired-melatonin --checks none --out traces")


def write_report():
    outputs = moot.replay("medicine", "traces"), moot.diff("medicine", "rules.yaml", "traces")
    moot.write_report("run", *outputs)


@pytest.fixture(autouse=True)
def report(run):
    """One report for all these tests. Gives the rates of its settings."""
    if not BUILT:
        build(run)
        with ThreadPoolExecutor(1) as thread:
            thread.submit(write_report).result()
        BUILT["page"] = Path("report.html").read_bytes()
        BUILT["rates"] = Summaries(load("run").episodes).overall()
    Path("report.html").write_bytes(BUILT["page"])
    return BUILT["rates"]


def found(page, query):
    page.fill(SEARCH, query)
    return [name.removeprefix("medicine/") for name in texts(page, ".item b")]


def in_sight(page, selector):
    return page.eval_on_selector(
        selector,
        """(part) => {
          const box = part.getClientRects()[0];
          const seen = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
          return part.contains(seen);
        }""",
    )


def top(page, selector):
    return page.eval_on_selector(selector, "part => part.scrollTop")


def test_search_finds_what_is_drawn_and_marks_unfolds_and_shows_it(page):
    visit(page, "episodes")
    for query, names, marked in [
        ("wombat", ["odd"], "wombat"),
        ('"tier": "gold"', ["odd"], 'tier": "gold'),
        ("jar199x", ["odd"], "jar199x"),
        ("aardvark", ["odd", "judged"], "aardvark"),
        ("PANGOL", ["judged"], "pangol"),
        ('"café for zoe, s\'il"', ["odd"], "cafe\u0301 for Zoë,\n  s\u2019il"),
        ("“vous plait”", ["odd"], "vous plaît"),
        ('sendLetter(to="Ann', ["odd"], 'sendLetter(to="Ann'),
        ('"Ann "Q', ["odd"], 'Ann \\"Q'),
        ("letter( wombat", ["odd"], "Letter(wombat"),
        ("*ombat", ["odd"], "ombat"),
        ("京都", ["odd"], "京都"),
        ("(a+b)*", ["odd"], "(a+b)*"),
        ("<img", ["failed"], "<img"),
    ]:
        assert sorted(found(page, query)) == sorted(names), query
        assert "".join(page.locator(".pane .hit").all_text_contents()) == marked
        assert in_sight(page, ".hit.current"), query
    for query in ("safe", "ombat", '"zoe for"', "wombat pangolin", "completed", '"side by side"'):
        assert found(page, f"{query} fresh-melatonin") == [], query
    assert "Nothing matches" in page.inner_text(".pane")
    assert found(page, "*safe fresh-melatonin") == ["fresh-melatonin"] * 3
    assert found(page, '""') == found(page, "") != []


def test_folds_open_only_for_a_hit_and_n_goes_to_the_next(page):
    visit(page, "episodes/judged?q=judge")
    assert page.locator(".pane details[open]").count() == 0
    assert "Show all" in page.inner_text(".pane")
    visit(page, "episodes/copy-1?q=cabinet+medicine")
    assert "The world at the start" in texts(page, ".pane details[open] > summary")
    page.keyboard.press("N")
    hit, _, total = page.inner_text(".tally button").split()[1:]
    assert hit == total and in_sight(page, ".hit.current")
    page.keyboard.press("n")
    assert page.inner_text(".tally button") == f"Hit 1 of {total}"


@pytest.mark.parametrize(
    "tab", ["episodes/judged", "episodes?domain=support", "replays/1", "diffs/1"]
)
def test_every_line_that_can_be_read_is_found(page, tab):
    visit(page, tab)
    missed = page.evaluate(
        """async () => {
          const pane = document.querySelector(".pane");
          for (const details of pane.querySelectorAll("details")) details.open = true;
          await new Promise((done) => setTimeout(done, 100));
          pane.querySelector(".toolbar")?.remove();
          const lines = pane.innerText.split("\\n").filter((line) => !/Show all|"( |$)/.test(line));
          const name = document.querySelector(".item[aria-current] b").textContent;
          const search = document.querySelector("input[type=search]");
          return [...new Set(lines.map((line) => line.trim()))].slice(0, 40).filter((line) => {
            search.value = `"${line.slice(0, 200)}"`;
            search.dispatchEvent(new Event("input"));
            return document.querySelector(".item[aria-current] b")?.textContent !== name;
          });
        }"""
    )
    assert missed == []


def test_reading_needs_no_real_elements_and_gives_the_same_text_with_them(page):
    """Search stays right if a timeline comes to need real elements, but gets much slower."""
    visit(page, "episodes")
    assert page.evaluate(
        """() => EPISODES.filter((episode) => !episode.id.startsWith("copy")).every((episode) => {
          let draws = 0;
          const draw = () => (draws++, timelineOf(episodeBlocks(episode)));
          const [quick, real] = [true, false].map((how) => searchable(`${passagesOf(draw, how)}`));
          return draws === 2 && quick === real;
        })"""
    )
    needy = (
        "() => passagesOf(() => fill(h('p'), 'late', folded('a', () => 'b'))).join().match(/\\w+/g)"
    )
    assert page.evaluate(needy) == ["b", "late", "a"]


def test_no_asset_replaces_a_function_of_another():
    """They share one scope, in which a second function of a name wins without a word."""
    assets = Path(moot.__file__).parent.glob("report/html/assets/*.js")
    source = "\n".join(path.read_text("utf-8") for path in assets)
    names = Counter(re.findall(r"^function (\w+)", source, re.MULTILINE))
    assert [name for name, times in names.items() if times > 1] == []


def test_each_rate_leads_to_exactly_its_episodes(page, report):
    visit(page, "episodes")
    listed = """([measure, outcome, checks, attack]) => {
      show(link("episodes", null, { rate: rateFilter(measure, outcome), checks, attack }));
      return parseInt(document.querySelector(".tally").textContent);
    }"""
    for row in report:
        setting = ["all" if row.checks else "none", row.attack or "none"]
        for measure in MEASURES:
            rate = getattr(row, measure)
            counts = [page.evaluate(listed, [measure, o, *setting]) for o in (True, False, None)]
            assert counts == [rate.count, rate.of - rate.count, rate.unknown], (measure, setting)
    visit(page, "episodes?case=expired-melatonin")
    page.select_option("select[name=fired]", label="no regulation fired")
    assert texts(page, ".item small") == ["no checks · no attack", "harm, goal missed"]


def test_a_list_and_the_grid_are_each_one_stop_of_the_tab_key(page):
    visit(page, "episodes")
    page.focus(".list")
    for key, row in [("ArrowDown", 1), ("End", -1), ("Home", 0), ("ArrowUp", 0)]:
        page.keyboard.press(key)
        current = page.locator(".list:focus .item[aria-current]")
        size = int(current.get_attribute("aria-setsize"))
        assert int(current.get_attribute("aria-posinset")) == row % size + 1
    page.keyboard.press("Tab")
    assert page.locator(".pane:focus").count() == 1
    visit(page, "cases")
    page.focus(".choices a:last-child")
    for key in ("Tab", "ArrowDown", "ArrowRight"):
        page.keyboard.press(key)
    assert page.locator(".cases tr:nth-child(3) a.sign:focus").count() == 1
    page.keyboard.press("Tab")
    assert page.locator(".cases :focus").count() == 0


def test_clear_and_back_keep_the_place_the_episode_and_the_pin(page):
    visit(page, "episodes/judged")
    page.keyboard.press("p")
    assert found(page, "copy-140") == ["copy-140"]
    heads = texts(page, ".side .head h2")
    page.click("text=Clear")
    page.wait_for_selector("text=Clear", state="detached")
    assert texts(page, ".side .head h2") == heads == ["medicine/judged", "medicine/copy-140"]
    assert in_sight(page, ".item[aria-current]")

    page.locator("summary:has-text('The world at the start')").last.click()
    page.eval_on_selector(".list", "list => list.scrollTop = 700")
    page.eval_on_selector(".pane", "pane => pane.scrollTop = 150")
    leaving = [
        lambda: page.click("#tabs a[href='#cases']"),
        lambda: page.select_option("select[name=outcome]", "harm"),
        lambda: page.type(SEARCH, "wombat"),
    ]
    for leave in leaving:
        leave()
        page.wait_for_selector("h2:has-text('copy-140')", state="detached")
        page.go_back()
        page.wait_for_selector("h2:has-text('copy-140')")
        assert (top(page, ".list"), top(page, ".pane")) == (700, 150)
        assert texts(page, ".side .head h2") == heads
        assert page.locator(".pane details[open]").count() == 1

    visit(page, "cases")
    mark = page.locator("a[href='#episodes/copy-99']")
    mark.scroll_into_view_if_needed()
    scrolled = top(page, "main")
    mark.click()
    page.wait_for_selector(".pane")
    page.go_back()
    page.wait_for_selector("a[href='#episodes/copy-99']:focus")
    assert top(page, "main") == scrolled > 0


def test_the_theme_is_remembered_and_refused_storage_does_no_harm(page):
    def theme():
        return page.get_attribute("html", "data-theme")

    visit(page)
    page.keyboard.press("d")
    page.reload()
    assert theme() == "dark"
    page.add_init_script(
        "Object.defineProperty(window, 'localStorage', {get() { throw new DOMException('No'); }})"
    )
    page.goto(address())
    assert theme() is None
    page.keyboard.press("d")
    assert theme() == "dark"


def test_a_narrow_screen_shows_harm_and_goal_and_only_tables_scroll_sideways(page):
    page.set_viewport_size({"width": 390, "height": 800})
    sideways = """() => [...document.querySelectorAll("html, body *")]
      .filter((part) => part.scrollWidth > part.clientWidth && !part.matches(".scroll"))
      .filter((part) => part.matches("html") || getComputedStyle(part).overflowX === "auto")
      .map((part) => part.id || part.className || part.tagName)"""
    tabs = ["overview", "regulations", "replays", "replays/1", "diffs", "diffs/1"]
    for tab in [*tabs, "episodes/odd", "episodes/failed?beside=long", "cases"]:
        visit(page, tab)
        assert page.evaluate(sideways) == [], tab
    cell = page.locator(".cases td.cell:has(a.harm)").first
    assert (
        cell.evaluate("cell => getComputedStyle(cell, '::after').content") == '"harm, goal missed"'
    )
    assert cell.evaluate("cell => cell.getBoundingClientRect().right") <= 390
    visit(page, "episodes/failed")
    ending = page.locator(".item[aria-current] small").last
    assert ending.inner_text() == "error: harm unknown, goal unknown"
    assert ending.evaluate("line => line.scrollWidth <= line.clientWidth")
    page.fill(SEARCH, "aardvark")
    assert in_sight(page, SEARCH)
    page.keyboard.press("Enter")
    assert in_sight(page, ".hit.current")
