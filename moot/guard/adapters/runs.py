"""Which conversation a run of the user's graph belongs to."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.config import get_config

from moot.errors import InputError
from moot.guard.adapters import released
from moot.guard.adapters.checkpoints import CheckpointStore, running_loop
from moot.guard.adapters.langgraph_private import saver_in
from moot.guard.adapters.messages import Look
from moot.guard.adapters.turns import Turnstile
from moot.guard.conversation import read_context
from moot.guard.desk import Desk
from moot.guard.in_force import Rules
from moot.guard.ledger import Ledger, Record
from moot.guard.log import log, without_secrets
from moot.guard.stores import Store
from moot.records.trajectory import Step

_callers: dict[bool, ContextVar[Ledger | None]] = {
    shadow: ContextVar("the conversation of the tool that is running", default=None)
    for shadow in (False, True)
}


@dataclass
class _Lasting:
    """What lasts from one hook to the next, until the run ends."""

    ledger: Ledger
    looked: bool = False
    put_off: bool = False
    """Whether the first look waits for the model's call, which shows the tools' schemas."""
    turnstiles: dict[object, Turnstile] = field(default_factory=dict)
    lock: threading.RLock = field(default_factory=threading.RLock)


@dataclass(frozen=True)
class Run:
    """As one hook sees it."""

    desk: Desk
    config: RunnableConfig
    checkpoints: CheckpointStore | None
    is_subagent: bool
    """Called from a tool. Its task is not the user's words, and its answer is not a reply."""
    record: Callable[[Step], object] | None
    lasting: _Lasting

    def look(
        self,
        state: Any,
        messages: Sequence[BaseMessage],
        *,
        hearing: bool,
        guards: Callable[[str], bool] | None = None,
    ) -> None:
        """What it finds goes into the record with the next transaction."""
        first, self.lasting.looked = not self.lasting.looked, True
        rules, config, checkpoints = self.desk.rules, self.config, self.checkpoints
        look = Look(rules, list(messages), hearing, first, guards)
        context, is_subagent = self.desk.give_context, self.is_subagent

        def take_in(record: Record) -> None:
            if first and guards and checkpoints:
                released.from_namespace(record, rules, checkpoints, config, look.messages)
            elif first and not guards:
                released.from_state(record, rules, state)
            if not is_subagent:
                context(record)
                look.take_in(record)

        self.desk.ledger.owe(take_in, rules.now())

    @contextmanager
    def running_a_tool(self) -> Iterator[None]:
        """Any guarded agent that the tool calls joins this conversation."""
        token = (caller := _callers[self.desk.rules.shadow]).set(self.desk.ledger)
        try:
            yield
        finally:
            caller.reset(token)

    @property
    def is_inside_a_guarded_call(self) -> bool:
        return not self.is_subagent and _callers[False].get() is not None

    def report(self, step: Step) -> None:
        report(self.record, step)


def report(record: Callable[[Step], object] | None, step: Step) -> None:
    try:
        if record:
            record(without_secrets(step))
    except Exception:  # the tool has run, and a failure now could make it run again
        log.exception("The guard's `record` failed on a call to %s.", step.tool)


@dataclass
class Runs:
    rules: Rules
    ledger_for: Callable[[Any, Store | None], Ledger]
    has_a_store: bool
    record: Callable[[Step], object] | None
    _lasting: WeakKeyDictionary[Any, _Lasting] = field(default_factory=WeakKeyDictionary)
    """LangGraph makes one stream writer for each run."""

    def current(self, runtime: Any, *, blocking: bool) -> Run:
        config, caller = get_config(), _callers[self.rules.shadow].get()
        thread, saver = config.get("configurable", {}).get("thread_id"), saver_in(config)
        loop = None if blocking else running_loop()
        checkpoints = CheckpointStore(saver, thread, loop) if saver else None
        own = self.ledger_for(thread if saver or self.has_a_store else None, checkpoints)
        if caller:
            audit = caller.audit.masking_also(own.audit) if caller.audit else own.audit
            mask = caller.mask | own.mask
            own = replace(caller, audit=audit, constitution=own.constitution, mask=mask)
        lasting = self._lasting.setdefault(runtime.stream_writer, _Lasting(own))
        # A subagent may be given its caller's stream writer, and a thread of its own.
        ledger = own if caller or saver or (thread and self.has_a_store) else lasting.ledger
        is_subagent = bool(caller) or "lc_tool_call_id" in config.get("metadata", {})
        reading = partial(_context_in, runtime, logged=bool(ledger.audit))
        context = None if caller else reading(self.rules)
        again = reading if self.rules.reloads and not is_subagent else None
        desk = Desk(self.rules, ledger, blocking, context, again)
        return Run(desk, config, checkpoints, is_subagent, self.record, lasting)


def _context_in(runtime: Any, rules: Rules, *, logged: bool) -> dict[str, Any] | None:
    """What the constitution declares, and for an audit log any other plain values. A run's context
    often holds clients and connections as well."""
    given = runtime.context
    fields = given if isinstance(given, dict) else getattr(given, "__dict__", {})
    kept = {k: v for k, v in fields.items() if logged and isinstance(v, str | int | float | None)}

    def declared(keys: Iterable[str]) -> dict[str, Any]:
        return {k: fields.get(k) if fields else getattr(given, k, None) for k in keys if given}

    for key in rules.candidate.constitution.vocabulary.context if rules.candidate else ():
        with suppress(InputError):  # a candidate stops nothing
            kept |= read_context(declared([key])) or {}
    kept |= declared(rules.constitution.vocabulary.context)
    return read_context(kept) or None
