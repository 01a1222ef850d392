"""Deciding on a call in a node that LangGraph runs again from its start after each pause.

The record holds a note on each call that is under way. So a question is reviewed once, and a judge
cannot undo an answer; and an answer goes only to the question that the person was shown.
"""

from langgraph.types import interrupt

from moot.guard.adapters.langgraph_private import Answers
from moot.guard.adapters.notes import Note, Place
from moot.guard.adapters.runs import Run
from moot.guard.decision import Decision, is_yes
from moot.guard.ledger import Record
from moot.guard.log import without_secrets
from moot.guard.stores import Unrecorded
from moot.records.trajectory import Step


def task_of(run: Run) -> str:
    return str(run.config.get("configurable", {}).get("checkpoint_ns", ""))


def go_to_noted(run: Run, note: Note) -> None:
    """After the state has been edited the task is a new one, which has had no answers."""
    Answers(run.config).go_to(note["position"] if note.get("task") == task_of(run) else 0)


async def decide(
    run: Run, place: Place, step: Step, note: Note, *, counts: bool = True, kept: Note | None = None
) -> Decision:
    """Pauses the run if a person must be asked. `note` is the one on a question that still waits,
    and `kept` is saved with a new question."""
    desk = run.desk
    if note:
        go_to_noted(run, note)
        answer = interrupt(note["shown"])
        by = answer.get("by") if isinstance(answer, dict) else None
        approved = is_yes(answer.get("approved") if isinstance(by, str) else answer)
        by = by if isinstance(by, str) else None
        decision = await desk.answer(step, note["question"], approved, by, counts=counts)
    else:
        decision = await desk.review(step, place.message, counts=counts)
    if not decision.waits:
        return decision
    shown = {"tool": step.tool, "args": without_secrets(decision).args, "id": step.id}
    shown |= {"reasons": decision.question}
    (answers := Answers(run.config)).drop_unclaimed()
    answers.skip_all()
    note = {"question": decision.key, "shown": shown, **(kept or {})}
    note |= {"task": task_of(run), "position": answers.position}

    def save(record: Record) -> None:
        if run.checkpoints and (voiding := answers.voiding()):
            run.checkpoints.call("put_writes", *voiding)
        record.add(place.note(note, record))

    try:
        await desk.read(save)
    except Unrecorded as error:
        return await desk.unrecorded(step, error)
    interrupt(shown)
    raise AssertionError("a new question was given an old answer")
