"""`moot fuzz` in the terminal: its progress, the review of a pair, and the summary."""

import os
import sys
from typing import Any

from rich.console import Console

from moot.concurrency import in_background
from moot.files.text import shown
from moot.fuzz.jobs import Pair
from moot.fuzz.nodes import EMBEDDINGS, Fuzzer
from moot.fuzz.review import Review
from moot.fuzz.session import APPLICATION_LOG, Outcome
from moot.jobs.progress import Progress
from moot.records.result import Result
from moot.report.text import count, labelled, plain, say

_CHOICES = "Enter keeps both questions, 1 the first, 2 the second, 3 neither; q quits: "
_SHOWN = 3


def announce(console: Console, fuzzer: Fuzzer, *, reviewing: bool) -> None:
    config, judge = fuzzer.config, fuzzer.judge
    writer = f"{fuzzer.writer.name}{' (the embedded model)' if fuzzer.writer.embedded else ''}"
    say(console, f"Asking {config.model_file} {count(config.n, 'pair')}, written by {writer}.")
    if judge:
        say(console, f"Similarity is judged by {judge.name}, which is shown the answers.")
    else:
        unused = " and use 'judge_prompt'" if config.judge_prompt else ""
        say(console, f"Similarity is measured by {EMBEDDINGS}, which can miss a contradiction.")
        say(console, f"Name a 'judge_model' to have a model judge it{unused}.")
    if reviewing:
        say(console, f"What call_model prints goes to {APPLICATION_LOG}.")


class Screen(Progress):
    def __init__(self, console: Console, total: int) -> None:
        self._console, self._total, self._done, self._asking = console, total, 0, False

    def advance(self, result: Result | None = None, *, by: int = 1, reused: bool = False) -> None:
        """Silent while a person is reading and typing."""
        self._done += by
        if isinstance(result, Pair) and not (reused or self._asking):
            ending = f"similarity {result.similarity}" if result.judge else f"error: {result.error}"
            say(self._console, f"{self._done}/{self._total} {ending}", "dim")

    async def review(self, pair: Pair, waiting: int) -> list[str] | None:
        both = [pair.input_1, pair.input_2]
        meanings = {"": both, "1": both[:1], "2": both[1:], "3": [], "q": None}
        say(self._console)
        show_pair(self._console, pair, f", {waiting} more waiting" if waiting else "")
        self._asking, choice = True, "?"
        while choice not in meanings:
            self._console.print(plain(_CHOICES, "bold"), end="", soft_wrap=True)
            # Python's own buffer has a lock, which a thread left waiting would hold at exit.
            line = await in_background(lambda: os.read(sys.stdin.fileno(), 4096))
            choice = line.decode(errors="replace").strip().lower() if line else "q"
        self._asking = False
        return meanings[choice]


def show_pair(console: Console, pair: Pair, note: str = "") -> None:
    entry = pair.entry
    say(console, f"Similarity {pair.similarity} of 10{note}", "bold")
    labelled(console, "question 1", plain(entry.input_1, "bold"))
    labelled(console, "answer 1", entry.output_1)
    labelled(console, "question 2", plain(entry.input_2, "bold"))
    labelled(console, "answer 2", entry.output_2)
    labelled(console, "why", entry.judge.logic)


def summarise(console: Console, outcome: Outcome, review: Review | None) -> None:
    config, findings, errors = outcome.fuzzer.config, outcome.findings, outcome.errors
    for pair in [] if review else findings[:_SHOWN]:
        say(console)
        show_pair(console, pair)
    for pair in errors[:_SHOWN]:
        say(console, "\nError", "bold red")
        labelled(console, "question 1", pair.input_1)
        labelled(console, "question 2", pair.input_2)
        labelled(console, "cause", str(pair.error))
    say(
        console,
        f"\n{len(outcome.pairs)} of {count(config.n, 'pair')} scored by {outcome.measure}: "
        f"{len(findings)} at similarity {config.max_similarity} or less. "
        f"{count(len(errors), 'error')}.",
    )
    if outcome.reused:
        say(console, f"Resumed: {count(outcome.reused, 'pair')} had already finished.")
    if outcome.stopped:
        say(console, f"Stopped, because {outcome.stopped}.")
    if errors:
        say(console, f"To try the errors again, add: --out {shown(outcome.folder)}")
    if review:
        _summarise_review(console, review)


def _summarise_review(console: Console, review: Review) -> None:
    kept, dataset = sum(len(decision.kept) for decision in review.decisions), review.dataset
    places = f" in {shown(dataset.file)}" if kept else ""
    if kept > review.unsent and dataset.client:
        places += f" and the LangSmith dataset {dataset.dataset_id}"
    say(console, f"Kept {count(kept, 'question')}{places}.")
    if review.unsent:
        say(console, f"{review.unsent} did not reach LangSmith. The same command sends them.")
    if review.quit:
        say(console, "The same command goes on from here.")


def as_json(outcome: Outcome, review: Review | None) -> dict[str, Any]:
    described = {"input_1", "input_2", "output_1", "output_2", "error"}
    return {
        "pairs": [pair.entry for pair in outcome.pairs],
        "errors": [pair.model_dump(include=described) for pair in outcome.errors],
        "findings": len(outcome.findings),
        "written_by": outcome.fuzzer.writer.name,
        "scored_by": outcome.measure,
        "stopped": outcome.stopped,
        "kept": [q for decision in review.decisions for q in decision.kept] if review else [],
        "dataset_id": review.dataset.dataset_id if review and review.dataset.client else None,
        "folder": shown(outcome.folder),
    }
