"""A run of `moot fuzz`: pairs written as they are needed, asked, and dumped or reviewed."""

import asyncio
import os
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from moot.concurrency import wait_for
from moot.errors import InputError, Problem, RunStopped
from moot.files.json import digest
from moot.files.text import read_text, shown
from moot.formats.langfuzz import Config, persist, read_persistence, write_dump
from moot.fuzz.application import Application
from moot.fuzz.jobs import Draft, DraftJob, Pair, PairJob
from moot.fuzz.nodes import EMBEDDINGS, Fuzzer
from moot.fuzz.review import KeptQuestions, Review, Reviewer
from moot.jobs.limits import MAX_CONCURRENCY, Limits
from moot.jobs.progress import UNSEEN, Progress
from moot.jobs.runner import Runner, open_run
from moot.langsmith import tracing
from moot.models.embedded.embeddings import MiniLMEmbeddings
from moot.models.model import Model
from moot.models.specs import TIMEOUT, resolve
from moot.records.result import Result

FUZZ_RUNS = Path(".moot/fuzz")
APPLICATION_LOG = FUZZ_RUNS / "call_model.log"

# The embedded model would otherwise write the same pair every time.
_TEMPERATURE = 0.7
_DAY = 86_400


def fuzzer_for(config: Config, timeout: float = TIMEOUT) -> Fuzzer:
    """Raises InputError. Sends nothing."""
    if not 0 < timeout <= _DAY:
        raise InputError(f"--timeout must be over 0 and at most {_DAY} seconds, not {timeout:g}.")

    def model(key: str, name: str, temperature: float | None = None) -> Model:
        local = name.partition(":")[0] == "local"
        try:
            found = resolve(name, timeout, temperature=temperature if local else None)
            _ = found.chat
        except InputError as error:
            raise InputError(config.problem(key, f"'{key}': {error}")) from None
        return found

    writer = model("question_gen_model", config.question_gen_model or "local", _TEMPERATURE)
    named = config.judge_model or "embeddings"
    judge = None if named == "embeddings" else model("judge_model", named)
    return Fuzzer(config, writer, judge, digest(read_text(Path(config.model_file))))


@dataclass
class Outcome:
    fuzzer: Fuzzer
    folder: Path
    review: Review | None
    asked: dict[int, Pair] = field(default_factory=dict)
    reused: int = 0
    stopped: str | None = None
    """Why there are fewer pairs than were asked for, unless the user quit."""

    @property
    def pairs(self) -> list[Pair]:
        return [pair for _, pair in sorted(self.asked.items()) if pair.judge]

    @property
    def errors(self) -> list[Pair]:
        return [pair for _, pair in sorted(self.asked.items()) if not pair.judge]

    @property
    def findings(self) -> list[Pair]:
        """Least similar first."""
        found = (p for p in self.pairs if p.similarity <= self.fuzzer.config.max_similarity)
        return sorted(found, key=lambda pair: pair.similarity)

    @property
    def measure(self) -> str:
        return self.fuzzer.judge.name if self.fuzzer.judge else EMBEDDINGS


def fuzz(
    fuzzer: Fuzzer,
    file: Path,
    reviewer: Reviewer | None,
    out: Path | None,
    timeout: float,
    progress: Progress = UNSEEN,
) -> Outcome:
    """The file gets every pair, or with a reviewer the questions that they keep."""
    if reviewer is None:
        return wait_for(_fuzz(fuzzer, file, out, timeout, progress))
    with KeptQuestions(fuzzer.config, file) as kept:
        return wait_for(
            _fuzz(fuzzer, Review(fuzzer.config, kept, reviewer), out, timeout, progress)
        )


async def _fuzz(
    fuzzer: Fuzzer, destination: Path | Review, out: Path | None, timeout: float, progress: Progress
) -> Outcome:
    config, review = fuzzer.config, destination if isinstance(destination, Review) else None
    _check_files(config, destination if isinstance(destination, Path) else destination.dataset.file)
    plan = digest([fuzzer.writing, fuzzer.asking, config.n, config.persistence_path])
    application = Application(
        Path(config.model_file),
        config.max_concurrency,
        timeout,
        traced=bool(review and review.dataset.client),
        log=APPLICATION_LOG if review else None,
    )
    async with application:
        fuzzer.writer.prepare()
        if fuzzer.judge:
            fuzzer.judge.prepare()
        else:
            MiniLMEmbeddings().load()
        limits = Limits(out=out, concurrency=min(config.max_concurrency, MAX_CONCURRENCY))
        async with open_run(limits, (), "fuzz", plan, FUZZ_RUNS) as runner:
            store, outcome = runner.store, Outcome(fuzzer, runner.store.folder, review)
            # This slot stays empty while there is something to resume.
            store.enlist(plan, [("end", plan, {})])
            session = _Session(outcome, runner, plan, application, destination, progress)
            progress.start(config.n, "pairs")
            with tracing.off():
                if await session.run():
                    store.save(Result(key=plan))
    return outcome


