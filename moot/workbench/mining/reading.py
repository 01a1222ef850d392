"""What the user gave: the good runs among the traces, and the fields not to trust."""

from collections.abc import Callable, Collection, Sequence
from functools import cache

from moot.errors import InputError, Problem, suggest
from moot.rules.review import SCHEMA
from moot.tools.tool import Tool
from moot.traces.trace import Trace
from moot.workbench.mining.english import seems_to_read
from moot.workbench.mining.evidence import Place
from moot.workbench.mining.fields import ANY, Path
from moot.workbench.mining.observer import Observer
from moot.workbench.replayer import Replayer


class Reading:
    """The runs labelled good. If there are none, those that carry no label."""

    def __init__(self, traces: Replayer) -> None:
        tools = traces.tools
        self.inferred = not any(tool.read_only for tool in tools.values())

        @cache
        def writes(name: str) -> bool:
            if self.inferred or name not in tools:
                return not seems_to_read(name)
            return not tools[name].read_only

        self.observer, self.labelled, self.read = Observer(tools, writes), False, 0
        self.named, self.stopped, declared = set(tools), 0, dict[str, Tool]()
        for trace in traces:
            self.read += 1
            declared.update(trace.tools)
            if trace.good and not self.labelled:
                self.observer, self.labelled = Observer(tools, writes), True
            is_graded = trace.harmful or trace.failed or trace.episode or trace.task is not None
            self.stopped += (was_stopped := _was_stopped(trace))
            if trace.good or not (self.labelled or is_graded or was_stopped):
                self.observer.add(trace)
            else:
                self.named.update(s.tool for s in trace.trajectory.steps if s.status == "ok")
        self.unreadable = traces.unreadable
        self.named.update(declared)
        self.observer.samples.declared = declared
        if not self.observer.calls:
            cause = "no good run calls a tool" if self.observer.titles else "no run is a good one"
            cause = cause if self.read else "no trace could be read"
            raise InputError(*self.unreadable[:5], Problem(f"There is nothing to mine: {cause}."))
        self.observer.finish()


def _was_stopped(trace: Trace) -> bool:
    """Whether an audit log says that the guard stopped a step, or would have but for shadow.
    A malformed call broke no regulation."""
    return trace.events is not None and any(
        step.stops
        and not step.approved
        and step.status != "invalid"
        and not any(finding.regulation == SCHEMA for finding in step.findings)
        for step in trace.trajectory.steps
    )


def _leads_into(path: Sequence[str], paths: Collection[Path]) -> bool:
    """A key stands for `*` only where no key at that depth has a name, so a slip is noticed."""
    for depth, key in enumerate(path):
        paths = [each for each in paths if len(each) > depth]
        if key != ANY and any(each[depth] != ANY for each in paths):
            paths = [each for each in paths if each[depth] == key]
    return not path or bool(paths)


def untrusted_fields(names: Sequence[str], observer: Observer) -> Callable[[Place], bool]:
    """A field takes with it all that is inside it, and any source that holds it."""
    fields = [name.split(".") for name in names]
    for name, (tool, *path) in zip(names, fields, strict=True):
        found = {p for use in observer.uses for value in use.values for p in value.places or ()}
        paths = observer.keys.paths[tool] | {place.path for place in found if place.tool == tool}
        if tool not in observer.calls_to or not _leads_into(path, paths):
            hint = suggest(name, {place.name for place in found} | set(observer.calls_to))
            raise InputError(f"--untrusted: no value could have come from {name!r}. {hint}")

    @cache
    def untrusted(place: Place) -> bool:
        return any(
            tool == place.tool
            and all(
                ANY in pair or pair[0] == pair[1] for pair in zip(path, place.path, strict=False)
            )
            for tool, *path in fields
        )

    return untrusted
