"""The spans of one conversation, as a trace."""

from collections.abc import Iterator
from datetime import UTC, datetime

from moot.errors import Problem
from moot.records.trajectory import Said
from moot.tools.definitions import read_tools
from moot.traces.spans.dialects import NoContent
from moot.traces.spans.exchange import Exchange, is_call
from moot.traces.spans.span import Span
from moot.traces.spans.timeline import Timeline, arguments_of
from moot.traces.spans.voices import same_voice, with_the_user
from moot.traces.trace import InPart, Placed, Trace

MAX_DEPTH = 200
_NEVER = datetime.min.replace(tzinfo=UTC)


class _Unreadable(Exception):
    def __init__(self, span: Span, reason: str) -> None:
        self.span, self.reason = span, reason

    def problem(self, name: str, kind: type[Problem] = Problem) -> Problem:
        return kind(f"{name}: {self.reason.rstrip('.')}.", self.span.source, self.span.line)


def assemble(exchanges: list[Exchange]) -> list[Trace | Problem]:
    """Nothing if no span is a model's, a tool's or an agent's."""
    spans = [each.span for each in exchanges]
    if all(span.kind in ("other", "aside") and not span.fault for span in spans):
        return []
    name = next((span.title for span in spans if span.title), f"trace {spans[0].trace}")
    if len({span.trace for span in spans}) > 1:
        name = next((f"conversation {s.conversation}" for s in spans if s.conversation), name)
    try:
        if faulty := next((span for span in spans if span.fault), None):
            raise _Unreadable(faulty, faulty.fault)
        if not (unrecorded := next((span for span in spans if span.kind == "unrecorded"), None)):
            return _with_what_it_lacks(_Tree(exchanges).trace(name), exchanges)
        if not any(span.kind == "tool" for span in spans):
            raise _no_content(unrecorded)
        trace = _Tree(exchanges).trace(name)
    except _Unreadable as fault:
        return [fault.problem(name)]
    except ValueError as error:
        return [_Unreadable(spans[0], f"a span {error}").problem(name)]
    trace.has_words = trace.whole = False
    lacks = "only its calls were read, since the user's words and the replies were not recorded"
    reason = f"{lacks}. To record them, {unrecorded.setting}"
    if not any(span.conversation for span in spans):
        reason += ". It has no group_id, so it was reviewed without any earlier turn"
    partly = _Unreadable(unrecorded, reason)
    return [trace, partly.problem(name, InPart)]


def _with_what_it_lacks(trace: Trace, exchanges: list[Exchange]) -> list[Trace | Problem]:
    """An agent's request and its answer do not show what it did in between."""
    shown = {e.span.trace for e in exchanges if e.span.kind != "agent" or _holds_it_all(e)}
    bare = next((each.span for each in exchanges if each.span.trace not in shown), None)
    if not any(each.span.kind in ("model", "tool") or _holds_it_all(each) for each in exchanges):
        which = "it"
    elif bare:
        which = f"its trace {bare.trace}"
    else:
        return [trace]
    trace.whole = False
    lacks = f"{which} has no span of a model or a tool, so its calls are unknown. Export those too"
    return [trace, _Unreadable(exchanges[0].span, lacks).problem(trace.name, InPart)]


def _no_content(span: Span) -> _Unreadable:
    fix = f" To record it, {span.setting}" if span.setting else ""
    return _Unreadable(span, f"span {span.name!r:.60} was recorded without content.{fix}")


