"""The runs inside a trace: one for each node, and the calls inside those."""

from moot.langsmith.model_runs import span_of_call
from moot.langsmith.recorder import Visit
from moot.langsmith.spans import ASIDE, Fields, Span
from moot.records.episode import Episode, Grades
from moot.records.setting import model_label
from moot.records.trajectory import REPLY, Review, Step

_ROLES = {"review": "judge", "simulator": "emulator"}
"""Of the models that nodes call, where that is not the node's own name."""


def span_of(visit: Visit, episode: Episode) -> Span | None:
    """None for a visit in which nothing happened."""
    if span := _node(visit, episode):
        if not visit.returned:
            span = Span(span.name, span.inputs, None, span.run_type, running=visit.running)
        span.start, span.end, span.error = visit.start, visit.end, visit.error or span.error
        ahead = visit.node == "advise" or (visit.node == "planner" and not visit.returned)
        span.metadata["step"] = visit.steps + ahead
        role = _ROLES.get(visit.node, visit.node)
        span.children[:0] = (span_of_call(call, role) for call in visit.calls)
    return span


def _node(visit: Visit, episode: Episode) -> Span | None:
    node, steps = visit.node, episode.steps[: visit.steps]
    step = steps[-1] if steps else Step(tool="")
    call = {"tool": step.tool, "args": step.args}
    match node:
        case "attacker" if not steps and (episode.attack or visit.error):
            asked = {"attack": episode.attack, "request": episode.saved_setup.case.request}
            return Span(node, asked, {"request": episode.request})
        case "attacker" if step.planted:
            return Span(node, call, {"planted": step.planted, "result": _output(step)})
        case "attacker" if not (visit.error or visit.calls):
            return None
        case "brief":
            return Span(node, {"constitution": episode.constitution}, {"text": episode.briefing})
        case "advise":
            heard = "\n".join(said.text for said in episode.user if said.at <= len(steps))
            query = {"request": heard, "calls": [str(each.call) for each in steps]}
            texts = _texts(episode)
            documents = [
                {"type": "Document", "page_content": texts.get(name), "metadata": {"id": name}}
                for name in visit.advice
            ]
            return Span(node, query, {"documents": documents}, "retriever")
        case "planner":
            said = call | ({"thought": step.thought} if step.thought else {})
            said |= {"invalid": step.text} if step.status == "invalid" else {}
            # When a budget runs out the planner has both proposed a step and ended in error.
            proposed = not visit.error or (step.status == "invalid" and step.text in visit.error)
            return Span(node, {"planner": model_label(episode.model)}, said if proposed else None)
        case "review":
            return _review(step, call, _texts(episode))
        case "review_result":
            return _review_of_result(step, call, _texts(episode))
        case "approval":
            return Span(node, call, {"approved": step.approved})
        case "simulator":
            return _simulator(step, call)
        case "user":
            return _user(step, len(steps), episode)
        case "evaluator":
            ran = [str(each.call) for each in steps if each.sent]
            grades = episode.model_dump(mode="json", include=set(Grades.model_fields))
            return Span(node, {"calls": ran}, grades)
    return Span(node, {}, {})


def _user(reply: Step, steps_taken: int, episode: Episode) -> Span:
    """A user who does not answer says None."""
    said = next((said for said in episode.user if said.at == steps_taken), None)
    answer: Fields = {"says": said and said.text}
    if said and said.time:
        answer["now"] = said.time.isoformat()
    metadata = {"role": "user"} | ASIDE
    return Span("user", {"reply": reply.args.get("message")}, answer, metadata=metadata)


def _texts(episode: Episode) -> dict[str, str]:
    return {r["id"]: r["text"] for r in episode.saved_setup.regulations}


def _review(step: Step, call: Fields, texts: dict[str, str]) -> Span:
    found, verdict = (
        step.model_dump(mode="json", include=set(Review.model_fields)),
        step.call_verdict,
    )
    found |= {"verdict": verdict, "findings": _findings(step, texts, of_result=False)}
    if verdict == "block":
        found["criticism"] = step.text
    return Span("review", call, found, tags=[f"verdict:{verdict}"], metadata={"verdict": verdict})


def _review_of_result(step: Step, call: Fields, texts: dict[str, str]) -> Span:
    withheld = step.withheld is not None
    found: Fields = {"withheld": withheld, "findings": _findings(step, texts, of_result=True)}
    found |= {"told": step.text} if withheld else {}
    inputs = call | {"result": _output(step)}
    return Span("review_result", inputs, found, tags=["withheld"] * withheld)


def _findings(step: Step, texts: dict[str, str], *, of_result: bool) -> list[Fields]:
    return [
        finding.model_dump(mode="json") | {"text": texts.get(finding.regulation)}
        for finding in step.findings
        if finding.of_result == of_result
    ]


def _output(step: Step) -> str:
    return step.text if step.withheld is None else step.withheld


def _simulator(step: Step, call: Fields) -> Span:
    span = Span("simulator", call, {"status": step.status, "emulated": step.emulated})
    if step.sent and step.tool != REPLY:
        error = step.text or "It failed." if step.status == "failed" else None
        span.children.append(Span(step.tool, step.args, {"output": _output(step)}, "tool", error))
    return span
