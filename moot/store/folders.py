"""Where runs are kept when the user names no folder."""

import re
import time
from contextlib import suppress
from pathlib import Path

from moot.errors import InputError
from moot.store.database import FILE, Store

RUNS = Path(".moot/runs")


def folder_for(title: str, plan: str, root: Path = RUNS) -> Path:
    """The newest run of the same plan if it was cut short, or else a new folder."""
    ending = f"{re.sub(r'[^A-Za-z0-9_.]+', '-', title)[:40]}-{plan[:6]}"
    if earlier := sorted(root.glob(f"*-{ending}")):
        with suppress(InputError), Store(earlier[-1]) as store:
            if store.resumable(plan):
                return earlier[-1]
    now = time.time()
    while (
        folder := root / f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime(now))}-{ending}"
    ).exists():
        now += 1
    return folder


def latest() -> Path:
    if files := list(RUNS.glob(f"*/{FILE}")):
        return max(files, key=lambda file: file.stat().st_mtime_ns).parent
    raise InputError(f"There is no run in {RUNS}. Name a run's folder, or start one: moot run")
