"""The jobs of `moot fuzz`, and what they save."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from moot.files.json import digest
from moot.formats.langfuzz import Entry, Judgement
from moot.fuzz.graphs import TRIES, asking, writing
from moot.fuzz.nodes import Asking, Context, Fuzzer, Writing
from moot.models.caller import Caller
from moot.models.faults import ModelFailure
from moot.records.result import Result


class Draft(Result):
    """New pairs of questions, from one reply of the writer."""

    stored_as = "Draft"

    pairs: list[tuple[str, str]] = []
    exhausted: bool = False
    """The writer worked, but had nothing new."""


class Pair(Result):
    """It has a `judge` or an `error`, never both."""

    stored_as = "Pair"

    input_1: str
    input_2: str
    output_1: str | None = None
    output_2: str | None = None
    judge: Judgement | None = None

    @property
    def similarity(self) -> int:
        assert self.judge
        return self.judge.similarity

    @property
    def entry(self) -> Entry:
        return Entry.model_validate(self, from_attributes=True)


@dataclass
class _FuzzJob:
    fuzzer: Fuzzer
    ask: Callable[[str], Awaitable[str]]
    number: int

    repeat = 0

    @property
    def marks(self) -> dict[str, Any]:
        return {}

    def prepare(self) -> None: ...


@dataclass
class DraftJob(_FuzzJob):
    wanted: int
    taken: list[str]

    @property
    def slot(self) -> str:
        return f"draft {self.number}"

    @property
    def key(self) -> str:
        """Without `taken`, which by the time of a resume holds this draft's own questions."""
        return digest([self.fuzzer.writing, self.number])

    async def run(self, caller: Caller) -> Draft:
        draft = Draft(setup=self.fuzzer.writing, setup_hash=digest(self.fuzzer.writing))
        start = Writing(wanted=self.wanted, taken=self.taken, tries=0)
        try:
            end = await writing().ainvoke(start, context=Context(self.fuzzer, caller, self.ask))
        except ModelFailure as failure:
            draft.error = f"the writer {failure}"
            return draft
        draft.pairs, draft.exhausted = end["pairs"], not end["pairs"]
        if draft.exhausted:
            draft.error = (
                f"{self.fuzzer.writer.name} wrote no new pair in {TRIES} tries. Say more in "
                "'chatbot_description', or name another 'question_gen_model'."
            )
        return draft


@dataclass
class PairJob(_FuzzJob):
    questions: tuple[str, str]
    earlier: Pair | None = None
    """A try that failed. The answers that it did get are not asked for again."""

    @property
    def slot(self) -> str:
        return f"pair {self.number}"

    @property
    def key(self) -> str:
        return digest([self.fuzzer.asking, self.questions])

    async def run(self, caller: Caller) -> Pair:
        old = self.earlier
        known = {old.input_1: old.output_1, old.input_2: old.output_2} if old else {}

        async def ask(question: str) -> str:
            answer = known.get(question)
            return await self.ask(question) if answer is None else answer

        start = Asking(input_1=self.questions[0], input_2=self.questions[1])
        end = await asking().ainvoke(start, context=Context(self.fuzzer, caller, ask))
        error, setup = " And ".join(end.pop("errors")) or None, self.fuzzer.asking
        return Pair(**end, error=error, setup=setup, setup_hash=digest(setup))