class _Tree:
    def __init__(self, exchanges: list[Exchange]) -> None:
        tools = {step.tool for each in exchanges for step in each.calls}
        tools.update(*(each.offered for each in exchanges))
        for span in (each.span for each in exchanges):
            span.kind = "tool" if span.may_be_tool and span.name in tools else span.kind
        self.by_id = {(each.span.trace, each.span.id): each for each in exchanges}
        for each in exchanges:  # clocks differ, and nothing starts before what it is in
            for outer in (e.span for e in self.above(each) if e.span.kind == "agent"):
                if outer.start and each.span.start:
                    outer.start = min(outer.start, each.span.start)
        self.all = sorted(exchanges, key=self._place)
        self.timeline = Timeline()

    def _place(self, exchange: Exchange) -> tuple[datetime, int, datetime]:
        span = exchange.span
        return span.start or _NEVER, len(self.above(exchange)), span.end or _NEVER

    def above(self, exchange: Exchange) -> list[Exchange]:
        """The spans that it is in, the nearest first."""
        found, span = list[Exchange](), exchange.span
        while span.parent and (parent := self.by_id.get((span.trace, span.parent))):
            found.append(parent)
            if len(found) > MAX_DEPTH:
                raise _Unreadable(span, f"its spans loop, or nest more than {MAX_DEPTH} deep")
            span = parent.span
        return found

    def is_inner(self, exchange: Exchange) -> bool:
        return any(each.span.kind in ("tool", "aside") for each in self.above(exchange))

    def trace(self, name: str) -> Trace:
        twice = {id(each) for each in self._recorded_twice()}
        kept = [each for each in self.all if id(each) not in twice]
        if blank := next((each for each in kept if each.blank), None):
            raise _no_content(blank.span)
        for span in (each.span for each in kept):
            if any((span.trace, needed) not in self.by_id for needed in span.needs):
                raise _Unreadable(
                    span, "it names spans that are not in these files. Export them too"
                )
        roots = self._roots(kept)
        whole = {trace for trace, root in roots.items() if _holds_it_all(root)}
        calls = [e for e in kept if e.span.kind == "model" and not self.is_inner(e)]
        names = [" ".join(e.span.name for e in [call, *self.above(call)[:-1]]) for call in calls]
        around = [*roots.values(), *(each for each in kept if each.span.kind == "tool")]
        speaking = [calls[n] for n in sorted(with_the_user(calls, names, around))]
        asked = any(each.prompt for each in [*speaking[:1], *roots.values()])
        if speaking and not asked and speaking[0].span.error is None:
            raise _no_content(speaking[0].span)
        self._play(kept, roots, [each for each in speaking if each.span.trace not in whole])
        self.timeline.hold_back(spans := [each.span for each in self.all])
        trajectory = self.timeline.trajectory()
        if not (trajectory.steps or (trajectory.user and calls)):
            raise _Unreadable(spans[0], "it has no messages, in its root or in a model call")
        trajectory.now = next((span.start for span in spans if span.start), None)
        trajectory.context = next((s.context for s in spans if s.context is not None), None)
        model = next((each.span.model for each in speaking + kept if each.span.model), "")
        offers = {each.offered: each.span.tools for each in kept}
        tools = read_tools([tool for offer in offers.values() for tool in offer], lenient=True)
        trace = Trace(spans[0].source, trajectory, name, model, tools=tools)
        trace.files = frozenset(span.source for span in spans)
        thread = next((span.conversation for span in spans if span.conversation), "")
        traces = list(dict.fromkeys(span.trace for span in spans))
        trace.placed = Placed(thread, traces, self.timeline.traces_of_steps())
        trace.whole = not any(span.cut_short for span in spans)
        return trace

    def _roots(self, kept: list[Exchange]) -> dict[str, Exchange]:
        """Of each trace, the outermost agent that says what it was asked, or what it answered."""
        agents = (e for e in reversed(kept) if e.span.kind == "agent" and (e.prompt or e.answer))
        return {
            each.span.trace: each
            for each in agents
            if not self.is_inner(each) and not any(e.prompt for e in self.above(each))
        }

    def _recorded_twice(self) -> Iterator[Exchange]:
        """A framework and the client inside it may each record the same call."""
        for inner in self.all:
            kind = inner.span.kind
            if kind not in ("model", "tool"):
                continue
            outer = next((e for e in self.above(inner) if e.span.kind in ("model", "tool")), None)
            if outer is None or outer.span.kind != kind:
                continue
            if kind == "tool":
                same = arguments_of(inner.span) in (None, arguments_of(outer.span))
                if same and inner.span.name == outer.span.name:
                    yield inner
            elif inner.blank and not outer.blank:
                yield inner
            elif {step.tool for step in outer.calls} <= {step.tool for step in inner.calls}:
                yield outer

    def _play(
        self, kept: list[Exchange], roots: dict[str, Exchange], speaking: list[Exchange]
    ) -> None:
        speakers, spoken = set(map(id, speaking)), {each.span.trace for each in speaking}
        last_of = {each.span.trace: each for each in kept}
        before: Exchange | None = None
        for each in kept:
            span, root = each.span, roots.get(each.span.trace)
            try:
                if span.kind == "tool":
                    self.timeline.run(span)
                elif id(each) in speakers:
                    self._speak(each, before, root)
                    before = each
                elif span.kind == "model":
                    self.timeline.recall(each.prompt, span, user=False, replies=False)
                    self.timeline.answer(each.answer, span, replies=False)
                elif each is root and span.trace not in spoken:
                    self._open(root)
                if root and each is last_of[span.trace]:
                    self._close(root, replies=span.trace not in spoken)
            except NoContent:
                raise _no_content(span) from None
            except ValueError as error:
                raise _Unreadable(span, f"span {span.name!r:.60} {error}") from None

    def _speak(self, call: Exchange, before: Exchange | None, root: Exchange | None) -> None:
        opens = before is None or before.span.trace != call.span.trace
        if opens and root and not call.asked:
            self._open(root)
        # In mid-turn, what another agent is told under the user's role is its task.
        user = opens or before is None or same_voice(before, call)
        if before and not opens and not before.calls and len(call.prompt) == 1:
            opens = user and bool(before.reply) and before.asked != call.asked
        self.timeline.recall(call.prompt, call.span, user=user, replies=user, opens=opens)
        self.timeline.answer(call.answer, call.span, replies=True)

    def _open(self, root: Exchange) -> None:
        items = root.answer if _holds_it_all(root) and _last_said(root) else root.prompt
        items = items[: _last_said(root)] if items is root.answer else items
        self.timeline.recall(items, root.span, user=True, replies=True, opens=True)

    def _close(self, root: Exchange, *, replies: bool) -> None:
        items = root.answer if _last_said(root) else root.prompt + root.answer
        ended = Span(root.span.trace, root.span.id, start=root.span.end)
        self.timeline.recall(items, ended, user=False, replies=replies)


def _last_said(root: Exchange) -> int:
    """How far into its answer the user's words go, where it gives back the whole conversation."""
    return max((n for n, item in enumerate(root.answer, 1) if isinstance(item, Said)), default=0)


def _holds_it_all(root: Exchange) -> bool:
    """Then it says best who said what, though its spans may hold calls that it leaves out."""
    return 0 < _last_said(root) < len(root.answer) or bool(
        root.prompt and any(map(is_call, root.answer))
    )
