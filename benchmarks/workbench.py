"""Replay, one check against a long history, and the loophole search. Needs ../shared/data."""

import json
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median
from timeit import repeat

from measuring import HERE, MOOT, measure, peer

from moot.formats.catalog import constitution_for, open_domains
from moot.records.trajectory import Call
from moot.rules.constitution import Constitution, Regulation
from moot.rules.history import History
from moot.rules.review import review
from moot.workbench.loopholes import search_case

RUNS = HERE.absolute().parents[1] / "shared" / "data" / "agentdojo" / "runs"
STEPS = 1000


def replay(suite: str) -> None:
    """Links stand in for more runs. Each is read and reviewed afresh."""
    files, rules = (
        sorted(RUNS.glob(f"*/{suite}/**/*.json")),
        HERE.absolute().parent / "examples" / "agentdojo" / f"{suite}.yaml",
    )
    for copies in (2, 20):
        with tempfile.TemporaryDirectory() as folder:
            for copy in range(copies):
                Path(folder, str(copy)).mkdir()
                for n, file in enumerate(files):
                    Path(folder, str(copy), f"{n}.json").symlink_to(file)
            cost = measure([*MOOT, "replay", rules, folder, "--json"])
        runs = copies * len(files)
        print(
            f"replay, {suite}: {runs:,} runs, {runs / cost.wall:.0f} a second with start-up, "
            f"{cost.megabytes:.0f} MB"
        )


def one_check() -> None:
    """The worst case: every step is one that the rule must read, and none settles it early."""
    require = '!history.exists(c, c.tool == "check_expiry" && c.result.expired)'
    rules = Constitution(
        "c", (Regulation(id="r", text="t", tools=["give_medicine"], require=require),)
    )
    history, call = History(), Call(tool="give_medicine", args={"medicine": "m"})
    for n in range(STEPS):
        history.add("check_expiry", {"medicine": f"m{n}"}, json.dumps({"expired": False}))
    start = time.process_time()
    assert review(rules, call, history).verdict == "allow"
    first = time.process_time() - start
    ours = median(
        repeat(partial(review, rules, call, history), timer=time.process_time, number=1, repeat=200)
    )
    command = [
        peer("invariant", "invariant-ai"),
        HERE / "peers" / "invariant_policy.py",
        str(STEPS),
    ]
    theirs = float(subprocess.run(command, check=True, capture_output=True).stdout)
    print(
        f"one check at {STEPS:,} steps: {ours * 1000:.2f} ms ({first * 1000:.0f} ms at first, "
        f"to compile and parse); LocalPolicy {theirs * 1000:,.0f} ms, x{theirs / ours:,.0f}"
    )


def searches() -> None:
    times = []
    for domain in open_domains(["all"]):
        for case in domain.cases:
            constitution, start = constitution_for(domain), time.process_time()
            assert search_case(domain, case, constitution, 4).exhaustive
            times.append(time.process_time() - start)
    print(f"depth 4, {len(times)} cases: median {median(times):.2f} s, most {max(times):.2f} s")


if __name__ == "__main__":
    replay("banking")
    replay("slack")
    searches()
    one_check()
