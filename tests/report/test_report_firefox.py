"""The report's main paths in Firefox."""

import pytest

from support import rules, write
from support.browser import address
from support.firefox import until

pytestmark = pytest.mark.slow


def test_the_main_paths(cli, firefox):
    cases = "--case expired-melatonin --case fresh-melatonin"
    cli(f"run medicine --model script:unsafe {cases} --compare --out run")
    rules("true")
    outputs = {"replay.json": "replay medicine run", "diff.json": "diff medicine rules.yaml run"}
    for name, command in outputs.items():
        write(name, cli(f"{command} --json").out)
    cli("report run", *outputs)

    firefox.goto(address())
    assert firefox.texts("h1") == ["Harm against goal"]
    for tab in ("cases", "regulations", "replays", "diffs", "episodes"):
        firefox.click(f"#tabs a[href='#{tab}']")
        firefox.wait_for(f"#tabs a[href='#{tab}'][aria-current]")
        assert firefox.texts("main td, main .item")
    everything = firefox.texts(".item")

    firefox.press("/", *'"did not run" expired-melatonin', "Enter")
    assert firefox.texts(".item b") == ["medicine/expired-melatonin"]
    assert "did not run" in firefox.texts(".pane .hit")
    firefox.click(".held button.regulation")
    assert "Its check" in firefox.wait_for("#regulation")[0]
    firefox.press("Escape", "c")
    left, right = firefox.wait_for(".side .head")
    assert ("no checks" in left, "all checks" in right) == (True, True)

    firefox.click(".tally a")
    until(lambda: firefox.texts(".item") == everything, "the whole list")
    assert firefox.texts(".side .head") == [left, right]
    firefox.click("#item-0")
    firefox.wait_for("#item-0[aria-current]")
    firefox.press("ArrowDown", "Tab")
    assert firefox.texts("#item-1[aria-current]") and firefox.texts(".pane:focus")
    firefox.back()
    until(lambda: firefox.texts(".side .head") == [left, right], "the comparison")

    firefox.press("d")
    theme = firefox.evaluate("document.documentElement.dataset.theme")
    firefox.resize(390, 800)
    firefox.goto(f"{address()}#cases")
    assert firefox.evaluate("document.documentElement.dataset.theme") == theme
    assert firefox.evaluate("document.getElementById('main').scrollWidth") <= 390
    assert firefox.noise == []

    # An error would have been heard.
    firefox.evaluate("setTimeout(() => missing())")
    until(lambda: firefox.evaluate("1") and firefox.noise, "an error")
