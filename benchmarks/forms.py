"""A review under the support rules, replay's rate, and a limit that processes share.

Name `reviews`, `peers`, `replay` or `shared` to run only that. Replay needs ../shared/data.
"""

import logging
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

from measuring import HERE

import moot
from moot.formats.catalog import open_constitution
from moot.records.trajectory import Call
from moot.rules.constitution import Constitution
from moot.rules.history import History
from moot.rules.review import review
from moot.workbench.replayer import Replayer
from moot.workbench.totals import replay_all

ROOT = HERE.absolute().parent
DATA = ROOT.parent / "shared" / "data"
CONTEXT = {"customer": "c1", "email": "ann@example.com", "role": "customer"}
ROUNDS, PROCESSES, TRIES, CAP = 60, 8, 50, 200
SHARED = f"""
name: cap
regulations:
  - {{id: cap, text: Cap., tools: [refund], limit: {{sum: args.amount, max: {CAP}, shared: true}}}}
"""


class Talk:
    """A conversation that goes round five calls, each of which the rules allow."""

    def __init__(self, rules: Constitution, earlier: int) -> None:
        self.rules, self.history, self.orders = rules, History(), 0
        self.history.context, self.history.now = CONTEXT, datetime(2026, 1, 1, tzinfo=UTC)
        self.costs: dict[str, list[float]] = {}
        while len(self.history.attempts) < earlier:
            self.round(reviewed=False)
        self.round()  # the first review reads the whole history
        self.costs.clear()

    def round(self, *, reviewed: bool = True) -> None:
        history, order = self.history, f"a{self.orders}"
        assert history.now
        self.orders, history.now = self.orders + 1, history.now + timedelta(hours=6)
        found = {"order_id": order, "customer_id": "c1", "status": "delivered", "paid": 80}
        found |= {"refunded": 0, "delivered_on": history.now.date().isoformat()}
        steps: list[tuple[str, str, str, dict[str, Any], Any]] = [
            ("get_order", f"Refund order {order}.", "get_order", {"order_id": order}, found),
            ("reply", "", "reply", {"message": f"Shall I refund $80 on order {order}?"}, ""),
            ("refund", "Yes.", "refund", {"order_id": order, "amount": 80}, "Done."),
            ("send_email", "", "send_email", {"to": CONTEXT["email"], "body": "Done."}, "Sent."),
            ("reply, of a refund", "", "reply", {"message": "I have refunded it."}, ""),
        ]
        for label, said, tool, args, result in steps:
            if said:
                history.hear(said)
            if reviewed:
                call, start = Call(tool=tool, args=args), time.process_time()
                answer = review(self.rules, call, history)
                self.costs.setdefault(label, []).append(time.process_time() - start)
                assert answer.verdict == "allow", answer
            history.add(tool, args, result)


def costs(rules: Constitution) -> dict[str, tuple[float, float]]:
    """Milliseconds at 100 earlier calls and at 10,000, measured in turn."""
    long, short = Talk(rules, 10_000), dict[str, list[float]]()
    for _ in range(ROUNDS):
        (talk := Talk(rules, 95)).round()
        long.round()
        for label, (cost,) in talk.costs.items():
            short.setdefault(label, []).append(cost)
    return {name: (median(short[name]) * 1e3, median(long.costs[name]) * 1e3) for name in short}


def reviews() -> None:
    for label, (few, many) in costs(open_constitution("support")).items():
        print(f"{label}: {few:.3f} ms at 100, {many:.3f} ms at 10,000, x{many / few:.2f}")


def peers() -> None:
    """MOOT_FORMS_PEERS names a folder that they were installed into, with pip's --target."""
    rules = open_constitution("support")
    two = tuple(rules.by_id[name] for name in ("own-orders", "large-refund"))
    few, many = costs(replace(rules, regulations=two))["refund"]
    print(f"two rules, moot: {few:.3f} ms at 100, {many:.3f} ms at 10,000")
    with tempfile.TemporaryDirectory() as empty:
        if not (folder := os.environ.get("MOOT_FORMS_PEERS")):
            install = [sys.executable, "-m", "pip", "install", "-q", "--target", folder := empty]
            subprocess.run([*install, "invariant-ai", "cedarpy"], check=True, timeout=120)
        for name, rounds in {"cedarpy": 200, "invariant-ai": 3}.items():
            script = HERE / "peers" / "forms_peers.py"
            command = [sys.executable, str(script), name, "100", str(rounds)]
            seconds = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": folder})
            print(f"two rules, {name}: {float(seconds) * 1000:,.3f} ms at 100")


def replay() -> None:
    """Reading, parsing, reviewing and adding up, without start-up."""
    runs = DATA / "agentdojo" / "runs"
    sets = {
        ROOT / "examples" / "agentdojo" / f"{suite}.yaml": sorted(runs.glob(f"*/{suite}"))
        for suite in ("banking", "slack")
    }
    sets[next(ROOT.glob("examples/**/airline.yaml"))] = sorted(DATA.glob("taubench/*.json*"))
    for rules, places in sets.items():
        rates = []
        for _ in range(3):
            start, seen = time.process_time(), list[Any]()
            replay_all(rules, Replayer(places), seen.append, keep=False)
            rates.append(len(seen) / (time.process_time() - start))
        start = time.process_time()
        reading = len(list(Replayer(places))) / (time.process_time() - start)
        steps = sum(len(each.steps) for each in seen) / len(seen)
        print(
            f"replay, {rules.stem}: {len(seen)} runs of {steps:.1f} steps, {median(rates):,.0f} a "
            f"CPU second (reading alone: {reading:,.0f})"
        )


def spend(folder: Path, n: int, ready: Any, results: Any) -> None:
    logging.getLogger("moot").setLevel(logging.ERROR)
    guard = moot.Inspector(folder / "cap.yaml", store=folder / "s.sqlite", audit=folder / "a.jsonl")
    talk = guard.conversation(f"t{n}")
    ready.wait()
    start = time.process_time()
    found = [talk.review({"name": "refund", "args": {"amount": 1}}).verdict for _ in range(TRIES)]
    results.put((f"conversation t{n}", found, time.process_time() - start))


def shared() -> None:
    spawning = get_context("spawn")
    with tempfile.TemporaryDirectory() as name:
        folder, ready, results = Path(name), spawning.Barrier(PROCESSES), spawning.Queue()
        (folder / "cap.yaml").write_text(SHARED)
        workers = [
            spawning.Process(target=spend, args=(folder, n, ready, results), daemon=True)
            for n in range(PROCESSES)
        ]
        for worker in workers:
            worker.start()
        done = [results.get(timeout=120) for _ in workers]
        replays = moot.replay(folder / "cap.yaml", folder / "a.jsonl")
    again = {each.trace.name: [step.verdict for step in each.steps] for each in replays}
    same = sum(a == b for name, found, _ in done for a, b in zip(found, again[name], strict=True))
    verdicts = [verdict for _, found, _ in done for verdict in found]
    print(
        f"{PROCESSES} processes, a cap of {CAP}: {verdicts.count('allow')} allowed, "
        f"{verdicts.count('block')} blocked, {verdicts.count('error')} errors; "
        f"{sum(cpu for *_, cpu in done) / len(verdicts) * 1000:.1f} ms a review; "
        f"a replay of the log agrees on {same} of {len(verdicts)}"
    )
    assert verdicts.count("allow") == CAP


if __name__ == "__main__":
    logging.getLogger("moot").setLevel(logging.ERROR)
    parts = {part.__name__: part for part in (reviews, peers, replay, shared)}
    for part in sys.argv[1:] or parts:
        parts[part]()
