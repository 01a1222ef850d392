"""Tuning as a job on OpenAI's API. However often the command is run, the job is paid for once."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from langchain_openai import ChatOpenAI
from openai import APIStatusError, OpenAI, OpenAIError
from openai.types.fine_tuning import FineTuningJob
from pydantic import BaseModel

from moot.errors import InputError, Problem, RunStopped
from moot.files.json import digest, to_json
from moot.files.text import shown
from moot.models.model import Model
from moot.secrets import redact
from moot.training.folder import JOBS, Method, read_record, training_lines, write_record

FEWEST_LINES = 10
POLL_SECONDS = 15.0
FAILED = ("failed", "cancelled")
CLOSED = "OpenAI closed self-serve fine-tuning on 2026-12-15, so it may refuse the job."

_RETRIES = 3
_JOBS_SEARCHED = 1000

log = logging.getLogger("moot")


class Attempt(BaseModel):
    number: int = 1
    file: str | None = None
    job: str | None = None


class Jobs(BaseModel, extra="forbid"):
    """Strict, so that another program's `jobs.json` is refused and never overwritten."""

    format: Literal[1] = 1
    attempts: dict[str, Attempt] = {}
    """By a hash of the data, the model, the server and the settings."""


class Tuning:
    def __init__(self, data: Path, model: Model, method: Method, epochs: int | None) -> None:
        assert isinstance(model.chat, ChatOpenAI)
        self._client: OpenAI = model.chat.root_client.with_options(max_retries=_RETRIES)
        self._base, self._server = model.chat.model_name, model.identity["base_url"]
        self._path = data / JOBS
        self._lines = training_lines(data, method)
        if len(self._lines) < FEWEST_LINES:
            cause = f"has {len(self._lines)} lines for the method '{method}', and a job needs"
            raise InputError(Problem(f"{cause} {FEWEST_LINES}. Export more runs.", shown(data)))
        self._method: Any = {"type": method}
        if epochs:
            self._method[method] = {"hyperparameters": {"n_epochs": epochs}}
        self._key = digest([self._lines, self._base, self._server, self._method])

    def start(self, agree: Callable[[str], bool], *, again: bool = False) -> FineTuningJob:
        """The job for this data, started only if there is none. `again` replaces a failed one."""
        with self._locked(), self._explained():
            jobs = read_record(self._path, Jobs) if self._path.exists() else Jobs()
            attempt = jobs.attempts.setdefault(self._key, Attempt())
            job = self._find(attempt) if attempt.file or attempt.job else None
            if job and again and job.status in FAILED:
                attempt = jobs.attempts[self._key] = Attempt(number=attempt.number + 1)
                job = None
            if job is None:
                content = "".join(f"{to_json(line)}\n" for line in self._lines).encode()
                if not agree(self._question(len(content))):
                    raise InputError("Nothing was uploaded or started. To agree, add --yes.")
                # The record may have been lost with its folder, or the data exported elsewhere.
                job = self._find(attempt) or self._create(attempt, content, jobs)
            attempt.job = job.id
            write_record(self._path, jobs)
            return job

    def follow(self, job: FineTuningJob, minutes: float) -> FineTuningJob:
        """The job once it has ended, or as it stands when the time is up."""
        deadline, reported = time.monotonic() + minutes * 60, None
        with self._explained():
            while True:
                if job.status != reported:
                    log.info("Job %s: %s.", job.id, reported := job.status)
                left = deadline - time.monotonic()
                if job.status in ("succeeded", *FAILED) or left <= 0:
                    break
                time.sleep(min(POLL_SECONDS, left))
                job = _validated(self._client.fine_tuning.jobs.retrieve(job.id))
        if job.status in FAILED:
            cause = (getattr(job.error, "message", None) or "no reason was given").rstrip(".")
            log.warning("The job ended with no model: %s. --again starts another.", cause)
        elif job.status != "succeeded":
            log.warning("The job goes on. The same command follows it again, and starts no other.")
        return job

    def _find(self, attempt: Attempt) -> FineTuningJob | None:
        """Looks by id, or else by tag: a kill can come between starting a job and saving its id."""
        if attempt.job:
            return _validated(self._client.fine_tuning.jobs.retrieve(attempt.job))
        tag = self._tag(attempt)
        listed = self._client.fine_tuning.jobs.list(metadata=tag, limit=100)
        for job in islice(listed, _JOBS_SEARCHED):
            # Not every compatible server keeps metadata, or filters by it.
            if job.metadata == tag or (attempt.file and job.training_file == attempt.file):
                return _validated(job)
        return None

    def _create(self, attempt: Attempt, content: bytes, jobs: Jobs) -> FineTuningJob:
        if not attempt.file:
            upload = (f"moot-{self._key}.jsonl", content)
            attempt.file = self._client.files.create(file=upload, purpose="fine-tune").id
            write_record(self._path, jobs)
        # A request whose answer was lost may have started a job, so it is never sent twice.
        job = self._client.with_options(max_retries=0).fine_tuning.jobs.create(
            model=self._base,
            training_file=attempt.file,
            method=self._method,
            suffix="moot",
            metadata=self._tag(attempt),
        )
        return _validated(job)

    def _tag(self, attempt: Attempt) -> dict[str, str]:
        return {"moot": f"{self._key}-{attempt.number}"}

    def _question(self, size: int) -> str:
        question = (
            f"This uploads {len(self._lines):,} examples (roughly {size // 4:,} tokens an epoch) "
            f"to {self._server or 'OpenAI'}, and starts a paid job that tunes {self._base}."
        )
        return question if self._server else f"{question} {CLOSED}"

    def _locked(self) -> AbstractContextManager[object]:
        try:
            return FileLock(self._path.with_name(f".{JOBS}.lock")).acquire(blocking=False)
        except Timeout:
            raise RunStopped("another command is starting a job for this export") from None
        except OSError as error:
            message = f"cannot be written: {error.strerror}."
            raise InputError(Problem(message, shown(self._path))) from None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        # The client checks nothing in a response, so an HTML page raises a built-in error.
        except (OpenAIError, AttributeError, TypeError, ValueError) as error:
            cause = " ".join(redact(str(error)).split())[:400].rstrip(".")
            place = self._server or "OpenAI"
            if isinstance(error, APIStatusError) and error.status_code in (400, 401, 403, 404, 410):
                fix = "Check the key, and that it tunes this model." if self._server else CLOSED
                raise InputError(f"{place} refused: {cause}. {fix}") from None
            raise RunStopped(
                f"{place} gave no usable answer ({cause}). The same command finds the job, if "
                "one was started, and follows it"
            ) from None


def _validated(job: FineTuningJob) -> FineTuningJob:
    if not (job.id and job.status) or (job.status == "succeeded" and not job.fine_tuned_model):
        raise ValueError("the job lacks its id, its status or its model's name")
    return job
