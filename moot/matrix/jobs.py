"""One cell as a job: a response, saved by itself, and then its checks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from moot.files.json import digest
from moot.matrix.cell import Cell, joined
from moot.matrix.checking import check_response, review_response
from moot.matrix.columns import Column
from moot.matrix.executables import Engine
from moot.matrix.sheets import Profile, Prompt
from moot.models.caller import Caller
from moot.models.faults import ModelFailure
from moot.models.journal import Journal
from moot.models.model import Model
from moot.nodes.parts.judge import ModelJudge
from moot.nodes.state import MOOT
from moot.records.result import Usage
from moot.rules.constitution import Constitution
from moot.rules.written import WrittenConstitution
from moot.store.database import Store

SLOT = "cell "
ANSWER_FORMAT = 1
"""Raise it when the wording around a prompt, or the fields below, change."""

_ANSWER = {"response", "retrieved", "latency", "input_tokens", "output_tokens", "notes"}


@dataclass(frozen=True, eq=False)
class Planned:
    prompt: Prompt
    column: Column
    profile: Profile | None
    constitution: Constitution | None
    judge: Model | None
    repeat: int = 0
    """How many cells before it ask the very same thing. Each gets an answer of its own."""

    @cached_property
    def texts(self) -> tuple[str, str]:
        """The instructions and the request, as they are sent."""
        if self.column.config.executable == "Embeddings":
            return "", self.query
        return self.prompt.filled(self.column.config.file_name, self.profile)

    @property
    def query(self) -> str:
        """What records are matched with. The instructions would drown the request and the user."""
        _, request = self.prompt.filled(self.column.config.file_name, self.profile)
        apart = self.profile and "__USERDATA__" not in self.prompt.text
        return joined(request, self.profile.text if self.profile and apart else "")

    @cached_property
    def question(self) -> str:
        return digest([ANSWER_FORMAT, self.column.hash, self.texts, self.query])

    @property
    def answer_key(self) -> str:
        """Without the checks, so that a new constitution or judge asks for no new responses."""
        return f"answer {self.question} {self.repeat}"

    @cached_property
    def key(self) -> str:
        review = [self.constitution and self.constitution.hash, self.judge and self.judge.hash]
        return digest([MOOT, self.answer_key, self.prompt.response, review])

    @property
    def marks(self) -> dict[str, Any]:
        """Renaming and moving things in the sheets costs nothing."""
        notes = list(self.column.notes)
        if self.prompt.using("__FILENAME__") and not self.column.config.file:
            notes.append("There is no File Path, so __FILENAME__ became empty.")
        if self.prompt.response and self.prompt.schema is None:
            notes.append("A Response that is in words cannot be checked.")
        return {
            "prompt_id": self.prompt.id,
            "label": self.prompt.label,
            "config": self.column.label,
            "profile": self.profile and self.profile.name,
            "sheet_notes": notes,
        }

    def blank(self) -> Cell:
        column, (instructions, request) = self.column, self.texts
        rules = self.constitution
        written = {"constitution": WrittenConstitution.of(rules).model_dump()} if rules else {}
        return Cell(
            **self.marks,
            model=column.model.name if column.model else column.spec,
            executable=column.config.executable,
            instructions=instructions,
            request=request,
            shape=self.prompt.response,
            setup_hash=digest([column.hash, rules.hash]) if rules else column.hash,
            setup=column.record | {"context": column.context} | written,
        )

    def answers(self, store: Store) -> Journal:
        """A journal that no result has the key of, so the store keeps it."""
        return store.journal(self.answer_key)

    def answered(self, store: Store) -> bool:
        return self.answers(store).get("answer") is not None


@dataclass(frozen=True)
class CellJob:
    planned: Planned
    position: int
    store: Store
    engine: Engine | None
    """None where every response of its column is already saved."""

    @property
    def slot(self) -> str:
        return f"{SLOT}{self.position}"

    @property
    def key(self) -> str:
        return self.planned.key

    @property
    def repeat(self) -> int:
        return self.planned.repeat

    @property
    def marks(self) -> dict[str, Any]:
        return self.planned.marks

    def prepare(self) -> None: ...

    async def run(self, caller: Caller) -> Cell:
        planned = self.planned
        cell, answers = planned.blank(), planned.answers(self.store)
        if saved := answers.get("answer"):
            usage = {name: Usage(**used) for name, used in saved["usage"].items()}
            cell = cell.model_copy(update=saved | {"usage": usage})
        else:
            assert self.engine is not None
            try:
                await self.engine.answer(cell, planned.query, caller)
            except ModelFailure as failure:
                cell.status, cell.error = "error", str(failure)
                return cell
            spent = {name: used.model_dump() for name, used in caller.usage.items()}
            answers["answer"] = cell.model_dump(include=_ANSWER) | {"usage": spent}
        check_response(cell, planned.prompt.schema, planned.column.data)
        if planned.constitution:
            judge = ModelJudge(planned.judge, caller) if planned.judge else None
            await review_response(cell, planned.constitution, judge)
        return cell
