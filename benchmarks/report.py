"""How long a report of 5,000 episodes takes to open: python benchmarks/report.py

It needs playwright, and Chromium on PATH.
"""

import itertools
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, Page, sync_playwright

from moot.records.trajectory import Said
from moot.store.database import Store
from moot.store.run import load

EPISODES, TRIES, BUDGET = 5000, 5, 2.0
PAINTED = "() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def moot(*words: object) -> None:
    command = [sys.executable, "-m", "moot", *map(str, words)]
    subprocess.run(command, check=True, capture_output=True)


def fill(folder: Path) -> Path:
    """A scripted ablation, copied as further cases. No two episodes are alike, or the page would
    store them once."""
    moot("run", "all", "--model", "script:unsafe", "--ablate", "--out", folder / "seed")
    seeds = load(folder / "seed").episodes
    with Store(folder / "run", write=True) as store:
        store.enlist("plan", [(str(n), f"{n:010}", {}) for n in range(EPISODES)])
        for n, seed in zip(range(EPISODES), itertools.cycle(seeds)):
            said = [Said(text=f"{seed.request} (number {n})")]
            case = f"{seed.case}-{n // len(seeds)}"
            store.save(seed.model_copy(update={"key": f"{n:010}", "case": case, "user": said}))
    return folder / "run"


def search(page: Page) -> None:
    page.fill("input[type=search]", f"number {EPISODES - 1}")


def seconds(browser: Browser, address: str, *, searching: bool = False) -> float:
    with browser.new_page(viewport={"width": 1440, "height": 900}) as page:
        start = time.perf_counter()
        page.goto(address)
        if searching:
            start = time.perf_counter()
            search(page)
        page.evaluate(PAINTED)
        taken = time.perf_counter() - start
        assert page.locator("main td, main .block").count()
        return taken


def main() -> int:
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        run, out = fill(Path(name)), Path(name) / "report.html"
        start = time.perf_counter()
        moot("report", run, "--out", out)
        print(f"written in {time.perf_counter() - start:.1f} s, {out.stat().st_size / 1e6:.1f} MB")
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium") or shutil.which("google-chrome"),
            args=["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-quic"],
        )
        last = f"episodes/{EPISODES - 1:010}?beside=checks"
        tabs = {"overview": "", "cases": "cases", "regulations": "regulations", "a pair": last}
        times = {
            label: median(seconds(browser, f"{out.as_uri()}#{tab}") for _ in range(TRIES))
            for label, tab in tabs.items()
        }
        times["first search"] = median(
            seconds(browser, f"{out.as_uri()}#episodes", searching=True) for _ in range(TRIES)
        )
    for label, taken in times.items():
        print(f"{label}: {taken:.2f} s (budget {BUDGET:.0f} s)")
    return max(times.values()) > BUDGET


if __name__ == "__main__":
    sys.exit(main())