class _Session:
    def __init__(
        self,
        outcome: Outcome,
        runner: Runner,
        plan: str,
        application: Application,
        destination: Path | Review,
        progress: Progress,
    ) -> None:
        self.outcome, self.store, self.plan, self.ask = outcome, runner.store, plan, application.ask
        self.fuzzer, self.config, self.progress = outcome.fuzzer, outcome.fuzzer.config, progress
        self.destination, self.runner = destination, runner
        self.drafting, self.waiting = asyncio.Lock(), deque[tuple[str, str]]()
        self.written: list[str] = []
        self.drafts = self.begun = 0
        self.exhausted = False

    async def run(self) -> bool:
        """Whether nothing is left to resume."""
        if isinstance(self.destination, Review):
            settled = await self.destination.during(self.generate(), self.store, self.plan)
        else:
            try:
                await self.generate()
            finally:
                if self.outcome.asked or self.outcome.stopped:
                    self.dump(self.destination)
            settled = True
        return settled and (self.exhausted or not self.outcome.stopped)

    async def generate(self) -> None:
        stopped = await self.runner.each(range(self.config.n), self.one)
        self.outcome.stopped = self.outcome.stopped or stopped

    async def one(self, _: int) -> None:
        async with self.drafting:
            if isinstance(self.destination, Review):
                await self.destination.room()
            while not self.waiting:
                await self.draft()
            self.begun += 1
            job = PairJob(self.fuzzer, self.ask, self.begun, self.waiting.popleft())
        self.store.enlist(self.plan, [(job.slot, job.key, job.marks)])
        if reused := self.store.done(job.key):
            self.outcome.reused += 1
        else:
            with suppress(ValueError):  # there was no earlier try
                job.earlier = self.store.get(job.key, Pair)
            await self.runner.one(job)
        pair = self.outcome.asked[job.number] = self.store.get(job.key, Pair)
        done = len(self.outcome.asked)
        if isinstance(self.destination, Review):
            self.destination.offer(pair)
        elif not reused and done % (done // 100 + 1) == 0:  # a long dump is rewritten less often
            self.dump(self.destination)
        self.progress.advance(pair, reused=reused)

    async def draft(self) -> None:
        """Its questions are persisted before any is asked, so no other run can take them."""
        if self.outcome.stopped:
            raise RunStopped(self.outcome.stopped)
        self.drafts += 1
        history = self.config.persistence
        taken = list(dict.fromkeys([*read_persistence(history).generated_questions, *self.written]))
        job = DraftJob(self.fuzzer, self.ask, self.drafts, self.config.n - self.begun, taken)
        self.store.enlist(self.plan, [(job.slot, job.key, job.marks)])
        if not self.store.done(job.key):
            await self.runner.one(job)
        draft = self.store.get(job.key, Draft)
        if draft.error:
            self.outcome.stopped, self.exhausted = draft.error.rstrip("."), draft.exhausted
            raise RunStopped(self.outcome.stopped)
        self.written += (questions := [question for pair in draft.pairs for question in pair])
        persist(history, questions)
        self.waiting += draft.pairs

    def dump(self, path: Path) -> None:
        """A run that scored nothing leaves an earlier dump as it was."""
        if self.outcome.pairs or not path.exists():
            write_dump(path, (pair.entry for pair in self.outcome.pairs))


def _check_files(config: Config, output: Path) -> None:
    """Before anything is spent."""
    others = [config.file, Path(config.model_file), config.persistence]
    if output.resolve() in [path.resolve() for path in others if path]:
        message = "is one of this run's inputs, and would be overwritten. Name another file."
        raise InputError(Problem(message, shown(output)))
    read_persistence(config.persistence)
    for path in filter(None, [output, config.persistence]):
        target = path.resolve()
        folder = next(parent for parent in [*target.parents, target] if os.path.lexists(parent))
        special = os.path.lexists(target) and not target.is_file()
        if special or not (folder.is_dir() and os.access(folder, os.W_OK)):
            message = "cannot be written. Name a plain file, in a folder that you can write to."
            raise InputError(Problem(message, shown(path)))
