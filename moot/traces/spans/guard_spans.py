"""The guard's verdicts and its judge's calls, which are never the agent's calls or words."""

from moot.traces.spans.span import Span, fields_of

_JUDGES_FORM = {"name": "report_violations", "description": "Your verdict."}
_WRAPPERS = ("invoke", "RunnableLambda")
"""The root that stood around a judge's call before those calls were marked."""


def without_the_guard(spans: list[Span]) -> list[Span]:
    """Of one trace. They stay as empty spans, since others may name them."""
    own = {span.id for span in spans if span.of_the_guard or _is_a_judges_call(span)} - {""}
    if not own:
        return spans
    inside = dict[str, list[str]]()
    for span in spans:
        inside.setdefault(span.parent, []).append(span.id)
    match [span for span in spans if span.id not in own]:
        case [root] if root.name in _WRAPPERS and not any(span.of_the_guard for span in spans):
            own.add(root.id)
    waiting = list(own)
    while waiting:
        found = inside.pop(waiting.pop(), [])
        own.update(found)
        waiting += filter(None, found)
    return [_emptied(span) if span.id in own else span for span in spans]


def _emptied(span: Span) -> Span:
    empty = Span(span.trace, span.id, span.parent, start=span.start, end=span.end)
    empty.ruling, empty.source, empty.line = span.ruling, span.source, span.line
    return empty


def _is_a_judges_call(span: Span) -> bool:
    """Where a recorder has kept no mark, the judge's form is still the only tool on offer."""
    if span.kind != "model" or len(span.tools) != 1:
        return False
    tool = fields_of(span.tools[0])
    return _JUDGES_FORM.items() <= (fields_of(tool.get("function")) or tool).items()
